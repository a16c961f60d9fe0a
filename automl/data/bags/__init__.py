"""Sparse inputs. A row's bag holds a few weighted terms out of many, so that memory follows what the row holds."""
