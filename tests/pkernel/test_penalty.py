import equinox as eqx
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import pkernel
from pkernel import attributes

KEY = jax.random.key(0)
FEATURES = jax.random.normal(KEY, (64, 4))


@jax.jit
def penalty(features, groups, state):
    def loss(features):
        value, *rest = pkernel.power_penalty(KEY, features, groups, state, m=64)
        return value, rest

    (value, (state, info)), gradient = jax.value_and_grad(loss, has_aux=True)(features)
    return value, gradient, state, info


def leaky(minority):
    groups = (np.arange(64) < minority).astype(int)
    return FEATURES + 3 * groups[:, None], groups


@pytest.mark.parametrize("minority", [2, 3, 6, 32])
def test_unbalanced_groups_are_pulled_together(minority):
    features, groups = leaky(minority)
    value, gradient, _, info = penalty(features, groups, pkernel.init_penalty())
    assert info.usable
    assert value > penalty(FEATURES, groups, pkernel.init_penalty())[0]
    assert gradient[groups == 1].sum() > 0


@pytest.mark.parametrize("groups", [leaky(0)[1], leaky(1)[1], leaky(64)[1], np.full(64, -1)])
def test_a_batch_without_a_group_changes_nothing(groups):
    state = penalty(*leaky(32), pkernel.init_penalty())[2]
    value, gradient, after, info = penalty(FEATURES, groups, state)
    assert (value, info.power, info.usable) == (0, 0, False)
    assert not gradient.any()
    assert jax.tree.all(jax.tree.map(np.array_equal, after, state))


def test_padding_is_ignored():
    features, groups = leaky(20)
    groups[50:] = -1
    value, gradient, *_ = penalty(features, groups, pkernel.init_penalty())
    assert penalty(features.at[50:].set(jnp.nan), groups, pkernel.init_penalty())[0] == value
    assert not gradient[50:].any()


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_rescaling_the_features_gains_nothing(scale):
    features, groups = leaky(32)
    expected = penalty(features, groups, pkernel.init_penalty())[0]
    found = penalty(scale * features, groups, pkernel.init_penalty())[0]
    assert found == pytest.approx(float(expected), rel=1e-3)


@pytest.mark.parametrize("rows", [np.zeros(64, int), np.arange(64) // 32, np.arange(64) % 32])
def test_gradients_are_finite_at_coincident_points(rows):
    value, gradient, *_ = penalty(FEATURES[rows], leaky(32)[1], pkernel.init_penalty())
    assert np.isfinite(value)
    assert np.isfinite(gradient).all()


def test_bfloat16_features():
    (features, groups), state = leaky(32), pkernel.init_penalty()
    short = features.astype(jnp.bfloat16)
    value, gradient, *_ = jax.eval_shape(penalty, short, groups, state)
    assert (value.dtype, gradient.dtype) == (jnp.float32, jnp.bfloat16)
    value = jax.jit(lambda x: pkernel.power_penalty(KEY, x, groups, state, m=64)[0])(short)
    np.testing.assert_allclose(value, penalty(features, groups, state)[0], 0.02)


def test_a_nan_shows_in_the_loss_and_spares_the_state():
    features, groups = leaky(32)
    value, _, state, info = penalty(features.at[0, 0].set(jnp.nan), groups, pkernel.init_penalty())
    assert np.isnan(value)
    assert not info.usable
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))


def test_a_traced_code_below_padding_is_not_ignored():
    value, _, _, info = penalty(FEATURES, np.arange(64) % 3 - 2, pkernel.init_penalty())
    assert np.isnan(value)
    assert not info.usable


@pytest.mark.parametrize("codes", [(0, 1, 2), (7, 900, 3), (5, 4, 3, 2, 1, 0)])
def test_of_several_groups_the_one_that_differs_is_tested_against_the_rest(codes):
    groups = np.resize(codes, 64)
    odd = (groups == codes[1]).astype(int)
    features = FEATURES + 3 * odd[:, None]
    value, gradient, _, info = penalty(features, groups, pkernel.init_penalty())
    expected, slope, *_ = penalty(features, odd, pkernel.init_penalty())
    assert info.usable
    assert value == pytest.approx(float(expected), rel=1e-5)
    np.testing.assert_allclose(gradient, slope, atol=1e-6)


def test_several_attributes_add_up_and_a_continuous_one_is_cut_where_it_shows():
    features, groups = leaky(20)
    age = np.random.default_rng(0).uniform(20, 80, 64)
    features = features.at[:, 0].add(20 * (age > 60))
    age[:5] = np.nan
    old = np.where(np.isnan(age), -1, age > 60)
    several = {"age": age, "blank": np.full(64, -1), "sex": groups}
    start = pkernel.init_penalty(num_attributes=3)
    value, state, info = jax.jit(pkernel.power_penalty)(KEY, features, several, start, 64)
    assert jax.tree.map(jnp.shape, state) == jax.tree.map(jnp.shape, start)
    sex = penalty(features, groups, pkernel.init_penalty())
    cut = penalty(features, old, pkernel.init_penalty())
    assert value == pytest.approx(float(sex[0] + cut[0]), rel=0.02)
    assert info.mmd2 == pytest.approx(float(cut[3].mmd2), rel=0.05)
    np.testing.assert_allclose(state.weight[:, 0], [0.1, 0, 0.1], rtol=1e-5)


def test_the_forms_of_several_attributes_agree():
    a, b = np.arange(8) % 2, np.arange(8) % 3
    for groups in (np.c_[a, b], (a, b), {"b": b, "a": a}, pd.DataFrame({"a": a, "b": b})):
        np.testing.assert_array_equal(attributes.columns(groups, 8), [a, b])


def draw(key, n):
    """The label is the sign of x₀. The minority group has a shifted x₁, and more positives."""
    groups = jax.random.bernoulli(jax.random.fold_in(key, 0), 0.25, (n,))
    x = jax.random.normal(jax.random.fold_in(key, 1), (n, 3)) + groups[:, None] * jnp.array(
        [0.8, 3, 0]
    )
    return x, x[:, 0] > 0.2, groups


def linen_model():
    model = nn.Sequential(
        [nn.Dense(16, dtype=jnp.bfloat16), nn.tanh, nn.Dense(1, dtype=jnp.bfloat16)]
    )
    return model.init(KEY, jnp.zeros((1, 3))), model.apply


def equinox_model():
    params, static = eqx.partition(eqx.nn.MLP(3, 1, 16, depth=1, key=KEY), eqx.is_array)
    return params, lambda params, x: jax.vmap(eqx.combine(params, static))(x)


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize("model", [linen_model, equinox_model])
def test_it_teaches_a_users_model_to_treat_the_groups_alike(model):
    params, apply = model()
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, 300))

    @jax.jit
    def trained(weight):
        def loss(params, state, key):
            x, labels, groups = draw(key, 128)
            logits = apply(params, x)
            leak, state, _ = pkernel.power_penalty(key, logits, groups, state, m=256)
            fit = optax.sigmoid_binary_cross_entropy(logits[:, 0].astype(float), labels).mean()
            return fit + weight * leak, state

        def step(carry, key):
            params, opt_state, state = carry
            gradient, state = jax.grad(loss, has_aux=True)(params, state, key)
            updates, opt_state = optimizer.update(gradient, opt_state)
            return (optax.apply_updates(params, updates), opt_state, state), None

        start = params, optimizer.init(params), pkernel.init_penalty()
        return jax.lax.scan(step, start, jax.random.split(KEY, 300))[0][0]

    x, labels, groups = draw(jax.random.key(1), 4000)
    plain, fair = (np.asarray(apply(trained(weight), x)[:, 0], float) for weight in (0.0, 1.0))
    assert roc_auc_score(groups, plain) > 0.68
    assert abs(roc_auc_score(groups, fair) - 0.5) < 0.05
    assert roc_auc_score(labels, fair) > 0.93
