"""What a column's name says of its cells."""

import re
from collections.abc import Sequence

import pyarrow as pa

from pearlkit.schema.kinds import Kind, kinds_of

_LAST_WORDS = "id ids nbr no nr number code cd key ref uuid guid"
_ANY_WORDS = "zip zipcode postcode postal phone ssn mrn iban icd diag diagnosis"


def names_a_code(name: str) -> bool:
    """Whether a header says that its digits are no quantity.

    >>> [names_a_code(name) for name in ("PatientID", "zip5", "number_of_visits", "paid")]
    [True, True, False, False]
    """
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    return bool({*words[-1:]} & {*_LAST_WORDS.split()} or {*words} & {*_ANY_WORDS.split()})


def names_a_person(name: str, distinct: Sequence[str], rows: int) -> bool:
    """Whether a column looks like an identifier that repeats: many codes, in a few rows each."""
    if not max(rows / 50, 20) < len(distinct) < 0.98 * rows:
        return False
    codes = kinds_of(pa.array(distinct[:1000], pa.string())) == Kind.CODE
    return names_a_code(name) or bool(codes.mean() > 0.9)
