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
        embedded = [column for column in self.columns if column.embedding and column.embedding.is_of_images]
        return [IMAGE] if self.takes_images else [column.name for column in embedded]

    @property
    def outputs(self) -> list[str]:
        return ["prediction", *(f"probability_{label}" for label in self.predictor.target.classes)]
