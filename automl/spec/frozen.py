"""The base of stored values, and the versions of the stored formats."""

from pydantic import BaseModel, ConfigDict

from automl.errors import InputError

FORMATS = {"database": 1, "study definition": 1, "result": 1, "checkpoint": 1, "export": 1}


class Frozen(BaseModel):
    """An immutable value that goes to JSON and back."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class NewerFormat(InputError):
    """A later release wrote this."""


def check_format(kind: str, version: int) -> None:
    """Refuse what a later release wrote, before reading any of it."""
    if version > FORMATS[kind]:
        raise NewerFormat(
            f"This {kind} has format version {version}, and this automl reads up to version "
            f"{FORMATS[kind]}. Upgrade automl."
        )
