"""The requester, with its gold, its bans and its tuner."""
