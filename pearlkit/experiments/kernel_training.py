"""Training one deep kernel on pairs of groups, and scoring it."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from pearlkit.experiments import ablations
from pearlkit.experiments.featurizers import Network, network_of
from pearlkit.experiments.kernel_settings import ROLES, Data, Settings
from pearlkit.experiments.scores.kernels import power, svm_accuracy
from pearlkit.training import Log, train
from pkernel import hiding

_VALIDATION_TRIALS = 200
_CHUNK = 256


def train_kernel(
    settings: Settings,
    data: Data,
    workdir: Path,
    validate: Callable[[hiding.State], Mapping[str, float]] = lambda state: {},
) -> tuple[hiding.State, Log]:
    init_key, key = jax.random.split(jax.random.key(settings.seed))
    pools = [pool for groups in data.splits["train"] for pool in groups]
    form = (_network(settings, pools[0]), settings.objective, settings.sensitive_weight)
    rates = np.asarray(
        optax.cosine_decay_schedule(settings.learning_rate, settings.steps)(
            np.arange(settings.steps)
        )
    )
    progress = np.minimum(2 * np.arange(settings.steps) / settings.steps, 1)
    sizes = (settings.first_m or settings.m) ** (1 - progress) * settings.m**progress

    def draw(i: int) -> np.ndarray:
        choose = functools.partial(np.random.default_rng([settings.seed, i]).choice, replace=False)
        return np.concatenate([choose(pool, settings.batch_size) for pool in pools])

    def step(i: int, state: hiding.State) -> tuple[hiding.State, hiding.Info]:
        return _step(form, key, i, state, draw(i), rates[i], sizes[i], settings.decay)

    return train(step, _init(form, init_key, draw(0)), settings.steps, workdir, validate)


def validation_power(settings: Settings, data: Data, state: hiding.State) -> dict[str, float]:
    row: dict[str, float] = {}
    for role, groups in zip(ROLES, data.splits["validation"], strict=True):
        x, y = (embed(settings, state, inputs) for inputs in groups)
        found = power(jax.random.key(settings.seed), x, y, settings.test_size, _VALIDATION_TRIALS)
        row |= {f"validation_{role}_{kind}": value for kind, value in found._asdict().items()}
    return row


def table_row(settings: Settings, x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """The paper's three columns, for two groups' features in units of the lengthscale."""
    found = power(jax.random.key(settings.seed), x, y, settings.test_size, settings.trials)
    return {
        "Power est.": found.estimated,
        "Emp. power": found.empirical,
        "SVM acc.": svm_accuracy(x, y),
    }


def embed(settings: Settings, state: hiding.State, inputs: np.ndarray) -> np.ndarray:
    """The features of one of the data's groups, in units of the kernel's lengthscale."""
    network = _network(settings, inputs)
    chunks = np.split(inputs, range(_CHUNK, len(inputs), _CHUNK))
    return np.concatenate([_embed(network, state, chunk) for chunk in chunks])


def _network(settings: Settings, inputs: np.ndarray) -> Network:
    return network_of(settings.featurizer, settings.widths, settings.features, inputs.ndim)


def _scaled(inputs: jax.Array) -> jax.Array:
    return inputs / 255 if inputs.dtype == np.uint8 else inputs


# Only the form is static, so runs that differ in seed, rate, m or decay share one compilation.
_Form = tuple[Network, ablations.Name, float]


def _parts(form: _Form, rate: Any) -> dict[str, Any]:
    objective, _ = ablations.objective_of(*form[1:])
    return {"kernel": form[0].kernel, "optimizer": optax.adam(rate), "objective": objective}


@functools.partial(jax.jit, static_argnums=0)
def _init(form: _Form, key: jax.Array, inputs: jax.Array) -> hiding.State:
    return hiding.init(key, _scaled(inputs), **_parts(form, 0.0))


@functools.partial(jax.jit, static_argnums=0)
def _step(
    form: _Form,
    key: jax.Array,
    i: int,
    state: hiding.State,
    inputs: jax.Array,
    rate: float,
    m: float,
    decay: float,
) -> tuple[hiding.State, hiding.Info]:
    # The four groups share one batch, since batch norm would erase what differs between batches.
    codes = np.repeat([[0, 1, -1, -1], [-1, -1, 0, 1]], len(inputs) // 4, axis=1)
    _, terms = ablations.objective_of(*form[1:])
    batch, key = hiding.Batch(_scaled(inputs), *codes), jax.random.fold_in(key, i)
    parts = _parts(form, rate)
    return hiding.step(key, state, batch, **parts, m=m, decay=decay, estimate_terms=terms)


@functools.partial(jax.jit, static_argnums=0)
def _embed(network: Network, state: hiding.State, inputs: jax.Array) -> jax.Array:
    return hiding.embed(state, _scaled(inputs), kernel=network.kernel)
