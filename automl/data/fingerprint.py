"""Recognise a study's data by its values, whatever their spelling was in the file."""

import hashlib
import json

import numpy as np
import pandas as pd

from automl.errors import InputError
from automl.spec.definition import Fingerprint


class OtherData(InputError):
    """This is not the data that the study was started with. The message completes "it has ..."."""


def digest(*parts: np.ndarray | pd.Categorical) -> str:
    """Studies store these, so it must never change."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.Categorical):
            part, names = pd.factorize(part)
            hashed.update(json.dumps([name.casefold() for name in names.tolist()]).encode())
            part = part.astype("<i4")
        elif part.dtype.kind == "f":
            part = np.nan_to_num(part.astype("<f4") + np.float32(0), nan=np.inf, posinf=np.inf)
        hashed.update(np.ascontiguousarray(part).data)
    return hashed.hexdigest()[:32]


def check_same(stored: Fingerprint, found: Fingerprint) -> None:
    differing = [f"the column {name!r}" for name, own in stored.columns.items() if found.columns.get(name) != own]
    if found.images != stored.images:
        differing.append("the images")
    if found.target != stored.target:
        differing.append("the target")
    if found.weights != stored.weights:
        differing.append("the weights")
    if differing:
        more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
        raise OtherData(f"other values in {', '.join(differing[:3])}{more}")
