"""The parts of a report that need the data."""

from collections.abc import Sequence
from typing import NamedTuple

from automl.data.dataset import Prepared
from automl.predictor.predictor import Predictor
from automl.report.influences import NOTICEABLE, Influence, influences
from automl.report.mistakes import Mistake, mistakes
from automl.report.words import Drivers, drivers
from automl.spec.encoding import TableEncoding

_TEXT_COLUMNS = 3  # whose words are shown


class Explained(NamedTuple):
    influences: Sequence[Influence] = ()
    words: Sequence[Drivers] = ()
    mistakes: Sequence[Mistake] = ()


def explain(predictor: Predictor, prepared: Prepared) -> Explained:
    encoding, test = predictor.encoding, prepared.test
    originals = prepared.originals() if prepared.originals else None
    if not isinstance(encoding, TableEncoding):
        return Explained(mistakes=mistakes(predictor, test, originals))
    found = influences(predictor, encoding, test)
    if originals is None or not (originals.texts or originals.images):
        return Explained(found)
    columns = {column.name: column for column in encoding.columns}
    leading = [each.column for each in found if each.column in originals.texts and each.rise > NOTICEABLE][
        :_TEXT_COLUMNS
    ]
    words = [drivers(predictor, encoding, columns[name], originals.texts[name], test.inputs) for name in leading]
    return Explained(found, [each for each in words if each.words], mistakes(predictor, test, originals))
