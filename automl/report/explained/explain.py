"""All of those parts, for one study."""

from collections.abc import Sequence
from typing import NamedTuple

from automl.data.dataset import Prepared
from automl.predictor.predictor import Predictor
from automl.report.explained.effects import Curve, curve
from automl.report.explained.influences import NOTICEABLE, Influence, influences
from automl.report.explained.mistakes import Mistake, mistakes
from automl.report.explained.words import Drivers, drivers
from automl.spec.encoding import TableEncoding

_TEXT_COLUMNS = 3  # whose words are shown
_CURVES = 6


class Explained(NamedTuple):
    influences: Sequence[Influence] = ()
    words: Sequence[Drivers] = ()
    mistakes: Sequence[Mistake] = ()
    curves: Sequence[Curve] = ()

    @property
    def rises(self) -> list[tuple[str, float]]:
        return [(each.column, each.rise) for each in self.influences]


def explain(predictor: Predictor, prepared: Prepared) -> Explained:
    encoding, test = predictor.encoding, prepared.test
    originals = prepared.originals() if prepared.originals else None
    if not isinstance(encoding, TableEncoding):
        return Explained(mistakes=mistakes(predictor, test, originals))
    found = influences(predictor, encoding, test)
    columns = {column.name: column for column in encoding.columns}
    leading = [columns[each.column] for each in found if each.rise > NOTICEABLE] or [columns[found[0].column]]
    curves = list(filter(None, (curve(predictor, encoding, column, test) for column in leading[:_CURVES])))
    if originals is None or not (originals.texts or originals.images):
        return Explained(found, curves=curves)
    texts = [column for column in leading if column.name in originals.texts][:_TEXT_COLUMNS]
    words = [drivers(predictor, encoding, column, originals.texts[column.name], test.inputs) for column in texts]
    return Explained(found, [each for each in words if each.words], mistakes(predictor, test, originals), curves)
