"""The Mesa agents and model."""
