"""All SQL and Optuna storage. Every change to a study is one transaction under that study's lock."""
