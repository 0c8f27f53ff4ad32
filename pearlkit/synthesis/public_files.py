"""The files of a release that hold its generator, its measurements and its guarantee."""

import secrets
from pathlib import Path
from typing import Any, NamedTuple

import jax

from pearlkit.errors import UserError
from pearlkit.store import formats
from pearlkit.store.formats import Document
from pearlkit.synthesis.domains import TableDomain, domain_from_json
from pearlkit.synthesis.measured import Measured, restored, stored_form
from pearlkit.synthesis.model import Model
from pearlkit.synthesis.table_model import ENCODER_FOLDER, TableModel

_GENERATOR, _MEASUREMENTS = "generator.safetensors", "measurements.safetensors"
_PRIVACY = "privacy.json"


class PublicFiles(NamedTuple):
    model: Model | TableModel
    measurements: tuple[Document, dict[str, Any]]  # As they are stored.
    privacy: Document

    @classmethod
    def of(cls, model: Model | TableModel, measured: Measured, privacy: Document) -> "PublicFiles":
        return cls(model, stored_form(measured), privacy)

    @classmethod
    def read(cls, release: Path) -> "PublicFiles":
        folder = public_folder(release)
        measurements = formats.read_arrays(folder / _MEASUREMENTS, "measurements")
        return cls(
            load_model(folder), measurements, formats.read_json(folder / _PRIVACY, "privacy")
        )

    @property
    def rows(self) -> int:
        """The noised number of real records."""
        return max(round(self.measurements[0]["rows"]), 1)

    def measured(self) -> Measured:
        with formats.reading(Path(_MEASUREMENTS), "measurements"):
            return restored(*self.measurements, jax.random.key(secrets.randbits(31)))

    def write(self, folder: Path) -> None:
        self.model.save(folder / _GENERATOR)
        formats.write_arrays(folder / _MEASUREMENTS, "measurements", *self.measurements)
        formats.write_json(folder / _PRIVACY, "privacy", self.privacy)


def load_model(release: Path) -> Model | TableModel:
    """From a release's folder, or its public/ alone."""
    path = public_folder(release) / _GENERATOR
    document, arrays = formats.read_arrays(path, "generator")
    with formats.reading(path, "generator"):
        domain = domain_from_json(document["domain"])
        if document["method"] != "mixture" or not isinstance(domain, TableDomain):
            return Model.from_stored(path, domain, document, arrays)
        model = TableModel.from_stored(path, domain, arrays)
    if not document.get("hides"):
        return model
    from pearlkit.synthesis.fairness import hidden_by  # Slow to import.

    return hidden_by(model, path.with_name(ENCODER_FOLDER))


def public_folder(release: Path) -> Path:
    for folder in (release / "public", release):
        if (folder / _GENERATOR).exists():
            return folder
    raise UserError(f"{release} holds no generator. Name the folder that `synthesize` wrote.")
