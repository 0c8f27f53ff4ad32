"""Liew, Takahashi and Ueno (2022): PEARL on public images or a public table.

It runs the parts that `pearlkit synthesize` runs, but with keyed noise, so it has no guarantee.
"""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

import pearl
from pearlkit.errors import UserError
from pearlkit.evaluation.utility import binned, classifier_scores, mean_tvd
from pearlkit.io.images import ImageSet
from pearlkit.io.sources import open_images
from pearlkit.reports.curves import draw_losses
from pearlkit.reports.images import draw_grid
from pearlkit.reports.tables import draw_marginals
from pearlkit.reports.text import text_table
from pearlkit.settings import require
from pearlkit.store.formats import Document
from pearlkit.synthesis.domains import ImageDomain
from pearlkit.synthesis.fitting import fit
from pearlkit.synthesis.measuring import Budget, measure
from pearlkit.synthesis.private import PrivateData, PrivateImages, PrivateTable, open_private
from pearlkit.synthesis.recipes import Recipe
from pearlkit.synthesis.statement import statement

_CLASSIFIER_IMAGES = 10_000

Table = dict[str, dict[str, float]]


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/mnist.py and configs/adult.py explain each field."""

    data: str
    seed: int
    epsilon: float
    delta: float
    recipe: Recipe
    schema: str = ""
    train_file: str = ""
    test_file: str = ""

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        Budget(self.epsilon, self.delta)


class Data(NamedTuple):
    train: PrivateData
    test: PrivateData


def load(settings: Settings) -> Data:
    folder = Path(settings.data)
    if not (folder.exists() or settings.data.startswith("tfds:")):
        raise UserError(
            f"There is no data at {settings.data}. The top of the config says what it needs and "
            "where that is published. Then pass --config.data=FOLDER."
        )
    if settings.schema:
        files = (settings.train_file, settings.test_file)
        return Data(*(open_private(str(folder / f), folder / settings.schema) for f in files))
    train, test = (PrivateImages(open_images(settings.data, split)) for split in ("train", "test"))
    require(train.labelled and test.labelled, "data", settings.data, "images with labels")
    return Data(train, test)


def run(settings: Settings, data: Data, workdir: Path) -> tuple[Document, str]:
    budget, journal = Budget(settings.epsilon, settings.delta), pearl.MemoryJournal()
    noise = pearl.KeyedNoise(jax.random.key(settings.seed))
    measured = measure(data.train, settings.recipe, budget, journal, noise)
    model, log = fit(measured, settings.recipe, workdir)

    rows, domain = round(measured.rows), model.domain
    model.write_sample(
        workdir / f"synthetic{domain.suffix}", rows, np.random.default_rng(settings.seed)
    )
    synthetic = model.sample(rows, np.random.default_rng(settings.seed))
    method = "minimax" if settings.recipe.critic_period else "min only"
    title = f"PEARL, {method}, ε = {budget.epsilon:g}. Keyed noise: no guarantee."
    draw_losses(workdir / "loss.png", log, title)
    match data, domain:
        case (PrivateImages(train), PrivateImages(test)), ImageDomain():
            table = _score_images(train, test, domain, synthetic, workdir, title)
        case (PrivateTable() as train_rows, PrivateTable() as test_rows), _:
            table = _score_table(train_rows, test_rows, synthetic, workdir, title)
    privacy = statement(budget, settings.recipe.neighbours, domain, journal.entries())
    results = {"method": method, "privacy": privacy, "table": table}
    legend = "Logistic regression, fitted to each kind of data and scored on the real test set."
    return results, f"{title}\n{legend}\n\n{text_table('Data', table)}"


def _score_images(
    train: ImageSet,
    test: ImageSet,
    domain: ImageDomain,
    synthetic: Iterable[pearl.Record],
    workdir: Path,
    title: str,
) -> Table:
    def records(images: np.ndarray, labels: np.ndarray | None) -> pearl.Record:
        first = slice(_CLASSIFIER_IMAGES)
        return pearl.Record(images[first] / np.float32(255), np.array(labels, str)[first])

    def real(images: ImageSet) -> pearl.Record:
        rows = np.linspace(0, len(images) - 1, min(len(images), _CLASSIFIER_IMAGES)).astype(int)
        return records(images.read(rows), images.attributes["label"][rows])

    made = domain.decode(synthetic)
    draw_grid(workdir / "samples.png", *made, title)
    return {
        "real": classifier_scores(real(train), real(test)),
        "synthetic": classifier_scores(records(*made), real(test)),
    }


def _score_table(
    train: PrivateTable,
    test: PrivateTable,
    synthetic: Iterable[pearl.Record],
    workdir: Path,
    title: str,
) -> Table:
    real, held_out, made = map(_joined, (train.batches(), test.batches(), synthetic))
    real_codes, held_out_codes, made_codes = (
        binned(each.encoding, records)
        for each, records in ((train, real), (test, held_out), (train, made))
    )
    draw_marginals(workdir / "marginals.png", real_codes, made_codes, title)
    return {
        name: classifier_scores(records, held_out)
        | {f"tvd{order}": mean_tvd(real_codes, codes, order) for order in (1, 2)}
        for name, records, codes in (
            ("real", real, held_out_codes),
            ("synthetic", made, made_codes),
        )
    }


def _joined(batches: Iterable[pearl.Record]) -> pearl.Record:
    return pearl.Record(*map(np.concatenate, zip(*batches, strict=True)))
