"""The guarantee: accounting, exact sums, noise, the journal, and the curator that uses them."""
