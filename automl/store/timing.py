"""How long we wait. Each can be set in the environment; `docs/resuming.md` lists them."""

import math
import os
from dataclasses import dataclass, fields

from automl.errors import InputError


@dataclass(frozen=True)
class Timing:
    grace: float = 60.0  # of silence, before a worker is taken for dead
    outage: float = 600.0  # of waiting for the database, before giving up
    checkpoint: float = 10.0  # at least, between checkpoints

    @property
    def heartbeat(self) -> float:
        return self.grace / 12

    @property
    def silence(self) -> int:
        """Whole seconds in which both ends of a connection must notice that the other is gone."""
        return max(3, round(self.grace / 4))

    @classmethod
    def from_environment(cls) -> Timing:
        values = {}
        for field in fields(cls):
            variable = f"AUTOML_{field.name.upper()}_SECONDS"
            try:
                values[field.name] = float(os.environ.get(variable, field.default))  # type: ignore[arg-type]
            except ValueError:
                values[field.name] = math.nan
            if not 0 < values[field.name] < 1e6:
                raise InputError(f"{variable} is {os.environ[variable]!r}. Set it to a number of seconds above 0.")
        return cls(**values)
