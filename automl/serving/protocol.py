"""The Open Inference Protocol: an input for each column, and an output for each column of `automl predict`."""

import io
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from automl.data.columns import KINDS
from automl.data.read.table import MAX_COLUMNS
from automl.errors import InputError, did_you_mean, some
from automl.predictor.outputs import as_text
from automl.serving import limits, options
from automl.serving.bodies import parsed
from automl.serving.predict import Reply, dumped
from automl.serving.served import Served
from automl.serving.tensors import Tensor, cells_in, packed

JSON_LENGTH = "inference-header-content-length"  # of a body in which binary tensors follow the JSON


class _Parameters(BaseModel):
    binary_data: bool | None = None  # of one output
    binary_data_output: bool = False  # of all
    interval: float | str | None = None
    explain: int | str | None = None
    decide: str | None = None


class _Output(BaseModel):
    name: str
    parameters: _Parameters = _Parameters()


class _Request(BaseModel):
    id: str | None = None
    parameters: _Parameters = _Parameters()
    inputs: list[Tensor] = Field(fail_fast=True, max_length=MAX_COLUMNS)
    outputs: list[_Output] = Field([], fail_fast=True, max_length=MAX_COLUMNS)


def server_metadata() -> dict[str, Any]:
    return {"name": "automl", "version": version("automl"), "extensions": ["binary_tensor_data"]}


def model_metadata(served: Served) -> dict[str, Any]:
    inputs = {column.name: "FP64" if KINDS[column.kind].is_number else "BYTES" for column in served.columns}

    def listed(datatypes: dict[str, str]) -> list[dict[str, Any]]:
        return [{"name": name, "datatype": datatype, "shape": [-1]} for name, datatype in datatypes.items()]

    return {"name": served.name, "platform": "automl", "inputs": listed(inputs), "outputs": listed(_outputs(served))}


def infer(served: Served, content: bytes, json_length: str | None) -> Reply:
    request, binary = _parted(content, json_length)
    rows, asked = _rows(request.inputs, binary), options.of_answers(vars(request.parameters))
    limits.check_rows(served, rows, asked)
    predictions, notes = served.predictor.answer(rows, **asked)
    datatypes = {name: "FP64" if isinstance(cell, float) else "BYTES" for name, cell in predictions[0].items()}
    datatypes |= _outputs(served)
    wanted = {output.name: output for output in request.outputs or [_Output(name=name) for name in datatypes]}
    for name in wanted:
        if name not in datatypes:
            raise InputError(f"The model has no output {some([name])}. {did_you_mean(name[:60], datatypes)}")

    outputs, tail = [], []
    for name, output in wanted.items():
        values = [as_text(row[name]) if datatypes[name] == "BYTES" else row[name] for row in predictions]
        tensor: dict[str, Any] = {"name": name, "datatype": datatypes[name], "shape": [len(values)]}
        is_binary = output.parameters.binary_data
        if is_binary is None:
            is_binary = request.parameters.binary_data_output
        if is_binary:
            tail.append(packed(values, datatypes[name]))
            outputs.append(tensor | {"parameters": {"binary_data_size": len(tail[-1])}})
        else:
            outputs.append(tensor | {"data": values})
    answer = {"model_name": served.name, "parameters": {"notes": "\n".join(notes)}, "outputs": outputs}
    if request.id is not None:
        answer["id"] = request.id
    head = dumped(answer)
    if not tail:
        return Reply(head, len(rows), len(notes))
    headers = {"content-type": "application/octet-stream", JSON_LENGTH: str(len(head))}
    return Reply(b"".join([head, *tail]), len(rows), len(notes), headers)


def _outputs(served: Served) -> dict[str, str]:
    datatypes = dict.fromkeys(served.outputs, "FP64")
    if served.predictor.target.classes:
        datatypes["prediction"] = "BYTES"
    return datatypes


def _parted(content: bytes, json_length: str | None) -> tuple[_Request, bytes]:
    if json_length is not None and not (json_length.isdecimal() and len(json_length) < 10):
        raise InputError("The header Inference-Header-Content-Length must be a number of bytes.")
    end = len(content) if json_length is None else int(json_length)
    try:
        return _Request.model_validate(parsed(content[:end])), content[end:]
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "The body"
        raise InputError(f"{place}: {first['msg']}. This route follows the Open Inference Protocol.") from None


def _rows(inputs: list[Tensor], binary: bytes) -> list[dict[str, Any]]:
    stream = io.BytesIO(binary)
    sizes = [min(tensor.parameters.binary_data_size or 0, len(binary)) for tensor in inputs]
    columns = {tensor.name: cells_in(tensor, stream.read(size)) for tensor, size in zip(inputs, sizes, strict=True)}
    if len(columns) < len(inputs) or len({len(cells) for cells in columns.values()}) != 1:
        raise InputError("Give one input for each column, and the same number of rows in all.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
