"""A custom study: search residual networks on the digits. Run: automl optimize --study examples/residual.py"""

import keras
from sklearn.datasets import load_digits

OPTIONS = {"trials": 12, "space": {"epochs": {"low": 5, "high": 30}}}


def data():
    """A path, a DataFrame, (X, y), or ((X, y), (X_test, y_test))."""
    digits = load_digits()
    return digits.images, digits.target


def build(trial, input_shape, outputs):
    """Any Keras model that ends in `outputs` units. automl suggests the training parameters itself."""
    width = trial.suggest_int("width", 32, 256, log=True)
    dropout = trial.suggest_float("dropout", 0.0, 0.4)

    inputs = keras.Input(input_shape)
    x = keras.layers.Dense(width)(keras.layers.Flatten()(inputs))
    for _ in range(trial.suggest_int("residual_blocks", 1, 4)):
        branch = keras.layers.LayerNormalization()(x)
        branch = keras.layers.Dense(2 * width, activation="gelu")(branch)
        branch = keras.layers.Dropout(dropout)(branch)
        x = x + keras.layers.Dense(width)(branch)
    return keras.Model(inputs, keras.layers.Dense(outputs)(x))
