"""What the audit of an encoder finds. "Inputs" are the data with the sensitive columns dropped."""

from typing import Any, NamedTuple

from pearlkit.documents import as_json
from pearlkit.hiding.certificate import Certificate


class BestAttack(NamedTuple):
    attacker: str
    auc: float
    low: float
    high: float
    attackers: dict[str, float]  # The AUC of each.


class Leak(NamedTuple):
    group: str
    rows: int
    features: BestAttack
    inputs: BestAttack
    certificate: Certificate | None  # Only clusters have one.


class Target(NamedTuple):
    """The "accuracy" and the "auc" with which it is predicted."""

    name: str
    features: dict[str, float]
    inputs: dict[str, float]


class Kept(NamedTuple):
    """The share of the inputs' variance that a model recovers from the features."""

    share: float  # The mean over the columns.
    columns: dict[str, float]


class PlainLeak(NamedTuple):
    """One whose whole interval lies above the limit."""

    group: str
    auc: float
    low: float
    high: float


class CurvePoint(NamedTuple):
    leak: float
    accuracy: float | None
    auc: float | None
    chosen: bool
    kept: float | None


class Audit(NamedTuple):
    """What concerns a target is None without one, and `kept` is None for clusters."""

    fairness: str
    max_leak: float
    target_predictable: bool | None
    target_kept: bool | None
    leak_found: bool
    certified_auc: float | None
    rows: int
    target: Target | None
    kept: Kept | None
    leaks: list[Leak]
    limits: list[str]
    rejected: PlainLeak | None  # Of a first encoder, which was discarded.
    curve: list[CurvePoint]
    training: list[dict[str, float]]

    def to_json(self) -> dict[str, Any]:
        """What `audit.json` holds."""
        return as_json(self)
