"""Write a trial's curves as one TensorBoard run."""

from pathlib import Path

from automl.networks.runtime import keras, tf


class Curves(keras.callbacks.Callback):
    """Keras's own TensorBoard callback writes two runs a model, and needs a compiled one."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._writer = tf.summary.create_file_writer(str(folder))

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        with self._writer.as_default(step=epoch + 1):
            for name, value in logs.items():
                tf.summary.scalar(name, value)
        self._writer.flush()
