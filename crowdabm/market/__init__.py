"""The Mesa agents and model, and the result of a run."""
