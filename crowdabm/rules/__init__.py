"""Array mathematics: prospect theory, payment, estimation and fusion. No Mesa, no I/O."""
