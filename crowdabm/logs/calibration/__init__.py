"""The fit behind `calibrate`."""
