"""Defaults that the command shows in its help, before it has imported any work."""

# A tenth of one in the number of people for up to ten million, since that number is private.
DEFAULT_DELTA = 1e-8
LEDGER_DELTA = 1e-4  # A limit on a sum, so each release's own can be far smaller.
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
FAMILIES = ("linear", "logit", "poisson", "cox")
REPLICATES = 20
