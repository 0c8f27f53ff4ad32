"""The PEARL slides' images: Table 1's FID and KID over seeds, and grids of samples at each ε."""

import dataclasses
import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from pearlkit.experiments import reconstruction
from pearlkit.experiments.public_noise import budget_for, epsilon_label, measure_public
from pearlkit.experiments.reconstruction import Pixels, read_all
from pearlkit.experiments.runs import once, slug
from pearlkit.experiments.scores.distances import frechet_distance
from pearlkit.experiments.scores.fidelity import (
    SCORED_IMAGES,
    Features,
    fidelity,
    lenet_features,
    scored_part,
)
from pearlkit.reports.image_study import draw_grids, fidelity_table
from pearlkit.reports.text import text_table
from pearlkit.settings import require, require_positive
from pearlkit.store.formats import Document, read_arrays, write_arrays
from pearlkit.synthesis.images.private import PrivateImages
from pearlkit.synthesis.published.method import PublishedImageMethod
from pearlkit.synthesis.published.recipe import Recipe

Run = reconstruction.Settings
Splits = tuple[PrivateImages, PrivateImages]

_SHOWN = 200  # Images kept from each run: enough to hold a few of every class.


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/pearl_images_study.py explains each field."""

    data: dict
    seeds: tuple[int, ...]
    epsilon: float
    delta: float
    recipe: Recipe
    lenet_steps: int
    merf_lengthscales: dict
    merf_factors: tuple[float, ...]
    grid_epsilons: tuple[float, ...]
    slides: dict
    label: str = "label"
    image_size: int = 0
    held_out: float = 0.2

    def __post_init__(self) -> None:
        require_positive(self, "lenet_steps")
        for name in ("data", "seeds", "merf_factors", "grid_epsilons"):
            require(bool(getattr(self, name)), name, getattr(self, name), "not empty")
        distinct = min(self.seeds) >= 0 and len(set(self.seeds)) == len(self.seeds)
        require(distinct, "seeds", self.seeds, "different, and 0 or more")
        positive = all(0 < factor < math.inf for factor in self.merf_factors)
        require(positive, "merf_factors", self.merf_factors, "positive")
        period = self.recipe.critic_period
        require(period > 0, "recipe.critic_period", period, "positive, as it is the minimax's")
        for name in self.data:
            scale = self.merf_lengthscales.get(name, 0)
            require(0 < scale < math.inf, f"merf_lengthscales.{name}", scale, "positive")
        for epsilon in (self.epsilon, *self.grid_epsilons):
            budget_for(epsilon, self.delta)

    def first_run(self, name: str) -> Run:
        """The first seed's minimax on one of the data sets."""
        shared = ("epsilon", "delta", "recipe", "lenet_steps", "label", "image_size", "held_out")
        return Run(self.data[name], self.seeds[0], **{each: getattr(self, each) for each in shared})


def load(settings: Settings) -> dict[str, Splits]:
    return {
        name: reconstruction.load(settings.first_run(name), flag=f"data.{name}")
        for name in settings.data
    }


def run(settings: Settings, data: dict[str, Splits], workdir: Path) -> tuple[Document, str]:
    tables, tuning, grids, printed = {}, {}, {}, []
    for name, splits in data.items():
        runs = _Runs(settings, name, splits, workdir / slug(name))
        published = settings.merf_lengthscales[name]
        tried = {
            factor * published: runs.scores(_merf(factor * published))["train_fid"]
            for factor in settings.merf_factors
        }
        methods = {
            "DP-MERF": _merf(published),
            "DP-MERF, tuned": _merf(min(tried, key=tried.__getitem__)),
            "Min only": {"critic_period": 0},
            "Minimax": {},
        }
        rows = {"Real": [runs.real_scores()]} | {
            method: [runs.scores(changes, seed) for seed in settings.seeds]
            for method, changes in methods.items()
        }
        tables[name] = {
            row: {metric: [each[metric] for each in scores] for metric in ("fid", "kid")}
            for row, scores in rows.items()
        }
        tuning[name] = {f"{scale:.3g}": {"train_fid": fid} for scale, fid in tried.items()}
        grids[name] = {epsilon_label(each): runs.shown(each) for each in settings.grid_epsilons}
        printed += [
            fidelity_table(name, tables[name], settings.slides.get(name, {})),
            text_table("DP-MERF's lengthscale", tuning[name]),
        ]
    draw_grids(workdir / "grids.png", grids, "PEARL's minimax. Keyed noise or none: no guarantee.")
    heading = (
        f"{epsilon_label(settings.epsilon)}. Keyed noise: no guarantee.\nFID and KID to the test "
        f"images, on a LeNet-5's features. Mean ± standard error over {len(settings.seeds)} seeds. "
        "In brackets, the slides' figure at ε = 1, from their own LeNet."
    )
    return {"tables": tables, "tuning": tuning}, "\n\n".join([heading, *printed])


def _merf(lengthscale: float) -> dict[str, Any]:
    return {"lengthscale": lengthscale, "critic_period": 0}


@dataclasses.dataclass
class _Runs:
    """One data set's runs. Equal settings name one folder, so no run is made twice."""

    settings: Settings
    name: str
    splits: Splits
    folder: Path

    def real_scores(self) -> Document:
        """Training images against test images: what a perfect generator would get."""

        def work() -> Document:
            return fidelity(self._features, self._test.images, self._train.images)

        return once(self._run({}), self.folder / "real", work)

    def scores(self, changes: dict[str, Any], seed: int | None = None) -> Document:
        return self._finished(self._run(changes, seed))

    def shown(self, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
        """Some of the first seed's minimax samples, and their labels."""
        one = dataclasses.replace(self._run({}), epsilon=epsilon)
        self._finished(one)
        _, arrays = read_arrays(self._folder(one) / "samples.safetensors", "results")
        return arrays["images"], arrays["codes"]

    def _run(self, changes: dict[str, Any], seed: int | None = None) -> Run:
        first = self.settings.first_run(self.name)
        recipe = dataclasses.replace(first.recipe, **changes)
        return dataclasses.replace(first, recipe=recipe, seed=first.seed if seed is None else seed)

    def _folder(self, one: Run) -> Path:
        method = "minimax" if one.recipe.critic_period else "min-only"
        fixed = f"-lengthscale-{one.recipe.lengthscale:g}" if one.recipe.lengthscale else ""
        return self.folder / f"{method}{fixed}-epsilon-{one.epsilon:g}-seed-{one.seed}"

    def _finished(self, one: Run) -> Document:
        return once(one, self._folder(one), lambda: self._fit_and_score(one))

    def _fit_and_score(self, one: Run) -> Document:
        folder = self._folder(one)
        measured, privacy = measure_public(
            PublishedImageMethod(self.splits[0], one.recipe), one.epsilon, one.delta, one.seed
        )
        model, _ = measured.fit(folder)
        rows = min(SCORED_IMAGES, len(self._train.images))  # As many as the real row has.
        images, labels = model.in_memory(rows, np.random.default_rng(one.seed))
        codes = np.unique(np.asarray(labels), return_inverse=True)[1]
        kept = {"images": images[:_SHOWN], "codes": codes[:_SHOWN]}
        write_arrays(folder / "samples.safetensors", "results", {}, kept)
        # Bandwidths are chosen by this figure, in which no test image has a part.
        train_fid = frechet_distance(
            *map(self._features, (scored_part(self._train.images), images))
        )
        scores = fidelity(self._features, self._test.images, images)
        return {**scores, "train_fid": train_fid, "privacy": privacy}

    @functools.cached_property
    def _train(self) -> Pixels:
        return read_all(self.splits[0].images)

    @functools.cached_property
    def _test(self) -> Pixels:
        return read_all(self.splits[1].images)

    @functools.cached_property
    def _features(self) -> Features:
        return lenet_features(*self._train, self.settings.lenet_steps)
