"""`POST /predict`: a body and the options of `automl predict`, to an answer."""

import codecs
import json
import re
from typing import NamedTuple

from starlette.datastructures import QueryParams

from automl.errors import InputError, did_you_mean, some
from automl.serving import limits
from automl.serving.bodies import CSV, read_body
from automl.serving.served import Served

# Python's other codecs include some that unpack or that take quadratic time.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "ascii", "iso8859-1", "iso8859-2", "iso8859-15"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("shift_jis", "cp932", "gbk", "gb18030", "big5", "euc_kr", "cp949", "koi8-r", "mac-roman"),
)
_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)
_OPTIONS = ("keep", "rank", "encoding")


class Reply(NamedTuple):
    content: bytes
    rows: int
    notes: int
    headers: dict[str, str] = {"content-type": "application/json"}


def predict(served: Served, content: bytes, content_type: str, query: QueryParams) -> Reply:
    for name in query:
        if name not in _OPTIONS:
            raise InputError(f"There is no option {some([name])}. {did_you_mean(name[:60], _OPTIONS)}")
    ranked_by = served.predictor.ranked_by if _is_set("rank", query) else None
    media_type, charset = content_type.partition(";")[0].strip().lower(), _CHARSET.search(content_type)
    encoding = _encoding(_one("encoding", query, charset[1] if charset and media_type == CSV else None))

    body = read_body(served, content, media_type, encoding)
    limits.check_rows(served, body.rows)
    predictions, notes = served.predictor.answer(body.rows, query.getlist("keep"))
    for row in body.blank:
        predictions.insert(row, dict.fromkeys(predictions[0]))
    if ranked_by:
        predictions.sort(key=lambda row: (row[ranked_by] is None, -(row[ranked_by] or 0)))
    notes = [*body.notes, *notes]
    return Reply(dumped({"predictions": predictions, "notes": notes}), len(predictions), len(notes))


def dumped(document: object) -> bytes:
    try:
        return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    except (ValueError, TypeError):
        raise InputError("A value to keep cannot be written as JSON: it is an image, or too large a number.") from None


def _one(name: str, query: QueryParams, default: str | None) -> str | None:
    if len(query.getlist(name)) > 1:
        raise InputError(f"The option {name} stands more than once. Give it once.")
    return query.get(name, default)


def _is_set(name: str, query: QueryParams) -> bool:
    value = (_one(name, query, "false") or "").lower()
    if value not in ("true", "false", "1", "0"):
        raise InputError(f"The option {name} is {some([value])}. Write {name}=true or {name}=false.")
    return value in ("true", "1")


def _encoding(name: str | None) -> str | None:
    try:
        if name is None or codecs.lookup(name).name in ENCODINGS:
            return name
    except (LookupError, ValueError):
        pass
    raise InputError(f"The encoding {some([name])} is not read here. Use one of {some(ENCODINGS, len(ENCODINGS))}.")
