"""The names that `import automl` offers."""

import inspect

import automl


def test_a_notebook_can_show_every_signature():
    """An annotation is evaluated only now, so a name that only the type checker imports would raise."""
    offered = [getattr(automl, name) for name in automl.__all__]
    methods = [member for each in offered if inspect.isclass(each) for member in vars(each).values()]
    public = [each for each in (*offered, *methods) if inspect.isfunction(each) and each.__name__[0] != "_"]
    shown = {each.__qualname__: inspect.signature(each) for each in (*public, automl.Run, automl.Predictor)}
    assert {"optimize", "Run.predict", "Predictor.predict"} <= shown.keys()
