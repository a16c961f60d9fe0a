"""Choose the next trial: its source, its neighbourhood and its length."""
