"""One module per command, with a function of its name. Heavy imports wait until it is called."""
