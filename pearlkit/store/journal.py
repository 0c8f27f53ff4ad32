"""The curator's journal on disk, so that a resumed release draws no answer a second time."""

from collections.abc import Sequence
from pathlib import Path

from pearl import Entry
from pearlkit.errors import UserError
from pearlkit.store.files import PARTIAL
from pearlkit.store.formats import read_arrays, write_arrays


class FileJournal:
    """One file for each entry, in a folder that the caller has claimed."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        for unfinished in folder.glob(f".*{PARTIAL}"):  # A draw that no one was given.
            unfinished.unlink()
        paths = sorted(folder.glob("[0-9]*.safetensors"))
        if paths != [self._path(i) for i in range(len(paths))]:
            raise UserError(f"An entry is missing from {folder}. Restore it: it records spending.")
        self._entries = [_read(path) for path in paths]

    def entries(self) -> Sequence[Entry]:
        return tuple(self._entries)

    def record(self, entry: Entry) -> None:
        document = entry._asdict()
        arrays = {"values": document.pop("values")}
        write_arrays(self._path(len(self._entries)), "journal-entry", document, arrays)
        self._entries.append(entry)

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:06d}.safetensors"


def _read(path: Path) -> Entry:
    document, arrays = read_arrays(path, "journal-entry")
    return Entry(keys=tuple(document.pop("keys")), values=arrays["values"], **document)
