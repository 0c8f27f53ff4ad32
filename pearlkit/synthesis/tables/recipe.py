"""The settings of the method for tables."""

import dataclasses
from typing import Literal

from pearl.histories.plan import Plan as HistoryPlan
from pearl.tables.measurements import Plan


@dataclasses.dataclass(frozen=True)
class TableRecipe:
    """For the queries of `pearl.tables`, and for the mixture that its chain starts from."""

    steps: int = 500
    components: int = 256
    neighbours: Literal["add-remove", "replace"] = "add-remove"
    rows_share: float = 0.004
    plan: Plan = dataclasses.field(default_factory=Plan)
    histories: HistoryPlan = dataclasses.field(default_factory=HistoryPlan)
