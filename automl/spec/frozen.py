"""The base of stored values."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """An immutable value that goes to JSON and back."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
