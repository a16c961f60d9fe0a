"""Create or resume a study, run its trials within a budget, and choose its final model."""
