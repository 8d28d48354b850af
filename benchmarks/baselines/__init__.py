"""The same round (decide, pay, estimate, fuse, collect), as a competent user would write it."""
