"""The options of `automl predict`, from a query or from the Open Inference Protocol's parameters."""

import codecs
from collections.abc import Callable, Mapping
from typing import Any

from automl.errors import InputError, some
from automl.predictor.predictor import Options

# Python's other codecs include some that unpack or that take quadratic time.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "ascii", "iso8859-1", "iso8859-2", "iso8859-15"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("shift_jis", "cp932", "gbk", "gb18030", "big5", "euc_kr", "cp949", "koi8-r", "mac-roman"),
)
OF_ANSWERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "interval": (float, "0.9"),
    "explain": (int, "3"),
    "decide": (str, "cost=5"),
}


def of_answers(given: Mapping[str, Any]) -> Options:
    options: Any = {}
    for name, (parse, example) in OF_ANSWERS.items():
        try:
            options[name] = None if given.get(name) is None else parse(str(given[name]))
        except ValueError:
            raise InputError(f"The option {name} is {some([given[name]])}. Write it as {name}={example}.") from None
    return options


def is_set(name: str, given: Mapping[str, str]) -> bool:
    value = given.get(name, "false").lower()
    if value not in ("true", "false", "1", "0"):
        raise InputError(f"The option {name} is {some([value])}. Write {name}=true or {name}=false.")
    return value in ("true", "1")


def checked_encoding(name: str | None) -> str | None:
    try:
        if name is None or codecs.lookup(name).name in ENCODINGS:
            return name
    except LookupError, ValueError:
        pass
    raise InputError(f"The encoding {some([name])} is not read here. Use one of {some(ENCODINGS, len(ENCODINGS))}.")
