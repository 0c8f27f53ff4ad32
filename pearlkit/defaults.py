"""Defaults that the command shows in its help, before it has imported any work."""

# A tenth of one in the number of people for up to ten million, since that number is private.
DEFAULT_DELTA = 1e-8
