"""The one training loop, its callbacks, and the metrics."""
