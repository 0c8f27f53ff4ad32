"""A DataFrame as a table of text. Its stored categories are not public, and are never read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.errors import UserError
from pearlkit.io.tables import MALFORMED
from pearlkit.io.text import decode


@dataclass(frozen=True, eq=False)
class FrameTable:
    """Reads like a `Table`."""

    frame: pd.DataFrame

    def __post_init__(self) -> None:
        if not isinstance(self.frame, pd.DataFrame):
            raise UserError(f"Expected a pandas DataFrame, not {type(self.frame).__name__}.")
        for name, count in Counter(self.header).items():
            if count > 1:
                raise UserError(f"The frame has {count} columns named {name!r}. Rename them.")

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(str(name).strip() for name in self.frame.columns)

    def empty(self) -> pd.DataFrame:
        return pd.DataFrame({name: [] for name in self.header}, dtype=str)

    def batches(self, size: int = 8192) -> Iterator[pd.DataFrame]:
        for start in range(0, len(self.frame), size):
            columns = [_text(cells) for _, cells in self.frame.iloc[start : start + size].items()]
            yield pa.table(columns, names=self.header).to_pandas()


def _text(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return pc.cast(pa.array(cells), pa.string())
    return pa.array([spell(cell) for cell in cells.array], pa.string())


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
            if isinstance(cell, float | np.floating) and cell.is_integer() and abs(cell) < 2**63:
                cell = int(cell)
            cell = str(cell).removesuffix(" 00:00:00")
        return cell.encode(errors="replace").decode().strip()
    except Exception:  # An object may raise anything, and an error would be an unbooked answer.
        return MALFORMED
