"""Import TensorFlow and Keras without their start-up chatter. Every other module takes them from here."""

import logging
import os
import sys
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"

# The C++ side writes to descriptor 2 before it reads any logging setting.
sys.stderr.flush()
_stderr = os.dup(2)
try:
    with open(os.devnull, "wb") as _nowhere, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        os.dup2(_nowhere.fileno(), 2)
        import keras
        import tensorflow as tf
finally:
    os.dup2(_stderr, 2)
    os.close(_stderr)
tf.get_logger().setLevel(logging.ERROR)

__all__ = ["keras", "tf"]
