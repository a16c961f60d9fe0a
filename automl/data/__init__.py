"""Read, type, split and encode data. Nothing here prints: findings come back as notes."""
