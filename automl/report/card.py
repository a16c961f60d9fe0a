"""The model card of an export."""

from collections.abc import Callable
from typing import Any

from automl.predictor import light
from automl.predictor.predictor import Predictor
from automl.report import facts
from automl.report.columns import column_rows
from automl.report.facts import markdown
from automl.scoring.rules import outcome
from automl.spec.contents import Encoder
from automl.spec.encoding import ImageEncoding, TableEncoding
from automl.spec.layout import Layout
from automl.spec.result import Blend, number
from automl.store.records import Record
from automl.study.summary import Summary

_USE = """```python
import automl

predictions = automl.load("path/to/this/folder").predict(new_data)
```

Or `automl predict --model path/to/this/folder INPUT`, or over HTTP `automl serve --model path/to/this/folder`.
`model.json` holds the encoding, the class names and the weight of each `.keras` file."""

_LIGHT = f"""All three run on ONNX Runtime. This makes an environment for them with no TensorFlow, Optuna or database,
where `path/to/automl` is a clone, a wheel or a git URL. Its command is `light/bin/automl`.

```sh
{light.STEPS.format(export="path/to/this/folder", automl="path/to/automl")}
```"""

_TABLE_INPUT = """`inputs` is float32, (rows, {size}): scaled numbers, then flags, then codes.
In `model.json`, each entry of `encoding.columns` gives its column's values in this order:

- A number for each of `scales`: `z = (x - center) / spread`, or 0 when missing{clip}.
  A date's `value` is in days since 1970, and Monday is `weekday` 0. Its `placeholders` are missing.
  A duration is in seconds. A time of day is in hours, and its `sine` and `cosine` have a period of 24.
- A flag if `marks_missing`, then one for each of `words`: 1 when the lower-cased text or the tags hold it.
- A code for `levels` and for each of `whole_numbers`: the value's position counted from 1, or 0 if it is not there.

| column | positions |
| --- | --- |
{rows}"""

_CONTENTS = """An encoder's features follow the codes. N-grams come as `places` (row, term) and `weights`.
Neither step is part of the network, so only `automl.load` can make them from raw input."""


def model_card(
    study: Summary, predictor: Predictor, blend: Blend, rule: str | None, has_savedmodel: bool, without_onnx: str
) -> str:
    """`without_onnx` gives the cause, if the export has none."""
    definition, result, metric = study.definition, study.result, study.definition.metric
    size = sum(model.count_params() for model in predictor.models)
    networks = [f"trial {m.trial} ({Record.of(study.trials[m.trial]).architecture})" for m in blend.members]
    if result and result.blend == blend:
        scores = [f"Test {facts.score_phrase(result.test, metric)}", *study.remarks()]
    else:
        value = number(study.trials[blend.members[0].trial].value)
        scores = [f"Validation {metric} {value}. Only a study's final model is scored on the test rows."]
    if definition.data.split.time and not predictor.provenance.is_refitted:
        scores.append("It has not learned from the latest rows, which validated and tested it.")
    if predictor.provenance.is_refitted:
        scores.append("That score belongs to the model before refitting. This one was trained again on all rows.")
        scores.append("Its threshold and its intervals come from the validation of that earlier model too.")
    if rule and predictor.threshold is not None:
        expected = outcome(predictor.threshold, predictor.target, predictor.guidance.thresholds)
        scores.append(f"It decides by the rule {rule}. {expected} The score above was measured without this rule.")
    parts = [
        f"# {markdown(study.name)}",
        markdown(" ".join(facts.data_sentences(definition))),
        markdown(f"{size:,} parameters: {', '.join(networks)}."),
        "## Score",
        *map(markdown, scores),
        "## Use",
        _USE,
        markdown(without_onnx) or _LIGHT,
    ]
    if columns := column_rows(definition.data.replace(encoding=predictor.encoding)):
        rows = ["| " + " | ".join(map(markdown, row)) + " |" for row in columns]
        parts += [
            "## Columns",
            "\n".join(["| name | kind | in the study's training rows |", "| --- | --- | --- |", *rows]),
        ]
    if encoders := predictor.encoding.encoders:
        parts += ["## Encoders", *map(_encoder, encoders)]
    if definition.data.notes:
        parts += ["## Notes on the data", *map(markdown, definition.data.notes)]
    if has_savedmodel or not without_onnx:
        parts += _network_alone(predictor, has_savedmodel, not without_onnx)
    return "\n\n".join(parts) + "\n"


def _encoder(encoder: Encoder) -> str:
    origin = f"from the Hugging Face hub at revision {encoder.revision}" if encoder.revision else "from a folder"
    licence = f"Its licence is {encoder.licence}." if encoder.licence else "Its files name no licence."
    words = f"{encoder.name}, {origin}, with {encoder.parameters:,} parameters. {licence}"
    return f"{markdown(words)} `encoders/{encoder.family}` holds it as ONNX, so predicting needs no network."


def _network_alone(predictor: Predictor, has_savedmodel: bool, has_onnx: bool) -> list[str]:
    output = "`probabilities`, in the order of `target.classes`" if predictor.target.classes else "`prediction`"
    parts = ["## The network alone"]
    if has_onnx:
        parts.append(f"`model.onnx` returns {output}.")
    if has_savedmodel:
        parts.append(f"For TensorFlow Serving, serve the folder `savedmodel`. Its default signature returns {output}.")
    return [*parts, _SERVED_INPUTS[predictor.encoding.kind](predictor.encoding)]


def _served_rows(encoding: TableEncoding) -> str:
    layout = Layout.of(encoding)
    rows = [f"| {markdown(name)} | {', '.join(map(str, slots.positions))} |" for name, slots in layout.slots.items()]
    clip = ", and then `z / sqrt(1 + (z / 3)^2)`" if encoding.smooth_clip else ""
    plain = _TABLE_INPUT.format(size=layout.size, clip=clip, rows="\n".join(rows))
    return f"{plain}\n\n{_CONTENTS}" if layout.bags or layout.vectors else plain


def _served_features(encoding: ImageEncoding) -> str:
    return "`inputs` is float32: each image's features from the encoder, which is no part of the network."


def _served_pixels(encoding: ImageEncoding) -> str:
    scale = f"from 0 to {encoding.white:g}" if encoding.white else "on the scale of the training arrays"
    return f"`inputs` is float32, (images, {encoding.height}, {encoding.width}, {encoding.channels}), {scale}."


_SERVED_INPUTS: dict[str, Callable[[Any], str]] = {
    "rows": _served_rows,
    "pixels": _served_pixels,
    "features": _served_features,
}
