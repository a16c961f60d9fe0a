"""Turn a recipe into a `keras.Model`, and models into bytes and back."""
