import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.stats import norm

import pkernel

KEY = jax.random.key(0)
GROUPS = np.arange(64) % 3
AGES = np.linspace(20, 80, 64)
NOISE = np.random.default_rng(0).normal(size=(64, 3))
LEAKY = NOISE + 3 * (GROUPS == 2)[:, None]
START = pkernel.init_adaptive_penalty(2, num_groups=4)


@jax.jit
def penalty(features, groups, ages, state, max_leak):
    def loss(features):
        value, *rest = pkernel.adaptive_penalty(features, (groups, ages), state, max_leak)
        return value, rest

    (value, (state, info)), gradient = jax.value_and_grad(loss, has_aux=True)(features)
    return value, gradient, state, info


def call(features, groups=GROUPS, ages=AGES, state=START, max_leak=0.55):
    """With every argument given, so that all the tests share one compilation."""
    return penalty(features, groups, ages, state, max_leak)


def same(a, b):
    return jax.tree.all(jax.tree.map(np.array_equal, a, b))


def test_the_weights_of_what_leaks_rise_fastest():
    _, _, state, info = call(LEAKY)
    assert info.leak > 0.9
    assert state.weights[0, 2] == pytest.approx(0.3 * np.exp(0.009))
    assert state.weights[0, 3] == START.weights[0, 3]  # No row has that code.
    assert (state.weights[1] < 0.302).all()
    by_age = call(NOISE + 0.2 * AGES[:, None])[2].weights
    assert (by_age[1, :3] > 0.302).all()
    assert (by_age[0] < 0.302).all()


def test_padding_and_the_scale_of_a_column_are_ignored():
    real = np.arange(64) < 50
    groups, ages = np.where(real, GROUPS, -1), np.where(real, AGES, np.nan)
    value, gradient, *_ = call(LEAKY, groups, ages)
    changed = np.where(real[:, None], LEAKY * [1e3, 1e4, 1e2], np.nan)
    assert call(changed, groups, ages)[0] == pytest.approx(float(value), rel=1e-3)
    assert not gradient[50:].any()


@pytest.mark.parametrize("code", [-1, 0])
def test_a_batch_without_a_split_changes_nothing(code):
    state = call(LEAKY)[2]
    value, gradient, after, info = call(LEAKY, np.full(64, code), AGES * np.nan, state)
    assert (value, info.usable, gradient.any(), same(after, state)) == (0, False, False, True)


@pytest.mark.parametrize(
    "bad",
    [
        {"features": LEAKY * np.nan},
        {"groups": GROUPS + 2},
        {"groups": GROUPS - 2},
        {"max_leak": 0.4},
    ],
)
def test_a_traced_mistake_gives_a_nan_that_is_not_usable_and_spares_the_state(bad):
    value, _, state, info = call(**{"features": LEAKY} | bad)
    assert (np.isnan(value), info.usable, same(state, START)) == (True, False, True)


@pytest.mark.parametrize(
    "features", [NOISE * 0, NOISE * [1, 0, 0], NOISE[:, [0, 0, 0]], NOISE[GROUPS]]
)
def test_gradients_are_finite_for_degenerate_features(features):
    _, gradient, _, info = call(features)
    assert info.usable
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GROUPS, None, 0.5), "max_leak is an AUC"),
        ((GROUPS + 30, None), "larger num_groups"),
        ((GROUPS, START), "for 2 attributes, not 1"),
        ((GROUPS.astype(str), None), "must hold numbers"),
    ],
)
def test_concrete_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pkernel.adaptive_penalty(LEAKY, *arguments)


@pytest.mark.slow
@pytest.mark.optimised
def test_a_model_settles_at_the_allowed_leak_and_the_estimate_is_right():
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, 600))

    def draw(key, n):
        groups = jnp.arange(n) % 3
        return jax.random.normal(key, (n, 2)).at[:, 1].add(2 * (groups == 2)), groups

    @jax.jit
    def trained(max_leak):
        def loss(weights, state, key):
            x, groups = draw(key, 128)
            scores = x @ weights
            leak, *rest = pkernel.adaptive_penalty(
                scores[:, None], groups, state, max_leak, rate=0.02
            )
            return 0.1 * jnp.mean((scores - x.sum(1)) ** 2) + leak, rest

        def step(carry, key):
            weights, opt_state, state = carry
            gradient, (state, info) = jax.grad(loss, has_aux=True)(weights, state, key)
            updates, opt_state = optimizer.update(gradient, opt_state)
            return (optax.apply_updates(weights, updates), opt_state, state), info.leak

        start = jnp.ones(2), optimizer.init(jnp.ones(2)), pkernel.init_adaptive_penalty()
        (weights, *_), leaks = jax.lax.scan(step, start, jax.random.split(KEY, 600))
        return weights, leaks[-100:].mean()

    for allowed in (0.6, 0.75):
        weights, estimate = trained(allowed)
        exact = norm.cdf(2 * weights[1] / np.linalg.norm(weights) / np.sqrt(2))
        assert exact == pytest.approx(allowed, abs=0.03)
        assert estimate == pytest.approx(exact, abs=0.03)
