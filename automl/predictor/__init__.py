"""Predict from raw input with an encoding and models. Needs neither Optuna nor a database."""
