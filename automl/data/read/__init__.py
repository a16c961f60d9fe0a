"""Files become a table or images, and cells become text or numbers."""
