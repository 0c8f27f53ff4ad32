"""A fitted generator of photographs, and its stored form."""

from pathlib import Path

import numpy as np

from pearl.photos.generator import PhotoGenerator
from pearlkit.store.formats import Document
from pearlkit.synthesis.images.domain import ImageDomain
from pearlkit.synthesis.images.model import ImageModel


def form_of(generator: PhotoGenerator) -> Document:
    return {"method": "photos", "steps": generator.steps, "is_sorted": generator.is_sorted}


def load(path: Path, document: Document, arrays: Document) -> ImageModel:
    domain, shares = ImageDomain.from_json(document["domain"]), tuple(document["class_shares"])
    # Format 3 has no clusters.
    arrays = {"members": np.eye(len(shares), dtype=np.float32)} | arrays
    form = arrays["members"].shape[1], document["steps"], document["is_sorted"]
    generator = PhotoGenerator(domain.shape, shares, *form)
    return ImageModel.from_stored(path, domain, generator, form_of(generator), arrays)
