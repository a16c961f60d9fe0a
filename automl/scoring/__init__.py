"""Metrics, intervals and decision rules. They run after every epoch and in every bootstrap draw, hence plain NumPy."""
