"""After the trials: blend them into the final model, score it, fit the baselines, and train members again."""
