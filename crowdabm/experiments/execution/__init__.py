"""Making runs, here or in other processes, and keeping them."""
