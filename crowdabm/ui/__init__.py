"""The command line, plots and reports."""
