"""Look in the training rows for columns that give the answer away."""

import shlex
from collections.abc import Mapping

import numpy as np
import pandas as pd

from automl.errors import InputError, some

_SAMPLE = 20_000
_EXACT = 1e-4  # the share of the target's variance that a fit may leave and still count as exact
_RENAMED = 0.005  # the share of guessing's errors that a renamed target may still make
_STRONG = 0.1  # the share of guessing's error below which one column is suspiciously good
_BANDS = 32

Columns = Mapping[str, np.ndarray | pd.Categorical]


def check_leaks(columns: Columns, rows: np.ndarray, target: str, answers: np.ndarray) -> list[str]:
    """Refuse a leak, and return notes on columns that are merely very strong. `answers` are those of `rows`."""
    chosen = np.random.default_rng(0).permutation(len(rows))[:_SAMPLE]
    sample, answers = {name: cells[rows[chosen]] for name, cells in columns.items()}, answers[chosen]
    numeric = answers.dtype.kind == "f"
    if numeric and (names := _exact_fit(sample, answers)):
        _refuse(names, f"A linear fit on {some(names, 8)} gives the target {target!r} all but exactly")
    answer_codes = pd.factorize(answers)[0]
    notes = []
    for name, cells in sample.items():
        if _is_renamed(pd.factorize(cells, use_na_sentinel=False)[0], answer_codes):
            _refuse([name], f"The column {name!r} is the target {target!r} under other names")
        if _error_share(cells, answers if numeric else answer_codes) < _STRONG:
            notes.append(
                f"The column {name!r} alone nearly gives the target. Make sure it is known before the answer is."
            )
    return notes if len(notes) <= 2 else []  # many strong columns make an easy table, not a leak


def _refuse(names: list[str], finding: str) -> None:
    def flags(flag: str) -> str:
        return " ".join(f"{flag} {shlex.quote(name)}" for name in names[:20])

    raise InputError(
        f"{finding}, so the score would mean nothing. Pass {flags('--drop')}, or {flags('--allow')} if that is "
        "really known at prediction time."
    )


def _exact_fit(columns: Columns, answers: np.ndarray) -> list[str]:
    numbers = {name: cells for name, cells in columns.items() if isinstance(cells, np.ndarray)}
    gaps = {name: np.isnan(cells).mean() for name, cells in numbers.items()}
    attempts = [[name] for name in numbers if gaps[name] < 0.5]
    attempts += [[name for name in numbers if gaps[name] <= most][:1000] for most in (0, 0.05, 0.5)]
    for names in map(list, dict.fromkeys(map(tuple, filter(None, attempts)))):
        matrix = np.stack([numbers[name] for name in names], axis=1)
        whole = ~np.isnan(matrix).any(axis=1)
        if whole.sum() < len(names) + 15 or not answers[whole].std():
            continue
        matrix, wanted = _standardised(matrix[whole]), _standardised(answers[whole])
        weights = np.linalg.lstsq(matrix, wanted, rcond=1e-9)[0]
        if np.sum((matrix @ weights - wanted) ** 2) / (whole.sum() - len(names)) < _EXACT:
            return [name for name, weight in zip(names, weights, strict=True) if abs(weight) > 0.01]
    return []


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _is_renamed(codes: np.ndarray, answers: np.ndarray) -> bool:
    """Each of the two tells the other. One value more than the target has is allowed, for blanks."""
    if not answers.max() <= codes.max() <= answers.max() + 1 or codes.max() > len(codes) / 5:
        return False
    pairs = pd.DataFrame({"code": codes, "answer": answers}).value_counts()
    wrong = len(codes) - pairs.groupby(level="answer").max().sum()
    mixed = len(codes) - pairs.groupby(level="code").max().sum()
    allowed = _RENAMED * (len(codes) - np.bincount(answers).max())
    return bool(max(mixed, wrong) <= allowed + _blanks(codes, answers))


def _blanks(codes: np.ndarray, answers: np.ndarray) -> int:
    """The rows of the one value too many, if they are few."""
    rarest = int(np.bincount(codes).min())
    return rarest if codes.max() > answers.max() and rarest < 0.1 * (len(codes) - np.bincount(answers).max()) else 0


def _error_share(cells: np.ndarray | pd.Categorical, answers: np.ndarray) -> float:
    """The error of a look-up table learned on half the rows and tried on the rest, as a share of guessing's."""
    half = len(answers) // 2
    if half < 20:
        return 1.0
    if isinstance(cells, np.ndarray):
        edges = np.unique(np.quantile(np.nan_to_num(cells), np.linspace(0, 1, _BANDS)))
        keys = np.where(np.isnan(cells), -1, np.searchsorted(edges, cells))
    else:
        keys = cells.codes
    learned, tried = pd.DataFrame({"key": keys[:half], "answer": answers[:half]}), answers[half:]
    if answers.dtype.kind == "f":
        guessed = learned.groupby("key")["answer"].mean().reindex(keys[half:]).fillna(answers[:half].mean())
        return float(2 * np.mean((guessed - tried) ** 2) / tried.var()) if tried.var() else 1.0
    table = learned.value_counts().reset_index().drop_duplicates("key").set_index("key")["answer"]
    commonest = np.bincount(answers[:half]).argmax()
    return float(1 + np.sum(table.reindex(keys[half:]).fillna(commonest) != tried)) / (1 + np.sum(tried != commonest))
