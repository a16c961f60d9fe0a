"""optuna-dashboard on loopback, read-only, with our results in it."""
