"""The settings of queries that follow from a fit, kept for a run that resumes.

On another machine the fit may round otherwise, and a stored answer would be read as the answer to
another question.
"""

import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pearl
from pearlkit.store.formats import Document, read_json, write_json


class Notes(NamedTuple):
    journal: pearl.Journal
    folder: Path | None  # Without one, nothing is kept.
    prefix: str = ""

    def under(self, prefix: str) -> "Notes":
        return self._replace(prefix=self.prefix + prefix)

    def remember(self, query: str, what: str, make: Callable[[], Document]) -> Document:
        """What `make` gave when that query was first about to be asked."""
        if self.folder is None:
            return make()
        # Named by the answers before it. One that follows from lost answers is a second draw.
        name = self.prefix + query
        before = itertools.takewhile(lambda entry: entry.name != name, self.journal.entries())
        known = b"".join([f"{name}: {what}".encode(), *(each.values.tobytes() for each in before)])
        path = self.folder / f"query-{hashlib.sha256(known).hexdigest()[:16]}.json"
        if not path.exists():
            write_json(path, "config", make())
        return read_json(path, "config")
