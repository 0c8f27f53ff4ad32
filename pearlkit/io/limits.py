"""How large a table may be. Each limit is far above an ordinary file, and far below a bomb."""

from pathlib import Path

from pearlkit.errors import UserError

MOST_COLUMNS = 5000
LONGEST_RECORD = 2**24  # Characters.
_MOST_BYTES = 2**35  # Unpacked.
_SMALL = 2**27  # Up to this many bytes, a file may be packed as tightly as it likes.
_MOST_PACKING = 300


def check_columns(where: object, count: int) -> None:
    if count > MOST_COLUMNS:
        raise UserError(
            f"{where} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Check its "
            "separator and line ends, or keep fewer columns."
        )


def check_unpacked(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > min(_MOST_BYTES, max(_SMALL, _MOST_PACKING * packed)):
        raise UserError(
            f"{path} unpacks to over {unpacked >> 20:,} MiB. The limit is {_MOST_BYTES >> 30} GiB, "
            f"and {_MOST_PACKING} times the packed size. If it is a real table, unpack or split it."
        )


def too_long(where: str) -> UserError:
    return UserError(
        f"{where} has a cell or a row of over {LONGEST_RECORD >> 20} MiB, which is the limit. "
        "Look there for a quote that is never closed, or for a cell that holds a whole file."
    )
