"""Setting people aside. Each has a coin of their own, so the guarantee holds for the rest."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pearlkit.io.images import ImageSet
from pearlkit.io.tables import Table


class Holdout(NamedTuple):
    fraction: float
    secret: str  # Hexadecimal. It makes the same split when a run resumes.

    def of_table(self, table: Table, unit: str | None, held: bool) -> Table:
        """The rows that are held out, or the others."""

        def columns(size: int, _: bool) -> Iterator[list[pa.Array]]:
            rng = np.random.default_rng(int(self.secret, 16))
            for arrays in table.arrays(size):
                if unit in table.header:
                    names = arrays[table.header.index(unit)].to_numpy(zero_copy_only=False)
                    coins = pd.util.hash_array(names, hash_key=self.secret[:16]) / 2.0**64
                else:
                    coins = rng.random(len(arrays[0]))
                yield [cells.filter((coins < self.fraction) == held) for cells in arrays]

        headings = tuple(filter(None, table.headings))
        return dataclasses.replace(table, headings=headings, columns=columns)

    def of_images(self, images: ImageSet, held: bool) -> ImageSet:
        coins = np.random.default_rng(int(self.secret, 16)).random(len(images))
        return images.take(np.flatnonzero((coins < self.fraction) == held))
