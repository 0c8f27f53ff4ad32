"""How many synthetic records may be asked for. Every check comes before the work."""

import math
import shutil
from pathlib import Path
from typing import NamedTuple

from pearlkit.errors import UserError
from pearlkit.store.files import nearest_folder

MOST_ROWS = 1_000_000_000  # A table is streamed to its file.
MOST_IMAGES, MOST_PIXEL_BYTES = 10_000_000, 2**35  # Their labels are all in memory.
MOST_CELLS = 500_000_000  # Of a DataFrame: 4 GB of numbers, and more while it is put together.
_CELL_BYTES = 4  # A guess at a cell of a CSV file, on the low side.
_IN_PARTS = "Ask for fewer. `pearlkit sample` can be run again for more, at no cost in privacy."


class Size(NamedTuple):
    """What one kind of record takes, and how many of them a sample may have."""

    noun: str
    suffix: str  # Of a release's file.
    row_bytes: float  # A guess, for when there is no generator to try out.
    most: int
    most_in_memory: int
    trial: int  # So many records show what one takes in a file.

    @classmethod
    def of_table(cls, columns: int) -> "Size":
        return cls("rows", ".csv", _CELL_BYTES * columns, MOST_ROWS, MOST_CELLS // columns, 10_000)

    @classmethod
    def of_images(cls, shape: tuple[int, ...]) -> "Size":
        values = math.prod(shape)  # Synthetic pixels hardly compress.
        most = min(MOST_IMAGES, MOST_PIXEL_BYTES // values)
        return cls("images of this size", ".npz", values, most, min(most, 2**32 // values), 500)

    @classmethod
    def of_embeddings(cls, width: int) -> "Size":
        return cls.of_images((width, 4))._replace(noun="embeddings of this width")

    def check_limit(self, rows: int) -> None:
        if rows > self.most:
            limit = f"{self.most:,} {self.noun}"
            raise UserError(f"--rows is {rows:,}, and the limit is {limit}. {_IN_PARTS}")

    def check_memory(self, rows: int) -> None:
        if rows > self.most_in_memory:
            raise UserError(
                f"rows is {rows:,}, and the limit is {self.most_in_memory:,}, since the sample is "
                "held in memory. Ask for fewer, or `save` and then use `pearlkit sample`."
            )


def check_room(rows: int, row_bytes: float, out: Path) -> None:
    free = shutil.disk_usage(nearest_folder(out)).free
    if rows * row_bytes > free:
        raise UserError(
            f"--rows {rows:,} would take about {rows * row_bytes / 2**20:,.0f} MiB, and the disk "
            f"of {out} has {free >> 20:,} MiB free, which holds about {int(free / row_bytes):,}. "
            "Ask for fewer, or name a place on another disk."
        )
