"""Trying a config's own Flax modules on shapes alone, before any work starts."""

from collections.abc import Callable
from typing import Any

import flax.errors
import flax.linen as nn
import jax
import numpy as np

from pearlkit.errors import UserError
from pearlkit.synthesis.published.domains import Vectors
from pearlkit.synthesis.published.recipe import Recipe


def trial(
    make: Callable[[], nn.Module], inputs: tuple[Any, ...], rows: int, what: str, cure: str
) -> None:
    """The module must give `rows` outputs, both in training and after it."""

    def outputs() -> tuple[Any, Any]:
        module = make()
        variables = module.init(jax.random.key(0), *inputs, True)
        trained, _ = module.apply(variables, *inputs, True, mutable="batch_stats")
        return trained, module.apply(variables, *inputs, False)

    try:
        shapes = [output.shape for output in jax.eval_shape(outputs)]
    except flax.errors.InvalidRngError as error:
        raise UserError(
            f"The config's {what} asks Flax for a random key, as dropout does, and gets none. "
            "Take that layer out."
        ) from error
    except Exception as error:  # It is the user's own Python, and may raise anything.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UserError(
            f"The config's {what} fails ({type(error).__name__}: {cause}). {cure}"
        ) from error
    if odd := [shape for shape in shapes if shape[0] != rows]:
        raise UserError(f"The config's {what} gives shape {odd[0]} for {rows} rows. {cure}")


def check_generator(recipe: Recipe, domain: Vectors) -> None:
    if recipe.generator is None:
        return
    cure = (
        "It must be made as pearl.ImageNetwork or pearl.TableNetwork is, and its "
        f"`__call__(self, key, labels, train)` must give {domain.width:,} values for each label."
    )
    inputs = jax.random.key(0), np.zeros(7, np.int32)
    trial(lambda: domain.network(recipe.noise, recipe.generator), inputs, 7, "generator", cure)
