"""The model card of an export."""

from automl.data.encoding import positions
from automl.predictor.predictor import Predictor
from automl.report import facts
from automl.report.facts import markdown
from automl.search.summary import Summary
from automl.spec.encoding import ImageEncoding
from automl.spec.result import Blend, number

_USE = """```python
import automl

predictions = automl.load("path/to/this/folder").predict(new_data)
```

Or `automl predict --model path/to/this/folder INPUT`. `model.json` holds the encoding, the class names
and the weight of each `.keras` file."""

_TABLE_INPUT = """`inputs` is float32, (rows, {size}): scaled numbers, then flags, then codes.
In `model.json`, each entry of `encoding.columns` gives its column's values in this order:

- A number for each of `scales`: `z = (x - center) / spread`, or 0 when missing{clip}.
  A date's `value` is in days since 1970, and Monday is `weekday` 0.
- A flag if `marks_missing`, then one for each of `words`: 1 when the lower-cased text holds it.
- A code for `levels` and for each of `whole_numbers`: the value's position counted from 1, or 0 if it is not there.

| column | positions |
| --- | --- |
{rows}"""


def model_card(study: Summary, predictor: Predictor, blend: Blend, refitted: bool, serving: bool) -> str:
    definition, result, metric = study.definition, study.result, study.definition.metric
    size = sum(model.count_params() for model in predictor.models)
    networks = [f"trial {m.trial} ({study.trials[m.trial].user_attrs.get('architecture')})" for m in blend.members]
    if result and result.blend == blend:
        scores = [f"Test {facts.score_phrase(result.test, metric)}", *study.remarks()]
    else:
        value = number(study.trials[blend.members[0].trial].value)
        scores = [f"Validation {metric} {value}. Only a study's final model is scored on the test rows."]
    if refitted:
        scores.append("That score belongs to the model before refitting. This one was trained again on all rows.")
    parts = [
        f"# {markdown(study.name)}",
        markdown(" ".join(facts.data_sentences(definition))),
        markdown(f"{size:,} parameters: {', '.join(networks)}."),
        "## Score",
        *map(markdown, scores),
        "## Use",
        _USE,
    ]
    if columns := facts.columns(definition.data):
        rows = ["| " + " | ".join(map(markdown, row)) + " |" for row in columns]
        parts += [
            "## Columns",
            "\n".join(["| name | kind | in the study's training rows |", "| --- | --- | --- |", *rows]),
        ]
    if definition.data.notes:
        parts += ["## Notes on the data", *map(markdown, definition.data.notes)]
    return "\n\n".join(parts + (_serving(predictor) if serving else [])) + "\n"


def _serving(predictor: Predictor) -> list[str]:
    encoding = predictor.encoding
    output = "`probabilities`, in the order of `target.classes`" if predictor.target.classes else "`prediction`"
    if isinstance(encoding, ImageEncoding):
        scale = f"from 0 to {encoding.white:g}" if encoding.white else "on the scale of the training arrays"
        inputs = f"`inputs` is float32, (images, {encoding.height}, {encoding.width}, {encoding.channels}), {scale}."
    else:
        places = positions(encoding)
        inputs = _TABLE_INPUT.format(
            size=sum(map(len, places.values())),
            clip=", and then `z / sqrt(1 + (z / 3)^2)`" * encoding.smooth_clip,
            rows="\n".join(f"| {markdown(name)} | {', '.join(map(str, found))} |" for name, found in places.items()),
        )
    return ["## TensorFlow Serving", f"Serve the folder `savedmodel`. Its default signature returns {output}.", inputs]
