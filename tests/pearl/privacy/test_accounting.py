import numpy as np
import pytest
from scipy import integrate, special, stats

import pearl
from pearl.privacy.accounting import exponential_epsilon
from pearl.privacy.noise import discrete_scale


@pytest.mark.parametrize(("epsilon", "sigma"), [(0.2, 16.304), (1, 3.7306), (10, 0.49989)])
def test_known_noise_scales(epsilon, sigma):
    assert pearl.gaussian_sigma(np.float32(epsilon), 1e-5) == pytest.approx(sigma, rel=5e-5)
    assert pearl.gaussian_sigma(epsilon, 1e-5, sensitivity=2) == pytest.approx(2 * sigma, rel=5e-5)


@pytest.mark.parametrize("epsilon", [0.001, 0.2, 1, 10, 100])
@pytest.mark.parametrize("delta", [1e-12, 1e-5, 0.3])
def test_calibration_meets_the_definition_and_wastes_nothing(epsilon, delta):
    mu = pearl.gaussian_mu(epsilon, delta)

    def excess(x):  # Of N(μ, 1)'s density over e^ε times N(0, 1)'s.
        return stats.norm.pdf(x, mu) * -np.expm1(epsilon - mu * x + mu**2 / 2)

    start = epsilon / mu + mu / 2
    found = integrate.quad(excess, start, start + 20, epsabs=0, epsrel=1e-12)[0]
    assert delta * (1 - 1e-5) < found <= delta


def test_composition_is_one_gaussian_in_more_dimensions():
    # Two answers shift a standard normal by (0.3, 0.4); δ by summing over a grid of the plane.
    x, y = np.meshgrid(*[np.arange(-8, 8, 0.02)] * 2)
    p, q = (
        np.exp(-((x - a) ** 2 + (y - b) ** 2) / 2) / (2 * np.pi) for a, b in ((0.3, 0.4), (0, 0))
    )
    expected = np.maximum(p - np.e * q, 0).sum() * 0.02**2
    assert pearl.gaussian_delta(pearl.compose([0.3, 0.4]), 1) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sensitivity", [1, 5, 1000])
def test_the_discrete_gaussian_stays_within_delta(sensitivity):
    def delta(scale):
        z = np.arange(-int(15 * scale), int(15 * scale))
        p, q = (special.softmax(-((z - shift) ** 2) / (2 * scale**2)) for shift in (0, sensitivity))
        return np.maximum(p - np.e * q, 0).sum()

    mu = pearl.gaussian_mu(1, 1e-5)
    assert delta(discrete_scale(sensitivity, mu)) <= 1e-5
    if sensitivity == 1:  # The continuous scale would not do.
        assert delta(1 / mu) == pytest.approx(1.035e-5, rel=1e-3)


@pytest.mark.parametrize("mu", [0.01, 0.3, 3.0])
def test_the_exponential_mechanism_costs_what_is_booked(mu):
    # The worst neighbours have two outcomes, whose log-odds differ by ε.
    epsilon, odds = exponential_epsilon(mu), np.linspace(-12, 12, 240_001)
    costs = special.ndtri(special.expit(odds + epsilon)) - special.ndtri(special.expit(odds))
    assert costs.max() == pytest.approx(mu, rel=1e-6)


@pytest.mark.parametrize(
    ("epsilon", "delta", "name"),
    [(e, 1e-5, "epsilon") for e in (0, -1, 1e-8, np.nan, np.inf)]
    + [(1, d, "delta") for d in (0, 1, -0.1, np.nan)],
)
def test_a_bad_budget(epsilon, delta, name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        pearl.gaussian_sigma(epsilon, delta)
