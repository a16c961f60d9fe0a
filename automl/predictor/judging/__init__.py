"""Models on labelled rows: as a whole, in subgroups, and against each other."""
