"""A sparse matrix as one column of text, such as `3=0.5 17=1`, so that its rows go wherever a table's do."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.errors import InputError

MAX_COLUMNS = 2**31 - 1
_ENTRY = r"[0-9]{1,9}=-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
ROW = re.compile(rf"{_ENTRY}(?: {_ENTRY})*")


def is_sparse(rows: Any) -> bool:
    """Whether it is one of SciPy's, which only those who give one need to have."""
    return hasattr(rows, "tocsr")


def written(matrix: Any) -> pd.Series:
    from scipy import sparse

    rows = sparse.csr_array(matrix, dtype=np.float32, copy=True)
    rows.sum_duplicates()
    rows.data[np.isnan(rows.data)] = 0  # a missing value adds nothing
    rows.eliminate_zeros()
    if np.isinf(rows.data).any() or rows.shape[1] > 10**9:
        raise InputError("The sparse matrix has infinite values, or over a billion columns. Remove those.")
    terms, weights = (pa.array(part).cast(pa.large_string()) for part in (rows.indices, rows.data))
    entries = pc.binary_join_element_wise(terms, weights, pa.scalar("=", pa.large_string()))
    lists = pa.LargeListArray.from_arrays(rows.indptr.astype(np.int64), entries)
    return pd.Series(pd.array(pc.binary_join(lists, pa.scalar(" ", pa.large_string())), "str"))


def parsed(cells: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each row's entries start, their columns and their values. Each cell is empty, or matches `ROW`."""
    lists = pc.split_pattern(pc.if_else(pc.equal(cells, ""), None, cells), " ")
    parts = pc.split_pattern(lists.flatten(), "=").flatten()
    terms, weights = parts[0::2].cast(pa.int32()).to_numpy(), parts[1::2].cast(pa.float32()).to_numpy()
    starts = np.concatenate([[0], np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy())])
    return starts, terms, np.nan_to_num(weights)
