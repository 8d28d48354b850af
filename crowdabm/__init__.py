"""An agent-based simulator of a crowdsourcing market."""
