"""What a table's columns may hold, and how its rows become arrays and back."""

from pearlkit.schema.columns import Categorical, Column, Identifier, Numeric, Text, Undeclared
from pearlkit.schema.encoding import Encoding
from pearlkit.schema.rows import count_invalid
from pearlkit.schema.schema import Schema, match_header, read_schema

__all__ = [
    "Categorical",
    "Column",
    "Encoding",
    "Identifier",
    "Numeric",
    "Schema",
    "Text",
    "Undeclared",
    "count_invalid",
    "match_header",
    "read_schema",
]
