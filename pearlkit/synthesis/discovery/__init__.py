"""Learning undeclared columns through the curator: their types, values, bounds and spellings.

Only the views in `probe.py`, and the functions of one cell that are handed to them, see a cell.
Every decision is made from noised answers, the header and the dialect.
"""
