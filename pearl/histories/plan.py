"""The settings that size the measurements of histories."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Plan:
    """How a table of histories is measured.

    Attributes:
        columns_share: Of its budget, for the histograms that give the columns their bins.
        choice_share: Of each round's, for choosing its marginal.
        rounds_per_column: With a signal of 10,000 people over the noise on a count.
        clipping_cost: The error that is expected from clipping away all rows, beside the noise's.
        tolerance: The error in a count that a choice overlooks, in the round's σ.
        refits: About how many times the interim chain, whose errors are chosen from, is improved.
    """

    columns_share: float = 0.12
    choice_share: float = 0.22
    rounds_per_column: float = 4.5
    clipping_cost: float = 0.15
    tolerance: float = 0.6
    refits: int = 6
