"""Fitted templates, and their stored form."""

from pathlib import Path

import numpy as np

from pearl.images.templates import TemplateGenerator
from pearlkit.store.formats import Document
from pearlkit.synthesis.conditional import ConditionalModel
from pearlkit.synthesis.images.domain import ImageDomain

ImageModel = ConditionalModel[ImageDomain]
_FORM = ("templates", "axes", "factors", "layers")


def form_of(generator: TemplateGenerator) -> Document:
    return {"method": "templates"} | {name: getattr(generator, name) for name in _FORM}


def load(path: Path, document: Document, arrays: Document) -> ImageModel:
    domain, shares = ImageDomain.from_json(document["domain"]), tuple(document["class_shares"])
    templates, axes, factors, layers = (document[name] for name in _FORM)
    generator = TemplateGenerator(
        domain.shape, shares, tuple(templates), axes, factors, tuple(layers)
    )
    return ImageModel.from_stored(path, domain, generator, form_of(generator), arrays)


def draw_samples(folder: Path, model: ImageModel, title: str, seed: int) -> None:
    from pearlkit.reports.images import draw_grid  # Slow to import, and `sample` draws nothing.

    shown = np.resize(np.arange(min(len(model.domain.classes), 10)), 100)
    images, labels = model.domain.decode(model.draw(shown, np.random.default_rng(seed)))
    draw_grid(folder / "samples.png", images, labels, title)
