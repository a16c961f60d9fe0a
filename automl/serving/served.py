"""The model that a server answers with."""

import time
from dataclasses import dataclass, field

from automl.data.inputs.pixels import IMAGE
from automl.predictor.predictor import Predictor
from automl.spec.encoding import Column


@dataclass(frozen=True)
class Served:
    name: str
    predictor: Predictor
    since: float = field(default_factory=time.time)

    @property
    def takes_images(self) -> bool:
        """Alone, and not as a column among others."""
        return not self.predictor.encoding.columns

    @property
    def columns(self) -> tuple[Column, ...]:
        """Those that a row must have."""
        return (Column(name=IMAGE, kind="image"),) if self.takes_images else self.predictor.encoding.columns

    @property
    def image_columns(self) -> list[str]:
        return [IMAGE] if self.takes_images else [column.name for column in self.columns if column.holds_images]

    @property
    def text_columns(self) -> list[str]:
        """Those that become n-grams or an encoder's features."""
        contents = [column for column in self.columns if column.vocabulary or column.embedding]
        return [column.name for column in contents if not column.holds_images]

    @property
    def outputs(self) -> list[str]:
        return ["prediction", *(f"probability_{label}" for label in self.predictor.target.classes)]
