"""KerasTuner's Hyperband, with brackets short enough to end within two minutes."""

import keras
import keras_tuner
import mnist


def build(space):
    def ranged(suggest):
        return lambda name, low, high, log: suggest(name, low, high, sampling="log" if log else "linear")

    return mnist.build(ranged(space.Int), ranged(space.Float), space.Choice)


keras.utils.set_random_seed(mnist.SEED)
tuner = keras_tuner.Hyperband(build, "val_accuracy", max_epochs=9, hyperband_iterations=100, seed=mnist.SEED)
tuner.search(**mnist.fit_options())
