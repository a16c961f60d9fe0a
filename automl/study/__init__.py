"""A study's life: what was asked for, its definition and its data, running it, and taking results out of it."""
