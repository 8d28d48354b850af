"""The search for a design."""
