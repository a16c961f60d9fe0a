"""The environment that only predicts: no TensorFlow, Optuna or database."""

from importlib.metadata import version

_PACKAGES = (
    *("numpy", "onnxruntime", "pandas", "pillow", "pyarrow", "pydantic", "tokenizers"),
    *("charset-normalizer", "clevercsv", "python-calamine"),  # to read files
    *("httptools", "prometheus-client", "starlette", "typer", "uvicorn"),  # for the command and the server
)

# pip and compiled code that never runs would be a fifth of it.
STEPS = """python3 -m venv --without-pip light
pip --python light/bin/python install --no-compile --requirement {export}/requirements.txt
pip --python light/bin/python install --no-compile --no-deps {automl}"""


def requirements() -> str:
    """In the versions of this machine, which check the export."""
    return "".join(f"{name}=={version(name)}\n" for name in sorted(_PACKAGES))
