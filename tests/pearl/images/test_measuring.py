import jax
import numpy as np
import pytest

import pearl
from pearl.images import clusters as kmeans
from pearl.images.features import FeatureMap
from pearl.images.frame import Clusters
from pearl.images.measurements import Shares
from pearl.images.measuring import choose_sizes, measure_centre, measure_images
from pearl.images.spectrum import Spectrum
from pearl.images.start import first_guess
from pearl.privacy.sums import GRID, grid_sum

SHAPE, COUNTS = (6, 8, 1), np.array([4000.0, 1000.0])


@pytest.fixture(scope="module")
def records():
    """A bright row: one of three in the first class, and the last in the second."""
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], COUNTS.astype(int))
    row = np.where(labels, 5, rng.choice(3, len(labels), p=[0.5, 0.3, 0.2]))
    x = 0.8 * (np.arange(6) == row[:, None])[..., None, None] + 0.1 * rng.random((5000, *SHAPE))
    return pearl.Record(x.astype(np.float32), labels)


@pytest.fixture(scope="module")
def measured(records):
    noise, asked = pearl.KeyedNoise(jax.random.key(0)), []
    curator = pearl.Curator(
        pearl.batches_of(records), epsilon=3, delta=1e-6, journal=pearl.MemoryJournal(), noise=noise
    )

    def ask(query, share):
        asked.append(query)
        return curator.measure(query, share)

    sizes = choose_sizes(SHAPE, COUNTS, sigma=1.5, most=8)
    features, shares = FeatureMap(SHAPE, expose=False), Shares().of(0.9)
    centre = measure_centre(ask, features, COUNTS.sum(), shares)
    found = measure_images(np.random.default_rng(0), ask, features, centre, COUNTS, sizes, shares)
    return found, asked, curator.left


def test_it_spends_what_it_is_given(measured):
    assert measured[2] == pytest.approx(0.1)


def test_the_templates_are_the_modes(measured):
    start, used = first_guess(measured[0], COUNTS, factors=4), measured[0].clusters.used
    assert used.sum(1).tolist() == [6, 2]
    spectra = start.means[np.nonzero(used)[0]] + start.codes @ start.decoder
    rows = np.asarray(jax.vmap(Spectrum(SHAPE).image)(spectra)).mean((1, 3))
    shares = np.bincount(rows.argmax(1), np.exp(start.logits))
    # An image between k clusters counts √k times, which only the fit allows for.
    np.testing.assert_allclose(shares, [0.5, 0.3, 0.2, 0, 0, 1], atol=0.12)
    assert np.average(rows.max(1), weights=np.exp(start.logits)) == pytest.approx(0.85, abs=0.15)


def test_every_query_keeps_its_bound_without_the_curator(measured):
    # Otherwise the curator would clip what the generator does not, and the fit would be biased.
    extremes = np.stack([np.zeros(SHAPE), np.ones(SHAPE), np.indices(SHAPE).sum(0) % 2])
    for query in measured[1]:
        vectors, _ = jax.jit(query.evaluate)(pearl.Record(extremes, np.array([0, 1, 0])))
        norms = np.prod([np.linalg.norm(part, axis=1) for part in jax.tree.leaves(vectors)], 0)
        assert norms.max() <= query.bound * (1 + 1e-5), query.name


def test_one_more_image_moves_no_other(records, measured):
    everyone = pearl.Record(records.x[3800:4100], records.label[3800:4100])
    one, others = (
        pearl.Record(*(part[rows] for part in everyone)) for rows in (slice(1), slice(1, None))
    )
    for query in [measured[1][3], *(each.query for each in measured[0].measurements)]:
        change = grid_sum(query, [everyone]) - grid_sum(query, [others])
        np.testing.assert_array_equal(change, grid_sum(query, [one]), query.name)
        assert 0 < np.linalg.norm(change) <= GRID


@pytest.mark.parametrize("counts", [[1.0], [60_000.0, 1.0], [1e8] * 3, [1e6] + [20.0] * 500])
@pytest.mark.parametrize("shape", [(2, 2, 1), (64, 64, 3)])
@pytest.mark.parametrize("sigma", [0.01, 100])
def test_sizes_are_nested_and_bounded(shape, counts, sigma):
    sizes = choose_sizes(shape, np.array(counts), sigma, most=100)
    assert 1 <= sizes.few <= sizes.axes <= sizes.waves <= min(np.prod(shape), 600)
    assert sizes.clusters.min() >= 1
    assert sizes.clusters.sum() <= 100 + len(counts)
    assert sizes.clusters.max() * len(counts) <= max(800, len(counts))


def test_a_starved_cluster_splits_the_largest():
    centres, used = np.array([[[0.0], [5.0], [9.0], [0.0]]]), np.array([[True, True, True, False]])
    sizes = np.array([[100.0, 1.0, 50.0, 1.0]])
    moved = kmeans.rebalanced(np.random.default_rng(0), Clusters(centres, used, 1.0), sizes).centres
    assert 0 < abs(moved[0, 1, 0]) == abs(moved[0, 0, 0]) < 0.5
    assert moved[0, 2:, 0].tolist() == [9, 0]


def test_denoising_keeps_the_signal_and_drops_the_noise():
    spectrum, rng = Spectrum((28, 28, 1)), np.random.default_rng(0)
    signal = 10 * rng.normal(size=(5, spectrum.size)) * (spectrum.frequencies < 6)
    error = spectrum.denoise(signal + rng.normal(size=signal.shape), np.ones(5)) - signal
    assert np.square(error).mean() < 0.15
