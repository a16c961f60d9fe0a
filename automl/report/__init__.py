"""Explain a stored study to people: sentences, figures, the HTML page and the model card."""
