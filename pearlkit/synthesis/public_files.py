"""The files of a release: its generator, its measurements, its guarantee and their pages."""

import hashlib
import secrets
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, Self

import jax

from pearlkit.errors import UserError
from pearlkit.reports.statement import statement_page
from pearlkit.store import formats
from pearlkit.store.formats import Document
from pearlkit.synthesis import recipes
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.embeddings import model as embeddings
from pearlkit.synthesis.embeddings.measured import MeasuredEmbeddings
from pearlkit.synthesis.images import model as images
from pearlkit.synthesis.images.measured import MeasuredImages
from pearlkit.synthesis.linked import model as linked
from pearlkit.synthesis.linked.measured import MeasuredLinked
from pearlkit.synthesis.model import Model, Publishable
from pearlkit.synthesis.photos import model as photos
from pearlkit.synthesis.photos.measured import MeasuredPhotos
from pearlkit.synthesis.published import model as published
from pearlkit.synthesis.tables import model as tables
from pearlkit.synthesis.tables.measured import MeasuredTable

GENERATOR, MEASUREMENTS = "generator.safetensors", "measurements.safetensors"
_PRIVACY = "privacy.json"


class Release(NamedTuple):
    """All that may be published, but for the records that the model draws."""

    model: Model
    measured: Publishable
    privacy: Document

    @classmethod
    def read(cls, release: Path) -> Self:
        folder = public_folder(release)
        privacy = formats.read_json(folder / _PRIVACY, "privacy")
        return cls(load_model(folder), _load_measurements(folder / MEASUREMENTS, privacy), privacy)

    @property
    def rows(self) -> int:
        """The noised number of real records."""
        return max(round(self.measured.rows), 1)

    @property
    def statement(self) -> Document:
        """`privacy`, with what this version of pearlkit publishes under it."""
        found = self.privacy | {"pearlkit": metadata.version("pearlkit")}
        found.pop("files", None)  # They are those of one folder.
        if isinstance(own := self.measured, MeasuredTable | MeasuredLinked):
            formulas = [each.design.formula.text for each in own.analyses]
            found |= {"contents": own.contents, "analyses": formulas}
        return found

    def write(self, folder: Path, rows: int, seed: int) -> None:
        """Its pages describe the `rows` records that `seed` gives, which may be in the folder."""
        self.model.save(folder / GENERATOR)
        formats.write_arrays(folder / MEASUREMENTS, "measurements", *self.measured.stored())
        self.measured.describe(folder, self.model, self.privacy, rows, seed)
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        hashes = {path.relative_to(folder).as_posix(): _sha256(path) for path in paths}
        formats.write_json(folder / _PRIVACY, "privacy", self.statement | {"files": hashes})
        hashes = dict(sorted((hashes | {_PRIVACY: _sha256(folder / _PRIVACY)}).items()))
        statement_page(self.statement | {"files": hashes}).write(folder / "statement.html")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_model(release: Path) -> Model:
    """From a release's folder, or its public/ alone."""
    path = public_folder(release) / GENERATOR
    document, arrays = formats.read_arrays(path, "generator")
    with formats.reading(path, "generator"):
        match document["method"]:
            case "chain" | "mixture":
                return tables.load(path, document, arrays)
            case "histories" | "linked":
                return linked.load(path, document, arrays)
            case "templates":
                return images.load(path, document, arrays)
            case "embeddings":
                return embeddings.load(path, document, arrays)
            case "photos":
                return photos.load(path, document, arrays)
            case "pearl":
                return published.load(path, document, arrays)
    raise UserError(f"{path} holds a generator of an unknown kind. Upgrade pearlkit.")


def _load_measurements(path: Path, privacy: Document) -> Publishable:
    """With today's recipe, which a new fit uses."""
    stored = Stored(*formats.read_arrays(path, "measurements"))
    key, hidden = jax.random.key(secrets.randbits(31)), privacy.get("hidden", ())
    with formats.reading(path, "measurements"):
        match stored.document["method"]:
            case "mixture":
                return MeasuredTable.restored(stored, recipes.TABLES, key, hidden)
            case "histories":
                return MeasuredLinked.restored(stored, recipes.TABLES, key, hidden)
            case "embeddings":
                return MeasuredEmbeddings.restored(stored, recipes.EMBEDDINGS)
            case "photos":
                return MeasuredPhotos.restored(stored, recipes.IMAGES, key)
            case "templates":
                return MeasuredImages.restored(stored, recipes.IMAGES, key)
    raise UserError(f"{path} holds measurements of an unknown kind. Upgrade pearlkit.")


def public_folder(release: Path) -> Path:
    for folder in (release / "public", release):
        if (folder / GENERATOR).exists():
            return folder
    raise UserError(f"{release} holds no generator. Name the folder that `synthesize` wrote.")
