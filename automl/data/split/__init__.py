"""Which rows train, validate and test. A new study chooses that once, and stores where each row went."""
