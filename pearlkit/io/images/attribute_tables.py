"""The tables of attributes that come with a folder of images. A column of each names the files."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pearlkit.errors import UserError
from pearlkit.io.images.attributes import shortened
from pearlkit.io.images.files import SUFFIXES
from pearlkit.io.images.folder_layout import TABLE_SUFFIXES, Layout, is_of_other_split, some_of
from pearlkit.io.tables import header
from pearlkit.io.tables.reading import open_table
from pearlkit.io.tables.values import spell
from pearlkit.terminal import note

Text = dict[str, np.ndarray]  # A table's columns.

_CELEBA = ("list_attr", "list_eval", "list_bbox", "list_landmarks_align", "identity_")
_NO_NUMBER = re.compile(r"\W*(n/?a|nan|null|none)?\W*", re.IGNORECASE)
_ROWS_AT_ONCE = 2**15


def tables_beside(source: Path) -> list[Path]:
    """Those next to the folder that are surely its own: CelebA's lists, and any with its name."""
    folder = source.absolute()
    return [
        path
        for path in _tables_in(folder.parent)
        if path.name.partition(".")[0] == folder.name or path.name.startswith(_CELEBA)
    ]


def read_attributes(source: Path, layout: Layout) -> dict[str, np.ndarray]:
    """The columns of all its tables, in the images' order. An image with no row has blanks."""
    found: dict[str, np.ndarray] = {}
    paths = [*_tables_in(source), *_tables_in(layout.folder), *tables_beside(source)]
    for path in dict.fromkeys(each for each in paths if not is_of_other_split(each, layout)):
        try:
            columns = _in_order(path, text_columns(path), source, layout)
        except UserError as error:  # A folder may hold a licence, or a table of something else.
            note(f"{path} is skipped, as it is no table of the images' attributes. {error}")
        else:
            stem = path.name.partition(".")[0]
            found |= {f"{stem}/{name}": as_attribute(cells) for name, cells in columns.items()}
    return shortened(found)


def text_columns(path: Path) -> Text:
    """A table whose first row is its header, or a list in CelebA's form."""
    if path.suffix.lower() == ".txt" and path.is_file():
        lines = path.read_text("utf-8-sig", "replace").splitlines()
        if not any(mark in "".join(lines[:2]) for mark in ",;\t"):
            return _spaced(path, [line.split() for line in lines if line.strip()])
    table = open_table(path, layout=header.Layout(header_row=1))
    batches = list(table.batches(_ROWS_AT_ONCE))
    return {
        name: np.concatenate([_text(each.columns[name])[each.is_record] for each in batches])
        for name in table.header
    }


def as_attribute(cells: np.ndarray) -> np.ndarray:
    """Numbers, with NaN for a missing one, if every cell is that. Otherwise text.

    >>> as_attribute(np.array(["1", "NA", "2.5"])), as_attribute(np.array(["1", "a"]))
    (array([1. , nan, 2.5]), array(['1', 'a'], dtype='<U1'))
    """
    places, distinct = pd.factorize(cells)
    numbers = pd.to_numeric(distinct.astype(object), errors="coerce")
    others = distinct[np.isnan(numbers.astype(float))]
    if len(others) < len(distinct) and all(map(_NO_NUMBER.fullmatch, others)):
        return numbers[places]
    return distinct.astype(str)[places]


def _text(cells: pa.Array) -> np.ndarray:
    coded = cells.dictionary_encode(null_encoding="encode")  # Each distinct cell is spelled once.
    return np.array([*map(spell, coded.dictionary.to_pylist())], object)[np.asarray(coded.indices)]


def _tables_in(folder: Path) -> list[Path]:
    try:
        paths = sorted(p for p in folder.iterdir() if p.name.lower().endswith(TABLE_SUFFIXES))
    except PermissionError:  # A folder's parent need not be readable.
        return []
    return [path for path in paths if path.is_file() and not path.name.startswith(".")]


def _spaced(path: Path, rows: list[list[str]]) -> Text:
    """Perhaps a count, perhaps a header that may leave out the files' column, and then the rows."""
    if rows and len(rows[0]) == 1 and rows[0][0].isdigit():
        rows = rows[1:]
    has_header = bool(rows) and Path(rows[0][0]).suffix.lower() not in SUFFIXES
    names, rows = (rows[0], rows[1:]) if has_header else ([], rows)
    if not rows:
        raise UserError("It has no rows.")
    width = len(rows[0])
    if not names:
        names = [path.stem] if width == 2 else [f"{path.stem}_{i}" for i in range(1, width)]
    names = ["", *names] if len(names) < width else names
    if odd := next((row for row in rows if len(row) != len(names)), None):
        raise UserError(f"The row of {odd[0]!r} has {len(odd)} cells. Give each {len(names)}.")
    return dict(zip(names, np.array(rows, object).T, strict=True))


def _in_order(path: Path, columns: Text, source: Path, layout: Layout) -> Text:
    key, rows = _best_match(columns, layout.folder.relative_to(source), layout.files)
    if absent := [layout.files[i] for i in np.flatnonzero(rows < 0)]:
        note(f"{path} has no row for {some_of(absent)}, whose attributes are blank.")
    return {name: np.append(cells, "")[rows] for name, cells in columns.items() if name != key}


def _best_match(columns: Text, split: Path, files: Sequence[str]) -> tuple[str, np.ndarray]:
    """The column that names the most files, and each file's row or −1."""
    best, repeated = None, None
    for key, cells, names in _spellings(columns, split, files):
        index = pd.Index(cells)
        used = index[index.isin(names)]
        if used.has_duplicates:
            repeated = repeated or used[used.duplicated()][0]
        elif len(used) > (best[0] if best else 0) and len(set(names)) == len(names):
            held = np.flatnonzero(index.isin(names))
            best = len(used), key, np.append(held, -1)[used.get_indexer(pd.Index(names))]
            if len(used) == len(files):
                break
    if best:
        return best[1:]
    if repeated:
        raise UserError(f"It has several rows for {repeated!r}. Give each image one.")
    raise UserError("No column names their files. Add one, with each file's path in the folder.")


def _spellings(
    columns: Text, split: Path, files: Sequence[str]
) -> Iterator[tuple[str, list[str], list[str]]]:
    """A column's name, its cells and the files, in each way that the two may be compared."""
    own = [_composed(file) for file in files]
    bare = [file.rpartition("/")[2] for file in own]
    for key, column in columns.items():
        if any(Path(cell).suffix.lower() in SUFFIXES for cell in column[:100]):
            cells = [_composed(cell) for cell in column]
            if split.parts:
                yield key, cells, [f"{split.as_posix()}/{file}" for file in own]
            yield key, cells, own
            yield key, [cell.rpartition("/")[2] for cell in cells], bare
            return
    # Only the first column may leave out the suffix: a column of ages could match 1.png too.
    for key in list(columns)[:1]:
        yield key, [_composed(cell) for cell in columns[key]], [n.rpartition(".")[0] for n in bare]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/").removeprefix("./"))
