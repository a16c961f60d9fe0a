"""Beyond a prediction: how sure it is, why, and whether new rows are still like the old. Each file fits and applies."""
