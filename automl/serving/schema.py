"""The OpenAPI document, with this model's own columns. The Open Inference Protocol has a published one."""

from importlib.metadata import version
from typing import Any

from automl.data.columns import KINDS
from automl.scoring import conformal
from automl.scoring.rules import RULES
from automl.serving import limits
from automl.serving.bodies import CSV, JSON
from automl.serving.options import ENCODINGS
from automl.serving.served import Served
from automl.spec.encoding import Column
from automl.spec.guidance import Thresholds

Json = dict[str, Any]

_LABEL_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "The Host header does not name this machine.",
    "413": "The request has too many bytes, pixels or characters.",
    "415": "The body has another Content-Type.",
    "422": "A row or an option is wrong, or there are too many rows.",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {"type": "string"},
        "row": {"type": "integer", "description": "Counted from 0."},
        "column": {"type": "string"},
    },
}


def openapi(served: Served, has_token: bool) -> Json:
    health = {"get": {"security": [], "responses": {"200": _response("The model is loaded.", {"type": "object"})}}}
    figures = {"description": "Prometheus figures.", "content": {"text/plain": {"schema": {"type": "string"}}}}
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": served.name,
            "version": version("automl"),
            "summary": f"Predicts {served.predictor.target.name}.",
            "description": "Below /v2, the server also speaks the Open Inference Protocol.",
        },
        "paths": {
            "/predict": {"post": _predict(served)},
            "/health": health,
            "/metrics": {"get": {"responses": {"200": figures, **_refusals("401", "403")}}},
        },
        "components": {
            "schemas": {"Row": _row(served), "Prediction": _prediction(served), "Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}} if has_token else {},
        },
    }
    return document | {"security": [{"token": []}]} if has_token else document


def _predict(served: Served) -> Json:
    limit = limits.IMAGES if served.takes_images else limits.ROWS
    rows = {"type": "array", "items": _named("Row"), "maxItems": limit.most}
    schema = _object({"rows": rows | {"minItems": 1}}) | {"additionalProperties": False}
    files = f"{CSV} or image/*" if served.takes_images else CSV  # whose contents no schema can state
    body = {
        "required": True,
        "description": f"A file of the type {files} works too.",
        "content": {JSON: {"schema": schema}},
    }
    answer = _object({"predictions": _array(_named("Prediction")), "notes": _array({"type": "string"})})
    return {
        "operationId": "predict",
        "summary": "A prediction for each row.",
        "parameters": _options(served),
        "requestBody": body,
        "responses": {"200": _response("The predictions, and notes on unusual rows.", answer), **_refusals(*_REFUSALS)},
    }


def _options(served: Served) -> list[Json]:
    options: dict[str, tuple[str, Json]] = {
        "keep": (
            "Copy this column to the answer. Any other key that every row has, such as an id, works too.",
            _array({"type": "string", "enum": [column.name for column in served.columns]}),
        ),
        "encoding": ("Of a CSV body.", {"type": "string", "enum": ENCODINGS}),
    }
    if len(served.predictor.target.classes) <= 2:
        options["rank"] = "Highest first: the positive class, or the number.", {"type": "boolean"}
    guidance = served.predictor.guidance
    if calibration := guidance.calibration:
        shares = {"type": "number", "exclusiveMinimum": 0, "maximum": conformal.highest(calibration.rows)}
        options["interval"] = "Add lower and upper, or the plausible labels, that hold the answer this often.", shares
    if guidance.profile and guidance.profile.columns:
        options["explain"] = "Add reason_N and effect_N, for so many columns.", {"type": "integer", "minimum": 1}
    if served.predictor.target.positive is not None:
        rules = ", ".join(rule.example for rule in RULES.values())
        options["decide"] = f"One of {rules}.", {"type": "string", "pattern": _rules(guidance.thresholds)}
    return [
        {"name": name, "in": "query", "description": description, "schema": schema}
        for name, (description, schema) in options.items()
    ]


def _rules(table: Thresholds | None) -> str:
    """Those that this model can meet, in whole percents."""

    def percents(low: float, high: float) -> str:
        return "|".join(f"{step / 100:g}0*".replace(".", "[.]") for step in range(1, 100) if low <= step / 100 <= high)

    rules = ["cost=([1-9][0-9]{0,5}([.][0-9]+)?|0[.]0{0,5}[1-9][0-9]*)", "threshold=0[.][0-9]+"]
    if table:
        ranges = {"precision": percents(0, max(table.precisions)), "top": percents(table.shares[0], 1)}
        rules += ["recall=0[.]0{0,5}[1-9][0-9]*", *(f"{name}=({values})" for name, values in ranges.items() if values)]
    return f"^({'|'.join(rules)})$"


def _row(served: Served) -> Json:
    return _object({column.name: _cell(column) for column in served.columns})


def _cell(column: Column) -> Json:
    kind = KINDS[column.kind]
    found = ", ".join([column.kind, *kind.describe(column)[:1]]) if kind.show else kind.wanted or column.kind
    cell = {"description": found, **kind.schema(column)}
    return cell | {"examples": examples} if (examples := list(filter(None, column.levels))) else cell


def _prediction(served: Served) -> Json:
    """A blank row of a CSV body gets nulls."""
    target = served.predictor.target
    properties: Json = {name: {"type": ["number", "null"]} for name in served.outputs}
    if target.classes:
        labels = [*served.predictor.classes.tolist(), None]
        properties["prediction"] = {"type": [_LABEL_TYPES[target.label_type], "null"], "enum": labels}
    return _object(properties)


def _refusals(*statuses: str) -> Json:
    return {status: _response(_REFUSALS[status], _named("Error")) for status in statuses}


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {JSON: {"schema": schema}}}


def _object(properties: Json) -> Json:
    return {"type": "object", "required": list(properties), "properties": properties}


def _array(items: Json) -> Json:
    return {"type": "array", "items": items}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
