"""The environment that only predicts: no TensorFlow, Optuna or database."""

from importlib.metadata import version

_PACKAGES = (
    *("numpy", "onnxruntime", "pandas", "pillow", "pyarrow", "pydantic"),
    *("charset-normalizer", "clevercsv", "python-calamine"),  # to read files
    *("httptools", "prometheus-client", "starlette", "typer", "uvicorn"),  # for the command and the server
)

# pip, code that is compiled and never runs, and the model hub's client that tokenizers asks for would add a quarter.
STEPS = """python3.14 -m venv --without-pip light
pip --python light/bin/python install --no-compile --requirement {export}/requirements.txt
pip --python light/bin/python install --no-compile --no-deps {automl} 'tokenizers>=1,<2'"""


def requirements() -> str:
    """In the versions of this machine, which check the export."""
    return "".join(f"{name}=={version(name)}\n" for name in sorted(_PACKAGES))
