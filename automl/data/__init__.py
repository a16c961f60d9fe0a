"""From what was read to arrays that are ready to train on. Nothing here prints: findings come back as notes."""
