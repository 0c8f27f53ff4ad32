"""What an evaluation finds."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from pearlkit.comparison.result import Comparison
from pearlkit.documents import as_json, fields_as_json
from pearlkit.evaluation.relations import Shares

REAL = "real"
SYNTHETIC, FRESH, SHUFFLED = JUDGED = ("synthetic", "held_out", "shuffled")

Figures = dict[str, float]  # One for each of the judged data sets.


class Subgroup(NamedTuple):
    column: str
    value: str
    share: float  # Of the real rows. The rest are the mean distances of its other columns.
    synthetic: float
    held_out: float
    shuffled: float


class Auc(NamedTuple):
    """On held-out records, of a model that has learned the target from each data set."""

    target: str
    real: float
    synthetic: float
    shuffled: float


class ImpossibleRow(NamedTuple):
    row: int  # Among the synthetic table's records, from 1.
    cells: dict[str, str]  # Those that the fact is about.
    expected: str | None  # What the fact's equation or dependency gives instead.


class BrokenFact(NamedTuple):
    """It holds in nearly all real rows."""

    kind: str
    text: str
    columns: list[str]
    real: float  # The share of the real rows that break it, and then that of the synthetic ones.
    synthetic: float
    examples: list[ImpossibleRow]


class Facts(NamedTuple):
    impossible: Figures  # The share of the rows that break any fact, listed or not.
    broken: list[BrokenFact]  # By the synthetic rows, from the worst down.
    unlisted: int


class Clue(NamedTuple):
    column: str
    auc_drop: float  # When the column is shuffled.


class Classifier(NamedTuple):
    """How well boosting tells each judged table's rows from real ones, on people new to it."""

    auc: Figures
    tells_apart: bool  # Whether it does better than chance on the synthetic rows.
    clues: list[Clue]


class Coefficient(NamedTuple):
    name: str
    real: list[float]  # The estimate and the ends of its ordinary interval, as is the next.
    synthetic: list[float]
    inferred: list[float] | None  # The ends of the release's own interval.

    @property
    def is_turned(self) -> bool:
        """Whether both are significant, with opposite signs."""
        return self.real[1] > 0 > self.synthetic[2] or self.real[2] < 0 < self.synthetic[1]


class Compared(NamedTuple):
    """One regression."""

    formula: str
    family: str
    terms: list[Coefficient]


class TableFigures(NamedTuple):
    real_identifiers: dict[str, int]  # How many synthetic cells of each such column are real ones.
    column_distance: Figures
    pair_distance: Figures
    columns: dict[str, Figures]
    worst_subgroups: list[Subgroup]


class TableExhibits(NamedTuple):
    names: list[str]
    bins: list[list[str]]
    shares: dict[str, Shares]  # With the real table's.


class ImageExhibits(NamedTuple):
    images: dict[str, np.ndarray]  # With the real ones.
    closest: tuple[np.ndarray, np.ndarray]  # Synthetic images, and the real ones nearest to them.


class EmbeddingExhibits(NamedTuple):
    points: dict[str, np.ndarray]  # On the real ones' first principal axes, with the real ones.


class Distribution(NamedTuple):
    """Over bins or, for transitions, over pairs of them."""

    bins: list[str]
    shares: dict[str, np.ndarray]  # With the real ones.
    distance: Figures


class Example(NamedTuple):
    """One whole history."""

    times: np.ndarray  # Since its first row.
    heights: dict[str, np.ndarray]  # Some columns' numbers, or their bins.


class Examples(NamedTuple):
    levels: dict[str, list[str]]  # The names of each column's bins. Plain numbers have none.
    histories: dict[str, list[Example]]  # Real and synthetic ones.


class Succession(NamedTuple):
    """How each row goes with its owner's next or, with no order, with another of them."""

    order: str | None
    in_days: bool  # Whether the gaps count days.
    columns: dict[str, Distribution]
    distance: Figures  # The columns' mean.
    kept: float | None  # From 0 for shuffled rows to 1 for held-out ones.
    gaps: Distribution | None
    telling: list[str]  # The columns that are worth a picture.
    examples: Examples

    def to_json(self) -> dict[str, Any]:
        columns = {name: own.distance for name, own in self.columns.items()}
        return fields_as_json(self, "order", "distance", "kept") | {"columns": as_json(columns)}


class Histories(NamedTuple):
    """Of one table in which an owner may have several rows."""

    faults: list[str]
    parent: str | None  # The table whose rows are the owners, unless people are.
    orphans: int  # Synthetic rows that have no owner.
    mean_rows: Figures  # With the real owners'.
    lengths: Distribution
    succession: Succession | None

    def to_json(self) -> dict[str, Any]:
        steps = self.succession
        figures = {
            "lengths": _listed(self.lengths) | {"mean": as_json(self.mean_rows)},
            "transitions": steps.to_json() if steps else None,
            "gaps": _listed(steps.gaps) if steps and steps.gaps else None,
        }
        return {"orphans": self.orphans, "histories": figures}


def _listed(own: Distribution) -> dict[str, Any]:
    shares = {name: each.tolist() for name, each in own.shares.items()}
    return fields_as_json(own, "distance", "bins") | {"shares": shares}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    faults: list[str]
    copies_rows: bool
    copies: dict[str, Figures]  # The shares of "exact" and of "near" copies.
    limits: list[str]
    rows: dict[str, int]
    auc: Auc | None
    relations_kept: float | None
    tests: dict[str, Comparison]  # Of the real records against each judged data set.
    table: TableFigures | None
    exhibits: TableExhibits | ImageExhibits | EmbeddingExhibits  # What its pictures show.
    histories: Histories | None = dataclasses.field(default=None, kw_only=True)
    facts: Facts | None = dataclasses.field(default=None, kw_only=True)
    classifier: Classifier | None = dataclasses.field(default=None, kw_only=True)
    analyses: list[Compared] = dataclasses.field(default_factory=list, kw_only=True)

    @property
    def impossible_rows(self) -> float:
        """The share of synthetic rows that break a fact of the real ones. For images it is 0."""
        return self.facts.impossible[SYNTHETIC] if self.facts else 0.0

    @property
    def useful(self) -> bool:
        return not self.faults

    def to_json(self) -> dict[str, Any]:
        """What `pearlkit evaluate --json` prints."""
        verdicts = fields_as_json(self, "useful", "copies_rows", "impossible_rows", "copies")
        verdicts |= fields_as_json(self, "faults", "limits", "facts", "classifier", "analyses")
        figures = fields_as_json(self, "rows", "auc", "relations_kept") | as_json(self.table or {})
        figures |= self.histories.to_json() if self.histories else {}
        tests = {name: fields_as_json(own, "p_value", "effect") for name, own in self.tests.items()}
        return verdicts | figures | {"test": tests | {SYNTHETIC: self.tests[SYNTHETIC].to_json()}}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LinkedEvaluation:
    names: list[str]  # Of all the tables, with the people's first.
    tables: dict[str, Evaluation]  # Those that have enough rows and values to be judged.
    histories: dict[str, Histories]
    limits: list[str]

    @property
    def _findings(self) -> dict[str, Evaluation | Histories]:
        """A judged table's include its histories."""
        own: dict[str, Evaluation | Histories] = {**self.histories, **self.tables}
        return {name: own[name] for name in self.names if name in own}

    @property
    def faults(self) -> list[str]:
        return [f"{name}: {fault}" for name, own in self._findings.items() for fault in own.faults]

    @property
    def useful(self) -> bool:
        return not self.faults

    @property
    def copies_rows(self) -> bool:
        return any(own.copies_rows for own in self.tables.values())

    @property
    def impossible_rows(self) -> float:
        """The share of all the judged tables' synthetic rows that break a fact of their table."""
        sizes = [own.rows[SYNTHETIC] for own in self.tables.values()]
        shares = [own.impossible_rows for own in self.tables.values()]
        return float(np.average(shares, weights=sizes))

    @property
    def orphans(self) -> int:
        return sum(own.orphans for own in self.histories.values())

    def to_json(self) -> dict[str, Any]:
        """What `pearlkit evaluate --json` prints."""
        own = {n: each.to_json() for n, each in self._findings.items()}
        verdicts = fields_as_json(self, "useful", "copies_rows", "impossible_rows", "orphans")
        verdicts |= fields_as_json(self, "faults", "limits")
        return verdicts | {"tables": {name: own.get(name, {}) for name in self.names}}
