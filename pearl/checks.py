"""Checks on values, wherever no transform hides them."""

import jax
import numpy as np
from jax.typing import ArrayLike


def finite(name: str, x: ArrayLike) -> None:
    if not isinstance(x, jax.core.Tracer) and not np.isfinite(np.asarray(x)).all():
        raise ValueError(f"{name} holds a NaN or an infinity. Drop or fill those entries.")


def positive(name: str, x: ArrayLike) -> None:
    if not isinstance(x, jax.core.Tracer) and not np.all(np.isfinite(x) & (np.asarray(x) > 0)):
        raise ValueError(f"{name} must be positive and finite, not {x}.")
