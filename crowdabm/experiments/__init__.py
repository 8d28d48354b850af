"""Batch experiments: sweeps, sensitivity, design and the papers' figures."""
