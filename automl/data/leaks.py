"""Look in the training rows for columns that give the answer away."""

import shlex
from collections.abc import Mapping

import numpy as np
import pandas as pd

from automl.data.read.cells import NOT_A_VALUE
from automl.errors import InputError, some

_SAMPLE = 20_000
_EXACT = 1e-4  # the share of the target's variance that a fit may leave and still count as exact
_RENAMED = 0.005  # the share of guessing's errors that a renamed target may still make
_STRONG = 0.1  # the share of guessing's error below which one column is suspiciously good
_BANDS = 32
_STRAYS = 0.05  # of those that chance would put among a column's blank or filled rows
_TOLD = 0.2  # the share of guessing's errors that blanks must remove
_CHANCE = 1e-8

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
        if is_renamed(pd.factorize(cells, use_na_sentinel=False)[0], answer_codes):
            _refuse([name], f"The column {name!r} is the target {target!r} under other names")
        if _tells_by_blanks(_is_blank(cells), _commonest_or_not(answer_codes) if numeric else answer_codes):
            _refuse([name], f"Whether the column {name!r} is blank or filled gives the target {target!r} away")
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


def is_renamed(codes: np.ndarray, answers: np.ndarray) -> bool:
    """Each of the two tells the other. One value more than the target has is allowed, for blanks."""
    if not answers.max() <= codes.max() <= answers.max() + 1 or codes.max() > len(codes) / 5:
        return False
    pairs = np.zeros((codes.max() + 1, answers.max() + 1), np.int32)
    np.add.at(pairs, (codes, answers), 1)
    wrong, mixed = len(codes) - pairs.max(axis=0).sum(), len(codes) - pairs.max(axis=1).sum()
    allowed = _RENAMED * (len(codes) - np.bincount(answers).max())
    return bool(max(mixed, wrong) <= allowed + _blanks(codes, answers))


def _blanks(codes: np.ndarray, answers: np.ndarray) -> int:
    """The rows of the one value too many, if they are few."""
    rarest = int(np.bincount(codes).min())
    return rarest if codes.max() > answers.max() and rarest < 0.1 * (len(codes) - np.bincount(answers).max()) else 0


def _is_blank(cells: np.ndarray | pd.Categorical) -> np.ndarray:
    """`None` is a value of a category, and says the same as a blank."""
    if isinstance(cells, np.ndarray):
        return np.isnan(cells)
    return np.array([name.lower() in (*NOT_A_VALUE, "not applicable") for name in cells.categories])[cells.codes]


def _commonest_or_not(codes: np.ndarray) -> np.ndarray:
    """A numeric target as two classes, such as no claim and any amount."""
    return (codes == np.bincount(codes).argmax()).astype(int)


def _tells_by_blanks(blank: np.ndarray, answers: np.ndarray) -> bool:
    """The blank rows or the filled ones all but share one class, and knowing that removes much of its doubt."""
    counts = np.bincount(answers)
    for side in (blank, ~blank):
        if not side.any() or side.all():
            return False
        label = np.bincount(answers[side]).argmax()
        has_label, share = answers == label, counts[label] / len(answers)
        strays, missed = np.sum(side & ~has_label), np.sum(~side & has_label)
        is_pure = strays <= _STRAYS * (1 - share) * side.sum() and share ** (side.sum() - strays) < _CHANCE
        doubt = min(counts[label], len(answers) - counts[label])
        if is_pure and strays + missed <= (1 - _TOLD) * doubt:
            return True
    return False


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
    keys = pd.factorize(keys)[0]
    learned, tried, size = keys[:half], answers[half:], keys.max() + 1
    if answers.dtype.kind == "f":
        sums, rows = np.bincount(learned, answers[:half], size), np.bincount(learned, minlength=size)
        guessed = np.where(rows > 0, sums / np.maximum(rows, 1), answers[:half].mean())[keys[half:]]
        return float(2 * np.mean((guessed - tried) ** 2) / tried.var()) if tried.var() else 1.0
    commonest, classes = np.bincount(answers[:half]).argmax(), answers.max() + 1
    pairs, rows = np.unique(learned * classes + answers[:half], return_counts=True)
    pairs, table = pairs[np.argsort(rows, kind="stable")], np.full(size, commonest)
    table[pairs // classes] = pairs % classes  # the commonest pair of each key is written last
    return float(1 + np.sum(table[keys[half:]] != tried)) / (1 + np.sum(tried != commonest))
