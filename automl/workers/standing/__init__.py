"""Standing workers, which take turns on the submitted studies."""
