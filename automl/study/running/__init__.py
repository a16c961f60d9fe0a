"""Store a study with its data, and spend its budget: here and now, or through the queue."""
