"""A network that Keras runs, and that TensorFlow can write in other formats."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.bags.rows import Inputs, dense_of, named_tensors, tensors_of
from automl.networks.build import is_stacked
from automl.networks.contents import fed, for_members
from automl.networks.heads import HEADS
from automl.networks.runtime import keras, tf
from automl.spec.encoding import Target

_BATCH_VALUES = 2**18


@dataclass(frozen=True)
class KerasNetwork:
    models: tuple[keras.Model, ...]
    weights: tuple[float, ...]

    def outputs(self, encoded: Inputs) -> np.ndarray:
        size = max(1, min(2048, _BATCH_VALUES // max(1, math.prod(dense_of(encoded).shape[1:]))))
        batches = (tensors_of(encoded[start : start + size]) for start in range(0, len(encoded), size))
        return np.concatenate([np.asarray(self.summed(batch), np.float32) for batch in batches])

    def summed(self, batch: list[Any]) -> Any:
        """The weighted sum of the models' outputs, each averaged over its folds. Works on tensors too."""

        def of(model: keras.Model) -> Any:
            if not is_stacked(model):
                return fed(model, batch)
            return keras.ops.mean(fed(model, for_members(batch, model.inputs[0].shape[1])), axis=1)

        return sum(weight * of(model) for model, weight in zip(self.models, self.weights, strict=True))

    def write_savedmodel(self, folder: Path, target: Target, sample: Inputs) -> None:
        head = HEADS[target.task]

        def predict(*batch: Any) -> dict[str, Any]:
            return {head.predicts: head.link(self.summed(list(batch)), target)}

        archive = keras.export.ExportArchive()
        for model in self.models:
            archive.track(model)
        archive.add_endpoint("serving_default", predict, signature_of(sample))
        try:
            archive.write_out(str(folder), verbose=False)
        except tf.errors.OpError as error:  # a full disk
            raise OSError(error.message) from None


def signature_of(sample: Inputs) -> list[tf.TensorSpec]:
    return [tf.TensorSpec((None, *each.shape[1:]), each.dtype, name) for name, each in named_tensors(sample).items()]


def savedmodel_predictions(folder: Path, encoded: Inputs) -> np.ndarray:
    served = tf.saved_model.load(str(folder))
    (predictions,) = served.signatures["serving_default"](**named_tensors(encoded)).values()
    return predictions.numpy()
