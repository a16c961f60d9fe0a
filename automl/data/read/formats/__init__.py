"""The file formats of a table. `files` chooses among them."""
