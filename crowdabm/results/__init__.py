"""A run's tables, their intervals and notes, and their files."""
