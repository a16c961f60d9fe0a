"""The steps from version 1 of each format to version 2."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

Json = dict[str, Any]


def database(execute: Callable[..., Sequence[Any]]) -> None:
    """It gains the queue. A study's key becomes a user attribute too, and the quoted cells leave its notes."""
    execute("ALTER TABLE automl_workers ADD COLUMN role VARCHAR(16) DEFAULT 'trains' NOT NULL")
    execute(
        "CREATE TABLE automl_queue (study VARCHAR(36) NOT NULL PRIMARY KEY, ticket VARCHAR(36) NOT NULL, "
        "owner TEXT NOT NULL, stage VARCHAR(16) NOT NULL, cause TEXT, owes_model BOOLEAN NOT NULL, trials BIGINT, "
        "timeout DOUBLE PRECISION, workers INTEGER, earlier_trials INTEGER NOT NULL, "
        "seconds DOUBLE PRECISION NOT NULL, touched DOUBLE PRECISION NOT NULL)"
    )
    execute(
        "INSERT INTO study_user_attributes (study_id, key, value_json) SELECT study_id, key, value_json "
        "FROM study_system_attributes WHERE key = :key AND study_id NOT IN "
        "(SELECT study_id FROM study_user_attributes WHERE key = :key)",
        key="automl:study",
    )
    for study, stored in execute("SELECT study, definition FROM automl_studies"):
        values = json.loads(stored)
        if values["format"] == 1:
            definition(values)
            upgraded = json.dumps({**values, "format": 2})
            execute("UPDATE automl_studies SET definition = :new WHERE study = :study", new=upgraded, study=study)


def definition(values: Json) -> None:
    """It kept only a hash of its split, from which `version_1_split` finds the split again."""
    data, settings = values["data"], values["settings"]
    data["shape"]["kind"] = "pixels" if len(data["shape"]["inputs"]) == 3 else "rows"
    data["split"] = {
        "folds": data["shape"]["members"],
        "validation_fraction": data.pop("validation_fraction"),
        "group": settings["group"],
        "time": settings["time"],
    }
    data["reading"] = dict.fromkeys(
        ("skips_hidden_sheets", "inspects_quotes", "doubts_points", "turns_emnist_upright"), False
    )
    data["notes"] = [_without_quotes(note) for note in data["notes"]]
    hashes = data["fingerprint"]
    data["fingerprint"] = {
        "images": hashes.pop("the images", None),
        "target": hashes.pop("the target"),
        "split": hashes.pop("the split"),
        "columns": {_column_of(key): digest for key, digest in hashes.items()},
    }


def _column_of(key: str) -> str:
    """The name in `the column 'name'`, where it stands as its `repr`."""
    return ast.literal_eval(key.removeprefix("the column "))


def _without_quotes(note: str) -> str:
    """Its notes quoted cells and the names of files."""
    note = re.sub(r"(not a \w+|not \w+s|unknown to the model) \(.*\)\.", r"\1.", note, flags=re.DOTALL)
    note = re.sub(r"(that cannot be read): .*", r"\1.", note, flags=re.DOTALL)
    return re.sub(r": read .* as the usual spelling", ": read a few slips as the usual spelling", note, flags=re.DOTALL)


def checkpoint(saved: Json) -> None:
    """Its arrays were numbered: the model's variables, both of Adam's moments, and then the unaveraged weights."""
    arrays, names = saved["arrays"], saved["names"]
    order = [*names["model"], *names["first"], *names["second"], *names["spare"]]
    saved["arrays"] = {name: arrays[f"variable_{index}"] for index, name in enumerate(order)}
    if "best_0" in arrays:
        saved["arrays"].update({name: arrays[f"best_{index}"] for index, name in enumerate(names["best"])})


def unchanged(values: Json) -> None:
    """Version 2 only adds fields, whose defaults are what version 1 did."""
