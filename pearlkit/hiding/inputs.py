"""An encoder's inputs as arrays: a table's columns as numbers, or images as they are."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pearlkit.errors import UserError, suggest
from pearlkit.io.text import decode
from pearlkit.schema import Numeric
from pearlkit.schema.numbers import read_numbers
from pearlkit.store.formats import Document
from pearlkit.terminal import note

_MOST_VALUES = 100  # In one column's one-hot code.
_FEWEST_ROWS = 10  # That hold a value which gets a code of its own.
_KNOTS = 16
_DAY = 86_400
_EMBEDDING_COLUMNS = 64  # With more numeric columns than this, each is only standardised.


class Parsed(NamedTuple):
    numbers: np.ndarray  # NaN where a cell is not a number.
    words: pd.Series  # The cells that are not numbers, with "" for a blank; missing elsewhere.


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed cells, with "" for a missing value."""
    if column.dtype == object:
        column = column.map(lambda cell: decode(cell) if isinstance(cell, bytes) else cell)
    return column.astype(str).where(column.notna(), "").str.strip().reset_index(drop=True)


def decimal_mark(column: pd.Series) -> str:
    """How to read 1,234 and 1.234 in this column, going by its other cells."""
    if pd.api.types.is_numeric_dtype(column):
        return "."
    text = as_text(column)
    comma, point = (text.str.fullmatch(rf"-?[\d.,]*\d[{m}](\d\d?|\d{{4,}})").any() for m in ",.")
    european = column.attrs.get("separator") == ";" and text.str.fullmatch(r"-?\d+,\d+").any()
    return "," if (comma or european) and not point else "."


def read_column(column: pd.Series, decimal: str) -> Parsed:
    """Booleans count as 0 and 1, and ISO dates and durations as days, whatever their dtype."""
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds() / _DAY
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(float, na_value=np.nan)
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        return Parsed(numbers, pd.Series("", range(len(column))).where(np.isnan(numbers)))
    text = as_text(column)
    cells = pa.array(text.str.lower().replace({"false": "0", "true": "1"}).tolist(), pa.string())
    numbers = read_numbers(cells, Numeric(str(column.name), -1e300, 1e300, decimal=decimal), ",")
    if (dated := text.str.match(r"\d{4}-\d\d-\d\d").to_numpy(bool)).any():
        dates = pd.to_datetime(text[dated], format="ISO8601", errors="coerce", utc=True)
        numbers[dated] = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds() / _DAY
    return Parsed(numbers, text.where(np.isnan(numbers)))


@dataclasses.dataclass(frozen=True)
class ColumnCode:
    """One-hot codes for common values and, for numbers, a score and a ramp between each two knots.

    No type is decided: `40` in a column of hours is both a quantity and a common value. A value
    that training did not see has no code, and a missing number counts as the median.
    """

    name: str
    decimal: str
    words: list[str]
    numbers: list[float]
    centre: float
    spread: float  # 0 if the column is not a quantity.
    knots: list[float]

    @classmethod
    def learn(cls, column: pd.Series, detailed: bool) -> "ColumnCode":
        decimal = decimal_mark(column)
        cells = read_column(column, decimal)
        known = cells.numbers[~np.isnan(cells.numbers)]
        words, numbers = _common(cells.words), _common(pd.Series(known)) if detailed else []
        if len(known) < max(0.1 * (cells.words != "").sum(), 1):
            return cls(str(column.name), decimal, words, numbers, 0.0, 0.0, [])
        quantiles = np.quantile(np.unique(known), np.linspace(0, 1, 5))  # For sparse tails.
        knots = np.union1d(np.quantile(known, np.linspace(0, 1, _KNOTS)), quantiles).tolist()
        centre = float(np.median(known))
        spread = float(np.diff(np.quantile(known, [0.025, 0.975]))[0] / 4 or np.ptp(known))
        return cls(str(column.name), decimal, words, numbers, centre, spread, knots * detailed)

    @property
    def width(self) -> int:
        return len(self.words) + len(self.numbers) + bool(self.spread) + len(self.knots[1:])

    def encode(self, column: pd.Series) -> np.ndarray:
        cells = read_column(column, self.decimal)
        words = pd.Index(self.words).get_indexer(cells.words) if self.words else cells.numbers
        if self.words and not self.spread and len(words) >= 20 and (words < 0).all():
            _warn_of_strangers(self.name)
        filled = np.nan_to_num(cells.numbers, nan=self.centre)[:, None]
        parts = [
            words[:, None] == np.arange(len(self.words)),
            # In float32, so that a number matches itself whichever type a file stores it in.
            cells.numbers.astype(np.float32)[:, None] == np.array(self.numbers, np.float32),
            ((filled - self.knots[:-1]) / np.diff(self.knots)).clip(0, 1) - 0.5,
        ]
        if self.spread:
            parts.append(((filled - self.centre) / self.spread).clip(-5, 5))
        return np.hstack(parts, dtype=np.float32)


@dataclasses.dataclass(frozen=True)
class TableInputs:
    columns: tuple[ColumnCode, ...]
    unnamed: int  # How many columns an array had, which are known only by their places; or 0.

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> "TableInputs":
        codes = [ColumnCode.learn(column, detailed=False) for _, column in frame.items()]
        if sum(bool(code.spread) for code in codes) <= _EMBEDDING_COLUMNS:
            codes = [ColumnCode.learn(column, detailed=True) for _, column in frame.items()]
        if not any(code.width for code in codes):
            raise UserError(
                "Besides the target and the sensitive columns, no column holds numbers or values "
                "that repeat, so there is nothing to encode. Add columns that predict the target."
            )
        if unused := [code.name for code in codes if not code.width]:
            note(f"Not used, for want of numbers, YYYY-MM-DD dates or common values: {unused}.")
        return cls(tuple(code for code in codes if code.width), frame.attrs.get("unnamed", 0))

    @property
    def names(self) -> list[str]:
        return [code.name for code in self.columns]

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(code.width for code in self.columns),)

    def encode(self, frame: Any) -> np.ndarray:
        if not isinstance(frame, pd.DataFrame):
            raise UserError("This encoder was fitted to a table or to embeddings, not to images.")
        if frame.attrs.get("unnamed", self.unnamed) != self.unnamed > 0:
            raise UserError(f"The encoder was fitted to {self.unnamed} columns. Give just those.")
        if missing := [name for name in self.names if name not in frame]:
            raise UserError(
                f"The data lacks column {missing[0]!r}, which the encoder reads."
                f"{suggest(missing[0], set(frame) - set(self.names))} Add it, blank if unknown."
            )
        return np.hstack([code.encode(frame[code.name]) for code in self.columns])

    def to_json(self) -> Document:
        return {
            "columns": [dataclasses.asdict(code) for code in self.columns],
            "unnamed": self.unnamed,
        }


@dataclasses.dataclass(frozen=True)
class ImageInputs:
    shape: tuple[int, ...]

    def encode(self, images: Any) -> np.ndarray:
        if isinstance(images, pd.DataFrame) or images.shape[1:] != self.shape:
            raise UserError(f"This encoder was fitted to images of shape {self.shape}. Give those.")
        return images

    def to_json(self) -> Document:
        return {"shape": self.shape}


Inputs = TableInputs | ImageInputs


def inputs_from_json(document: Document) -> Inputs:
    if "shape" in document:
        return ImageInputs(tuple(document["shape"]))
    return TableInputs(
        tuple(ColumnCode(**code) for code in document["columns"]), document["unnamed"]
    )


@functools.cache
def _warn_of_strangers(name: str) -> None:
    note(f"Column {name!r} holds no value that training saw. Is it spelled in another way now?")


def _common(values: pd.Series) -> list[Any]:
    counts = values.value_counts().head(_MOST_VALUES)
    return sorted(counts.index[counts >= _FEWEST_ROWS].tolist())
