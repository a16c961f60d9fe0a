"""Explain a stored study to people: sentences, figures, the HTML page, the model card and the dashboard."""
