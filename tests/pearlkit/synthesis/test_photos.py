import numpy as np
import pytest
from scipy import ndimage

import pearlkit

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_recipes")]


def upright(images):
    """How much more an image changes along its rows than down its columns."""
    across, down = (
        abs(np.diff(images.astype(float), axis=axis)).mean((1, 2, 3)) for axis in (2, 1)
    )
    return np.log(across / down)


def test_classes_that_differ_only_in_their_grain_keep_it_beside_an_absent_one():
    rng, labels, shape = np.random.default_rng(0), np.arange(1200) % 2, (18, 40, 1)
    blurs = (2, 0.7, 1), (0.7, 2, 1)
    x = [ndimage.gaussian_filter(rng.normal(size=shape), blurs[label]) for label in labels]
    real = np.uint8(np.clip(128 + 35 * np.array(x) / np.std(x), 0, 255))
    release = pearlkit.Synthesizer(20, classes=[0, 1, 2]).fit(real, labels)
    made, made_labels = release.sample(200, seed=0)
    assert (made.shape[1:], len(np.unique(made, axis=0))) == (shape, 200)
    assert "activations" in [query["name"] for query in release.privacy["queries"]]
    assert np.mean((upright(made) > np.median(upright(made))) == (made_labels == 0)) > 0.9
    assert (made.mean(), made.std()) == pytest.approx((128, 35), abs=10)
    assert np.mean((made < 5) | (made > 250)) < 0.01


def test_a_class_of_two_kinds_keeps_their_shares_though_one_is_like_another_class(tmp_path):
    rng, rows = np.random.default_rng(0), np.arange(1800)
    labels, is_red = rows % 2, rows % 8 == 0  # A quarter of the first class, and none of the other.
    x = ndimage.gaussian_filter(rng.normal(size=(1800, 16, 16, 1)), (0, 1, 1, 0))
    colours = np.where(is_red[:, None], (170, 110, 70), (70, 110, 170))
    real = np.uint8(np.clip(colours[:, None, None] + 20 * x / x.std(), 0, 255))
    release = pearlkit.Synthesizer(30).fit(real, labels)
    assert {"cluster means", "accuracy"} <= {query["name"] for query in release.privacy["queries"]}
    release.save(tmp_path / "release")
    made, made_labels = pearlkit.Synthesizer.load(tmp_path / "release").sample(800, seed=0)
    assert len(np.unique(made, axis=0)) == 800
    redness = made[..., 0].mean((1, 2)) - made[..., 2].mean((1, 2))
    assert np.mean(abs(redness) < 50) < 0.05
    shares = [np.mean(redness[made_labels == label] > 0) for label in (0, 1)]
    assert shares == pytest.approx([0.25, 0], abs=0.1)


def test_a_black_ground_has_no_haze():
    rng, x = np.random.default_rng(0), np.zeros((3000, 12, 12, 1), np.uint8)
    for image, (down, across) in zip(x, rng.integers(3, 6, (3000, 2)), strict=True):
        image[down : down + 4, across : across + 4] = 230
    made = pearlkit.Synthesizer(3).fit(x).sample(300, seed=0).images
    assert np.mean(made[:, [0, -1]] == 0) > 0.99
    assert made.mean() == pytest.approx(x.mean(), rel=0.2)
