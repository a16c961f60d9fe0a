"""The public data sets that a study can name: tensorflow-datasets and downloads."""
