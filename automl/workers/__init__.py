"""The processes that train: the launcher, its supervisor, a worker's loop, and Dask."""
