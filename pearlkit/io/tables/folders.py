"""A folder that has a file for each of several tables."""

from pathlib import Path

from pearlkit.errors import UserError

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".feather", ".arrow", ".xlsx")
_STATISTICAL = (".dta", ".sav", ".zsav", ".sas7bdat", ".xpt")


def table_files(folder: Path) -> list[Path]:
    """By their names alone. Pages, JSON documents and a release's generator are none."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file())
    except OSError as error:
        raise UserError(
            f"{folder} could not be opened: {error.strerror}. Check the path and its permissions."
        ) from error
    return [
        path
        for path in paths
        if path.name.lower().removesuffix(".gz").endswith(_SUFFIXES + _STATISTICAL)
        and not path.name.startswith((".", "~$"))  # Excel keeps one beside an open workbook.
    ]
