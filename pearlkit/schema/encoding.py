"""Rows of text to vectors in the unit cube, and back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from pearlkit.schema.columns import Categorical, Column, Numeric
from pearlkit.schema.numbers import format_numbers
from pearlkit.schema.rows import Rows
from pearlkit.schema.schema import Schema


@dataclass(frozen=True)
class Encoding:
    """The layout of a schema's rows as vectors. A categorical target is the label, not in x.

    First come the numbers, scaled to [0, 1] by their bounds, and 0 where blank. Then comes a
    one-hot block for each categorical column (its values, then blank if it is nullable) and each
    nullable number (blank, present). Both parts follow the schema's order.

    >>> encoding = Encoding(Schema((Categorical("sex", ("F", "M")), Numeric("age", 0, 80))))
    >>> encoding.vectors([np.array([1]), np.array([20.0])])[0].tolist()
    [[0.25, 0.0, 1.0]]
    """

    schema: Schema

    @property
    def num_numeric(self) -> int:
        return len(self._numeric)

    @property
    def category_sizes(self) -> tuple[int, ...]:
        return tuple(block.stop - block.start for _, block in self._blocks)

    @property
    def width(self) -> int:
        return self.num_numeric + sum(self.category_sizes)

    @property
    def num_classes(self) -> int:
        return len(self.schema.label.levels) if self.schema.label else 1

    def vectors(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The (n, width) vectors and the (n,) labels."""
        values, label = dict(zip(self.schema.names, rows, strict=True)), self.schema.label
        x = self._vectors(values, len(rows[0]))
        return x, values[label.name] if label else np.zeros(len(x), np.int32)

    def decode(self, x: ArrayLike, labels: ArrayLike) -> pd.DataFrame:
        """The nearest valid rows to `x`, (n, width), with `labels`, (n,), as `str` cells."""
        x, labels = np.asarray(x), np.asarray(labels)
        self._check(x, labels)
        cells = {}
        for index, numeric in enumerate(self._numeric):
            share = x[:, index].astype(np.float64).clip(0, 1)
            numbers = numeric.min + share * float(numeric.max - numeric.min)
            cells[numeric.name] = format_numbers(numbers, numeric)
        for column, block in self._blocks:
            codes = x[:, block].argmax(axis=1)
            if isinstance(column, Categorical):
                cells[column.name] = pa.array(column.levels).take(codes)
            else:
                cells[column.name] = pc.if_else(codes == 0, "", cells[column.name])
        if label := self.schema.label:
            cells[label.name] = pa.array(label.levels).take(labels.astype(np.int64))
        return pa.table({name: cells[name] for name in self.schema.names}).to_pandas()

    @property
    def _numeric(self) -> list[Numeric]:
        return [column for column in self.schema.columns if isinstance(column, Numeric)]

    @property
    def _blocks(self) -> list[tuple[Column, slice]]:
        """The columns that have a one-hot block, and where in x it lies."""
        blocks, start, label = [], self.num_numeric, self.schema.label
        for column in self.schema.columns:
            size = 2 * (isinstance(column, Numeric) and column.nullable)
            size = len(column.levels) if isinstance(column, Categorical) else size
            if size and column is not label:
                blocks.append((column, slice(start, start + size)))
                start += size
        return blocks

    def _vectors(self, values: dict[str, np.ndarray], n: int) -> np.ndarray:
        x = np.zeros((n, self.width), np.float32)
        for index, numeric in enumerate(self._numeric):
            span = float(numeric.max - numeric.min) or 1.0
            x[:, index] = np.nan_to_num((values[numeric.name] - numeric.min) / span).clip(0, 1)
        for column, block in self._blocks:
            own = values[column.name]
            codes = own if isinstance(column, Categorical) else ~np.isnan(own)
            x[np.arange(n), block.start + codes] = 1
        return x

    def _check(self, x: np.ndarray, labels: np.ndarray) -> None:
        if labels.ndim != 1 or x.shape != (len(labels), self.width):
            raise ValueError(
                f"Expected shapes (n, {self.width}) and (n,), not {x.shape} and {labels.shape}."
            )
        if not np.isfinite(x).all():
            raise ValueError("x holds NaN or infinity, which no row stands for.")
        if not ((labels >= 0) & (labels < self.num_classes)).all():
            raise ValueError(f"Labels must lie between 0 and {self.num_classes - 1}.")
