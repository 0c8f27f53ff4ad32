"""What each part of the default image synthesizer adds, by leaving it out.

    python benchmarks/image_ablations.py FOLDER --out runs/ablations

Only FOLDER's training split is read: a sixth is held out for scoring. The noise is keyed, and is as
large beside the other five sixths as ε's is beside the whole. Finished runs in --out are kept.
"""

import argparse
import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
from image_classifiers import accuracy
from images import load
from scipy import optimize

import pearl
from pearlkit.experiments.runs import once, slug
from pearlkit.experiments.scores.fidelity import fidelity, lenet_features
from pearlkit.io.images.image_set import in_memory
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.images.method import ImageMethod
from pearlkit.synthesis.images.private import PrivateImages
from pearlkit.synthesis.images.recipe import ImageRecipe
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.recipes import IMAGES

DELTA, KEPT, SAMPLES = 1e-5, 5 / 6, 20_000


def variants() -> dict[str, ImageRecipe]:
    def changed(**fields: Any) -> ImageRecipe:
        return dataclasses.replace(IMAGES, **fields)

    layers = {
        f"no {name}": changed(layers=tuple(other for other in IMAGES.layers if other != name))
        for name in IMAGES.layers
    }
    layers["only warp and ground"] = changed(layers=("warp", "ground"))  # The others overlap.
    queries = {"no edges": changed(shares=dataclasses.replace(IMAGES.shares, edges=0))}
    whole = {"no fit": changed(steps=0), "one template a class": changed(most_templates=1)}
    return {"default": IMAGES, **layers, **queries, **whole}


def benchmark(
    source: str, epsilon: float, seed: int, steps: int, only: list[str] | None, out: Path
) -> None:
    images, labels = load(source, "train")
    kept, held = np.split(
        np.random.default_rng(0).permutation(len(images)), [int(KEPT * len(images))]
    )
    data = PrivateImages(in_memory(source, images[kept], {"label": labels[kept]}))
    lenet = functools.cache(lambda: lenet_features(images[kept], labels[kept]))
    mu = pearl.gaussian_mu(epsilon, DELTA) / KEPT
    scaled = optimize.brentq(lambda e: pearl.gaussian_mu(e, DELTA) - mu, epsilon, 2 * epsilon)

    def scores(recipe: ImageRecipe, folder: Path) -> dict[str, float]:
        noise = pearl.KeyedNoise(jax.random.key(seed))
        measured = measure(
            ImageMethod(data, recipe), Budget(scaled, DELTA), pearl.MemoryJournal(), noise
        )
        model, _ = measured.fit(folder)
        model.write_sample(folder / "synthetic.npz", SAMPLES, np.random.default_rng(seed))
        made, made_labels = load(str(folder / "synthetic.npz"), "train")
        cnn = accuracy("cnn", made, made_labels, images[held], labels[held], steps)
        return {"cnn": cnn, "fid": fidelity(lenet(), images[held], made)["fid"]}

    for name, recipe in variants().items():
        if name in (only or [name]):
            folder = out / f"{Path(source).name}-{epsilon:g}-{seed}-{steps}" / slug(name)
            result = once(recipe, folder, functools.partial(scores, recipe, folder))
            print(json.dumps({"variant": name, **result}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", metavar="FOLDER")
    parser.add_argument("--epsilon", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=1000, help="of the scoring CNN")
    parser.add_argument("--only", nargs="+", choices=variants(), metavar="VARIANT")
    parser.add_argument("--out", type=Path, required=True)
    benchmark(**vars(parser.parse_args()))
