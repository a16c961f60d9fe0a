"""What a user gives as Python objects. A study stores only that there were some, so each run needs them again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

OWN = "own"  # in the settings, in place of a sampler's or a pruner's name, and before a metric's


class OwnMetric(str):
    """The name of a metric that is a function, so that it goes wherever a metric's name does."""

    maximize: bool = False
    function: Callable[..., float] | None = None  # where it was given

    @classmethod
    def of(cls, name: str, maximize: bool, function: Callable[..., float] | None = None) -> OwnMetric:
        own = cls(name)
        own.maximize, own.function = maximize, function
        return own


@dataclass(frozen=True)
class Own:
    metric: Callable[..., float] | None = None
    sampler: Any = None
    pruner: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """By value, since a worker cannot import a notebook's function."""
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(vars(self)),)


def _unpickled(content: bytes) -> Own:
    import cloudpickle

    return Own(**cloudpickle.loads(content))
