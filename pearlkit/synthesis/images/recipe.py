"""The settings of the method for images."""

import dataclasses
from typing import Literal

from pearl.images.layers import LAYERS
from pearl.images.measurements import Shares


@dataclasses.dataclass(frozen=True)
class ImageRecipe:
    """For the queries and the templates of `pearl.images`. Their sizes follow the budget."""

    steps: int = 500
    learning_rate: float = 0.03
    most_templates: int = 300
    factors: int = 24  # The width of the random input that varies a template's look.
    layers: tuple[str, ...] = tuple(LAYERS)
    flow_steps: int = 2  # For photographs, which use none of the settings above.
    neighbours: Literal["add-remove", "replace"] = "add-remove"
    rows_share: float = 0.005
    classes_share: float = 0.025
    shares: Shares = dataclasses.field(default_factory=Shares)  # Of what those two leave.

    def layers_for(self, channels: int, is_on_black: bool = False) -> tuple[str, ...]:
        """Exposure is for grey images. In colour it washes out some samples and blackens others.

        >>> ImageRecipe().layers_for(channels=3)
        ('warp', 'sharpen', 'contrast')
        """
        unsuited = {"exposure": channels != 1, "ground": not is_on_black}
        return tuple(name for name in self.layers if not unsuited.get(name))
