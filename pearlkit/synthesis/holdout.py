"""Setting people aside. Each has a coin of their own, so the guarantee holds for the rest."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.tables.batches import Batch
from pearlkit.io.tables.raw import RawTable
from pearlkit.table.cells import Cells
from pearlkit.table.people import person_keys

Records = TypeVar("Records", ImageSet, EmbeddingSet)


class Holdout(NamedTuple):
    fraction: float
    secret: str  # Hexadecimal. It makes the same split when a run resumes.

    def of_table(self, table: RawTable, unit: str | None, held: bool) -> RawTable:
        """The rows that are held out, or the others."""

        def batches(size: int) -> Iterator[Batch]:
            rng = np.random.default_rng(int(self.secret, 16))
            for batch in table.batches(size):
                coins = rng.random(len(batch.is_record))
                if unit in batch.columns:
                    cells = Cells.of(batch.columns[unit])
                    keys = cells.spread(person_keys(cells))
                    own = pd.util.hash_array(keys, hash_key=self.secret[:16]) / 2.0**64
                    coins = np.where(keys == "", coins, own)
                yield batch._replace(is_record=batch.is_record & ((coins < self.fraction) == held))

        return dataclasses.replace(table, batches=batches)

    def of_records(self, records: Records, held: bool) -> Records:
        coins = np.random.default_rng(int(self.secret, 16)).random(len(records))
        return records.take(np.flatnonzero((coins < self.fraction) == held))
