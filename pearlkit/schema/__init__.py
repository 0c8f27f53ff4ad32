"""What a table's columns may hold, and how its rows become vectors and back."""

from pearlkit.schema.cells import count_invalid
from pearlkit.schema.columns import Categorical, Column, Numeric
from pearlkit.schema.encoding import Encoded, Encoding
from pearlkit.schema.schema import Schema, match_header, read_schema

__all__ = [
    "Categorical",
    "Column",
    "Encoded",
    "Encoding",
    "Numeric",
    "Schema",
    "count_invalid",
    "match_header",
    "read_schema",
]
