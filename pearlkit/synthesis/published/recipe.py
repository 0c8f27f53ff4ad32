"""The settings of PEARL as published. The papers' configs fill them in."""

import dataclasses
import math
from typing import Any, Literal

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
    generator: Any = None  # Makes a network, as `pearl.ImageNetwork` or `pearl.TableNetwork` does.

    def __post_init__(self) -> None:
        require_positive(self, "frequencies", "steps", "noise", "bandwidth_factor")
        require_positive(self, "learning_rate", "critic_learning_rate")
        require_positive(self, "rows_share", "classes_share", "bandwidth_share")
        require(self.batch_size >= 2, "batch_size", self.batch_size, "at least 2")
        require(self.critic_period >= 0, "critic_period", self.critic_period, "0 or more")
        require(0 <= self.lengthscale < math.inf, "lengthscale", self.lengthscale, "0 or more")
        usable = self.generator is None or callable(self.generator)
        require(usable, "generator", self.generator, "a Flax module or its class, or None")
        spent = self.rows_share + self.classes_share + self.bandwidth_share
        require(spent < 1, "The sum of the shares", spent, "under 1")
