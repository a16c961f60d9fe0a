"""`POST /predict`: a body and the options of `automl predict`, to an answer."""

import json
import re
from typing import NamedTuple

from starlette.datastructures import QueryParams

from automl.errors import InputError, did_you_mean, some
from automl.serving import limits, options
from automl.serving.bodies import CSV, read_body
from automl.serving.served import Served

_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)
_OPTIONS = ("keep", "rank", "encoding", *options.OF_ANSWERS)


class Reply(NamedTuple):
    content: bytes
    rows: int
    notes: int
    headers: dict[str, str] = {"content-type": "application/json"}


def predict(served: Served, content: bytes, content_type: str, query: QueryParams) -> Reply:
    for name in query:
        if name not in _OPTIONS:
            raise InputError(f"There is no option {some([name])}. {did_you_mean(name[:60], _OPTIONS)}")
        if name != "keep" and len(query.getlist(name)) > 1:
            raise InputError(f"The option {name} stands more than once. Give it once.")
    wanted = options.of_answers(query)
    ranked_by = served.predictor.ranked_by if options.is_set("rank", query) else None
    media_type, charset = content_type.partition(";")[0].strip().lower(), _CHARSET.search(content_type)
    encoding = options.checked_encoding(query.get("encoding", charset[1] if charset and media_type == CSV else None))

    body = read_body(served, content, media_type, encoding)
    limits.check_rows(served, body.rows, wanted)
    predictions, notes = served.predictor.answer(body.rows, query.getlist("keep"), **wanted)
    for row in body.blank:
        predictions.insert(row, dict.fromkeys(predictions[0]))
    if ranked_by:
        predictions.sort(key=lambda row: (row[ranked_by] is None, -(row[ranked_by] or 0)))
    notes = [*body.notes, *notes]
    return Reply(dumped({"predictions": predictions, "notes": notes}), len(predictions), len(notes))


def dumped(document: object) -> bytes:
    try:
        return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    except ValueError, TypeError:
        raise InputError("A value to keep cannot be written as JSON: it is an image, or too large a number.") from None
