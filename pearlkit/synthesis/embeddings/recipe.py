"""The settings of the method for embeddings."""

import dataclasses
from typing import Literal


@dataclasses.dataclass(frozen=True)
class EmbeddingRecipe:
    neighbours: Literal["add-remove", "replace"] = "add-remove"
    rows_share: float = 0.005
    classes_share: float = 0.025
