"""What a release may spend."""

import dataclasses

from pearl.privacy.accounting import check_budget
from pearlkit.errors import UserError

THRESHOLD_SHARE = 0.1  # Of δ, where values must be found by a threshold.


@dataclasses.dataclass(frozen=True)
class Budget:
    epsilon: float
    delta: float

    def __post_init__(self) -> None:
        try:
            check_budget(self.epsilon, self.delta)
        except ValueError as error:
            raise UserError(str(error)) from error
