"""Recipes: which queries to ask, at what cost, and which generator to fit to the answers."""

import dataclasses
import math
from typing import Literal

from pearl.images.layers import LAYERS
from pearl.images.survey import Shares
from pearl.tables.survey import Plan
from pearlkit.settings import require, require_positive


@dataclasses.dataclass(frozen=True)
class Recipe:
    """PEARL's settings. A share is a part of the budget μ²; the embedding gets what is left."""

    frequencies: int
    steps: int
    batch_size: int
    noise: int  # The width of the generator's random input.
    learning_rate: float = 0.01
    schedule: Literal["constant", "cosine"] = "cosine"
    bandwidth_factor: float = 1.0  # The lengthscale, over the private distance between records.
    lengthscale: float = 0.0  # If positive, it is used and no distance is measured, as in DP-MERF.
    critic_period: int = 0  # Generator steps for each of the critic's. 0 is "min only".
    critic_learning_rate: float = 0.01
    neighbours: Literal["add-remove", "replace"] = "add-remove"
    rows_share: float = 0.02
    classes_share: float = 0.05
    bandwidth_share: float = 0.02

    def __post_init__(self) -> None:
        require_positive(self, "frequencies", "steps", "noise", "bandwidth_factor")
        require_positive(self, "learning_rate", "critic_learning_rate")
        require_positive(self, "rows_share", "classes_share", "bandwidth_share")
        require(self.batch_size >= 2, "batch_size", self.batch_size, "at least 2")
        require(self.critic_period >= 0, "critic_period", self.critic_period, "0 or more")
        require(0 <= self.lengthscale < math.inf, "lengthscale", self.lengthscale, "0 or more")
        spent = self.rows_share + self.classes_share + self.bandwidth_share
        require(spent < 1, "The sum of the shares", spent, "under 1")


@dataclasses.dataclass(frozen=True)
class ImageRecipe:
    """The survey and the template generator of `pearl.images`. Their sizes follow the budget."""

    steps: int = 500
    learning_rate: float = 0.03
    most_templates: int = 300
    factors: int = 24  # The width of the random input that varies a template's look.
    layers: tuple[str, ...] = tuple(LAYERS)
    neighbours: Literal["add-remove", "replace"] = "add-remove"
    rows_share: float = 0.005
    classes_share: float = 0.025
    shares: Shares = dataclasses.field(default_factory=Shares)  # Of what those two leave.

    def layers_for(self, channels: int) -> tuple[str, ...]:
        """Exposure is for grey images. In colour it washes out some samples and blackens others.

        >>> IMAGES.layers_for(channels=3)
        ('warp', 'sharpen', 'contrast')
        """
        return tuple(name for name in self.layers if name != "exposure" or channels == 1)


@dataclasses.dataclass(frozen=True)
class TableRecipe:
    """The survey of `pearl.tables`, and the mixture that is then fitted to all its answers."""

    steps: int = 500
    learning_rate: float = 0.25
    components: int = 256
    neighbours: Literal["add-remove", "replace"] = "add-remove"
    rows_share: float = 0.004
    plan: Plan = dataclasses.field(default_factory=Plan)


IMAGES = ImageRecipe()
TABLES = TableRecipe()
