"""Batch experiments: sweeps, sensitivity and design."""
