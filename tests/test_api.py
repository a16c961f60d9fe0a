"""What `import automl` offers and sets up."""

import inspect
import subprocess
import sys

import automl


def test_a_notebook_can_show_every_signature():
    """An annotation is evaluated only now, so a name that only the type checker imports would raise."""
    offered = [getattr(automl, name) for name in automl.__all__]
    methods = [member for each in offered if inspect.isclass(each) for member in vars(each).values()]
    public = [each for each in (*offered, *methods) if inspect.isfunction(each) and each.__name__[0] != "_"]
    shown = {each.__qualname__: inspect.signature(each) for each in (*public, automl.Run, automl.Predictor)}
    assert {"optimize", "Run.predict", "Predictor.predict"} <= shown.keys()


def test_onnx_runtime_keeps_no_device_id(tmp_path):
    environment = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    script = "import automl.data.encoders.running, onnxruntime; onnxruntime.set_default_logger_severity(4)"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert not list(tmp_path.iterdir())
