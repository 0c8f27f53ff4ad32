"""Typed values, from a DataFrame, a workbook or JSON, as the text that a CSV file would hold."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pearlkit.io.text import decode

# Fills a row that has the wrong number of fields, so that it keeps its place and can be counted.
MALFORMED = "\ufffd(malformed row)"


def spell(cell: Any) -> str:
    """One value as text. A whole number reads alike as an integer and as a float.

    >>> [spell(cell) for cell in (1e16, 0.5, None, True, b"a", pd.Timestamp("2024-02-01"))]
    ['10000000000000000', '0.5', '', 'True', 'a', '2024-02-01']
    """
    try:
        if isinstance(cell, bytes):
            cell = decode(cell)
        elif not isinstance(cell, str):
            if pd.isna(cell) is True:
                return ""
            if (
                isinstance(cell, float | np.floating)
                and cell.is_integer()
                and abs(float(cell)) < 2**63
            ):
                cell = int(cell)
            cell = str(cell).removesuffix(" 00:00:00")
        return cell.encode(errors="replace").decode().strip()
    except Exception:  # An object may raise anything, and an error would be an unbooked answer.
        return MALFORMED


def spell_all(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return pa.array(cells).cast(pa.string())
    return pa.array([spell(cell) for cell in cells.array], pa.large_string())
