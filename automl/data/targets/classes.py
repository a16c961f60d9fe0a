"""A target of classes."""

import numpy as np
import pandas as pd

from automl.data.read import cells
from automl.data.read.numbers import has_leading_zeros, number_share
from automl.data.read.table import Table, words_of
from automl.data.targets import numbers
from automl.data.targets.answers import Answers, Reader
from automl.errors import InputError, did_you_mean, some
from automl.spec.encoding import Target

MAX_CLASSES = 2_000
_RARE = 10
_AFFIRMATIVE = ("1", "yes", "y", "true", "t", "positive", "pos", "ja", "oui", "si", "sí")
_NEGATIVE = (
    "0",
    "0.0",
    "n",
    "false",
    "negative",
    "neg",
    "none",
    "nein",
    "normal",
    "benign",
    "healthy",
    "absent",
    "ham",
    "legit",
    "legitimate",
    "genuine",
)
_LABEL_TYPES = {"boolean": "bool", "integer": "int", "floating": "float"}


def read(table: Table, name: str, target: Target, verbatim: bool) -> Answers:
    written, strings = cells.text(table.frame[name]), cells.strings(table.frame[name])
    share = 0.0 if verbatim else number_share(strings)
    if target.cut and share > 0:
        found = numbers.read(table, name, target)
        labels = np.where(found.values >= target.cut.at, target.cut.above, target.cut.below)
        return found._replace(values=labels.astype(object))
    if share == 1 and not has_leading_zeros(strings):
        written = _numeric_labels(written, target.classes)
    typed = getattr(table.frame[name].dtype, "categories", table.frame[name])
    label_type = _LABEL_TYPES.get(pd.api.types.infer_dtype(typed, skipna=True), "str")
    return Answers(written.to_numpy(object), (written != "").to_numpy(), target.replace(label_type=label_type))


def check(answers: Answers) -> None:
    count, rows = len(pd.unique(answers.values)), len(answers.values)
    if count > MAX_CLASSES or count > max(10, rows / 2):
        raise InputError(
            f"The target {answers.target.name!r} has {count:,} different values in {rows:,} rows. Classes must "
            f"repeat, and the limit is {MAX_CLASSES:,}. Choose another --target, or pass --task regression."
        )


def strata(answers: Answers) -> np.ndarray:
    """In order of first appearance, so that the spelling of the labels does not change the split."""
    return pd.factorize(answers.values)[0]


def fit(answers: Answers, positive: str | None) -> tuple[Target, list[str]]:
    name, cut = answers.target.name, answers.target.cut
    counts = pd.Series(answers.values).value_counts()
    counts = counts[sorted(counts.index, key=_natural_order)]
    classes = tuple(counts.index)
    if len(classes) < 2:
        raise InputError(f"Every training row has the one class {classes[0]!r} in {name!r}. Choose another --target.")
    if positive is None and cut:
        positive = cut.above
    sizes = np.bincount(pd.Index(classes).get_indexer(answers.values), answers.weights)
    target = answers.target.replace(
        classes=classes,
        positive=_guess_positive(name, counts) if positive is None else _named_positive(name, classes, positive),
        shares=tuple((sizes / sizes.sum()).tolist()),
    )
    notes = []
    if rare := list(counts.index[counts < _RARE]):
        notes.append(f"Fewer than {_RARE} training rows have the class {some(rare)}, so expect it to be missed.")
    folded = pd.Index(classes).str.casefold()
    if len(classes) <= 20 and folded.has_duplicates:
        twins = some(np.array(classes)[folded.duplicated(keep=False)], 4)
        notes.append(f"The classes {twins} differ only in letter case, and are kept apart.")
    return target, notes


def encode(target: Target, answers: Answers) -> np.ndarray:
    """Class indices. Labels that training never saw come after the known classes."""
    codes = pd.Index(target.classes).get_indexer(answers.values)
    codes[codes < 0] = len(target.classes) + pd.factorize(answers.values[codes < 0])[0]
    return codes.astype(np.int32)


def is_sum(answers: Answers, row: int) -> bool:
    return False


def _numeric_labels(written: pd.Series, known: tuple[str, ...]) -> pd.Series:
    """Among numbers `NA` is no class, and `1.0` is `1` where both occur. A known class stays as it is."""
    is_known = written.isin(known)
    written = written.where(is_known | ~written.str.lower().isin(cells.NOT_A_VALUE), "")
    short = written.str.replace(r"[.,]0+$", "", regex=True)
    return written.where(is_known | ~short.isin([*known, *written.unique()]), short)


def _natural_order(label: str) -> tuple[float, str, str]:
    is_whole = label.removeprefix("-").isdecimal() and len(label) < 19
    return (int(label) if is_whole else np.inf, label.casefold(), label)


def _guess_positive(name: str, counts: pd.Series) -> int | None:
    """Of two classes, the one that precision and recall speak of. Where the words say nothing, the rarer."""
    if len(counts) != 2:
        return None
    labels = [label.casefold() for label in counts.index]
    if all(label.isdecimal() for label in labels) and "0" not in labels:  # 1 and 2 say nothing
        return int(counts.argmin())
    words = [words_of(label) for label in counts.index]
    signs = [
        [label in _AFFIRMATIVE for label in labels],
        [not _denies(labels[own], words[own], words[1 - own]) for own in (0, 1)],
        [bool(own) and set(own) <= set(words_of(name)) for own in words],
    ]
    return next((sign.index(True) for sign in signs if sum(sign) == 1), int(counts.argmin()))


def _denies(label: str, words: list[str], other: list[str]) -> bool:
    """Such as `Not Toxic`, `nontoxic`, `doesn't smoke` or `none`."""
    is_prefixed = any("".join(words) == prefix + "".join(other) for prefix in ("no", "non", "not", "un"))
    return label in _NEGATIVE or bool({"no", "non", "not", "t", "never", "without"} & set(words)) or is_prefixed


def _named_positive(name: str, classes: tuple[str, ...], wanted: str) -> int:
    if len(classes) != 2:
        raise InputError(f"--positive needs two classes, and {name!r} has {len(classes)}. Remove it.")
    if wanted.strip() not in classes:
        raise InputError(f"The target {name!r} has no class {wanted!r}. {did_you_mean(wanted, classes)}")
    return classes.index(wanted.strip())


READER = Reader(read, check, strata, fit, encode, is_sum)
