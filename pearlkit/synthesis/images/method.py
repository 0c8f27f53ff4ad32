"""Spending a budget on images."""

import dataclasses

import jax
import numpy as np

import pearl
from pearl.images.features import FeatureMap
from pearl.images.measuring import choose_sizes, measure_centre, measure_ground, measure_images
from pearl.photos.measuring import are_photographs
from pearlkit.synthesis.images.measured import MeasuredImages
from pearlkit.synthesis.images.private import PrivateImages
from pearlkit.synthesis.images.recipe import ImageRecipe
from pearlkit.synthesis.measuring import NOISY, Start
from pearlkit.synthesis.photos.measured import MeasuredPhotos
from pearlkit.synthesis.photos.method import measure_photographs
from pearlkit.terminal import note

_TEMPLATE_PIXELS = 2**21  # Over all templates, which keeps large images quick to fit.
_GROUND_SHARE, _BLACK_GROUND = 0.002, 0.25


@dataclasses.dataclass(frozen=True)
class ImageMethod:
    data: PrivateImages
    recipe: ImageRecipe
    origin: str = ""  # Public words on where the images are from, for the picture of samples.

    def measure(self, curator: pearl.Curator, start: Start) -> MeasuredImages | MeasuredPhotos:
        recipe, sigma = self.recipe, curator.sigma(1.0)
        curator, domain, counts, rows = self.data.classes(
            curator, start.people.total.item(), recipe.classes_share, start.delta
        )
        if rows / len(counts) < 100 * sigma:
            note(NOISY)
        rng = np.random.default_rng(jax.random.key_data(start.query_key).tolist())
        black, flat = 0.0, 1.0
        if not curator.has_passed("ground"):
            black, flat = measure_ground(curator.measure, rows, _GROUND_SHARE)
        feature_map = FeatureMap(domain.shape, "exposure" in recipe.layers_for(domain.shape[2]))
        shares = recipe.shares.of(curator.left)
        centre = measure_centre(curator.measure, feature_map, counts.sum(), shares)
        if are_photographs(domain.shape, centre, flat):
            if feature_map.expose:  # A photograph keeps its own brightness.
                feature_map, plain = FeatureMap(domain.shape, False), curator.part("plain ", 1)
                centre = measure_centre(plain.measure, feature_map, counts.sum(), shares)
            found = measure_photographs(rng, curator, feature_map, centre, counts)
            return MeasuredPhotos(domain, rows, counts, found, recipe, start.fit_key, self.origin)
        most = min(recipe.most_templates, _TEMPLATE_PIXELS // domain.width)
        sizes = choose_sizes(domain.shape, counts, sigma, most)
        answers = measure_images(rng, curator.measure, feature_map, centre, counts, sizes, shares)
        known = domain, rows, counts, answers, recipe, start.fit_key, self.origin
        return MeasuredImages(*known, is_on_black=bool(black > _BLACK_GROUND))
