"""Real answer logs: read, fuse and calibrate."""
