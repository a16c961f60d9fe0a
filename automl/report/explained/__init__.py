"""The parts of a report that need the data and the model."""
