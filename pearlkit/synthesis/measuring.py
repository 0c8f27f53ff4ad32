"""What a method is, and the start that all methods share: a curator, and a count of the records."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import jax
import numpy as np

import pearl
from pearl.privacy.noise import Noise
from pearlkit.errors import UserError
from pearlkit.synthesis.budget import THRESHOLD_SHARE, Budget
from pearlkit.synthesis.notes import Notes
from pearlkit.terminal import note

NOISY = "Warning: with so few records for this budget, the result will be mostly noise."
_ROWS = pearl.Marginal("rows", columns=(0,), groups=((0,),))

Measured = TypeVar("Measured", covariant=True)


class PrivateData(Protocol):
    """Private records, as a stream that only a curator reads."""

    @property
    def needs_threshold(self) -> bool:
        """Whether some of δ must be kept to release values that no one has declared."""

    def batches(self) -> Iterator[Any]:
        """Each call starts afresh."""

    def zeros(self, batch: Any) -> np.ndarray:
        """An (n, 1) code for each person of the batch, to count them."""


class Recipe(Protocol):
    @property
    def neighbours(self) -> Literal["add-remove", "replace"]: ...

    @property
    def rows_share(self) -> float: ...


class Start(NamedTuple):
    """What is known before a method asks its own queries."""

    people: pearl.Measurement  # Their count.
    delta: float  # For thresholds.
    query_key: jax.Array  # Neither key has any part in the noise.
    fit_key: jax.Array
    notes: Notes


class Method(Protocol[Measured]):
    """A way to measure some data. What it returns has `fit`, and holds no row."""

    @property
    def data(self) -> PrivateData: ...

    @property
    def recipe(self) -> Recipe: ...

    def measure(self, curator: pearl.Curator, start: Start) -> Measured:
        """Spend all that is left of the budget."""


def measure(
    method: Method[Measured],
    budget: Budget,
    journal: pearl.Journal,
    noise: Noise | None = None,
    work: Path | None = None,
) -> Measured:
    data, recipe = method.data, method.recipe
    threshold_delta = THRESHOLD_SHARE * budget.delta if data.needs_threshold else 0.0
    curator = pearl.Curator(
        data.batches,
        epsilon=budget.epsilon,
        delta=budget.delta,
        threshold_delta=threshold_delta,
        journal=journal,
        neighbours=recipe.neighbours,
        noise=noise,
    )
    count = curator.view(data.zeros).measure(_ROWS, recipe.rows_share)
    _check_size(count, budget)
    # A key made from a noised answer is new in each release, and the same when one is resumed.
    query_key, fit_key = jax.random.split(jax.random.key(zlib.crc32(count.total.tobytes())))
    start = Start(count, threshold_delta, query_key, fit_key, Notes(journal, work))
    return method.measure(curator, start)


def _check_size(count: pearl.Measurement, budget: Budget) -> None:
    """A refusal is an output too, so it is decided on the noised count."""
    rows = count.total.item()
    if not rows >= max(3 * count.sigma, 1):
        raise UserError(
            f"Too few usable records for epsilon = {budget.epsilon:g}: their noised count, "
            f"{rows:.0f} ± {count.sigma:.0f}, cannot be told from zero. Check that they fit any "
            "--schema or --labels, or use more records or a larger --epsilon. Then name a new "
            "output folder. That count's cost adds to the next run's."
        )
    if budget.delta * rows > 1:
        note(f"Warning: delta = {budget.delta:g} is over one in the number of records. Lower it.")
