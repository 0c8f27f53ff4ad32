"""`pearlkit synthesize` and `sample`, in Python."""

import dataclasses
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

import pearl
from pearlkit.api.inference import InferenceReport
from pearlkit.api.inputs import as_embeddings, as_source
from pearlkit.defaults import DEFAULT_DELTA, REPLICATES
from pearlkit.errors import UserError
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.raw import RawTable
from pearlkit.io.tables.stored import heading_of
from pearlkit.io.tables.values import spell
from pearlkit.reports.statement import statement_page
from pearlkit.settings import require
from pearlkit.store import ledger
from pearlkit.store.files import whole_folder
from pearlkit.store.formats import Document
from pearlkit.synthesis import concluding
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.linked.measured import MeasuredLinked
from pearlkit.synthesis.linked.structure import checked_names
from pearlkit.synthesis.model import Clause
from pearlkit.synthesis.opening import Options, Source, open_private
from pearlkit.synthesis.public_files import Release
from pearlkit.synthesis.release import releasing
from pearlkit.synthesis.replicating import replicate_tables
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.terminal import reporting


class Synthesizer:
    """Differentially private synthetic rows for a table, or synthetic images or embeddings.

    `fit` spends the budget, and each further `fit` spends it again. All else is free. After `fit`
    the object holds no private record, and what `save` writes may be published.

    Args:
        epsilon: The budget. Smaller is more private and less accurate, and 1 is usual.
        delta: The slack in the guarantee. It should be well under one in the number of people.
        schema: What is public knowledge about any of the columns: a schema file, or its JSON as
            a dict (docs/schemas.md). The other columns are learned, which takes budget.
        target: Spend the budget on what predicts this column. Here and below, a column is given by
            its label, which need not be a string, or in a plain array by its number.
        unit: The column that names each row's person, if people have several rows.
        order: The column that orders each person's rows, such as a date.
        per_row: Each row is another person. Without this or `unit`, a column that could name
            people who repeat stops `fit` before it spends anything.
        blank_is_person: A row whose `unit` is blank is a person of its own, and is not left out.
        hide: A column, or a list of them, that the synthetic `target` must not give away.
        analyses: Formulas of regressions, such as "died ~ age + sex", on which part of the budget
            is spent, so that `infer` can answer them closely (docs/inference.md).
        decimal: "." or ",": how to read 1,234, where text leaves that open.
        day_first: How to read 01/02/2024, where text leaves that open.
        layout: For a table file that is ambiguous, any of `header_row`, `separator`, `sheet`,
            `totals` and `quotes`, which mean what the command's flags do. `sheet` also names the
            table of an SQLite database.
        classes: The labels of images or embeddings, if they are public. Others are left out.
        size: Crop and resize the images to this many pixels a side.
        channels: Read the images as grey (1) or as colour (3).
        ledger: A file from `pearlkit ledger init`, in which each `fit` is booked first.
        verbose: Print progress and notes.

    Attributes:
        notes: What the command would have told the operator during `fit`, such as how many rows
            were left out. These are exact, so they are confidential, and are never saved.
    """

    def __init__(
        self,
        epsilon: float,
        *,
        delta: float = DEFAULT_DELTA,
        schema: Mapping[str, Any] | str | Path | None = None,
        target: Any = None,
        unit: Any = None,
        order: Any = None,
        per_row: bool = False,
        blank_is_person: bool = False,
        hide: Any = (),
        analyses: str | Sequence[str] = (),
        decimal: str | None = None,
        day_first: bool | None = None,
        layout: Mapping[str, Any] | None = None,
        classes: Sequence[Any] = (),
        size: int | None = None,
        channels: int | None = None,
        ledger: str | Path | None = None,
        verbose: bool = False,
    ) -> None:
        require(channels in (None, 1, 3), "channels", channels, "1 or 3")
        self._budget = Budget(float(epsilon), float(delta))
        self._options = Options(
            Path(schema) if isinstance(schema, str | Path) else dict(schema or {}) or None,
            None if target is None else heading_of(target),
            People(None if unit is None else heading_of(unit), per_row, blank_is_person),
            Layout(**(layout or {})),
            Conventions(decimal, day_first),
            tuple(map(heading_of, [hide] if np.isscalar(hide) else hide)),
            size,
            tuple(map(str, classes)),
            channels,
            None if order is None else heading_of(order),
            (analyses,) if isinstance(analyses, str) else tuple(analyses),
        )
        self._ledger = None if ledger is None else Path(ledger)
        self._release: Release | None = None
        self.verbose = verbose
        self.notes: list[str] = []

    def fit(self, frame: Any, labels: Any = None) -> Self:
        """Measure the data with noise, and fit a generator.

        Args:
            frame: A pandas, Polars or Arrow table, an (n, d) or structured array, an array of
                images, or the path of anything that the command reads. An index is ignored.
                Linked tables are a dict of tables by their names, with the people's first.
                Embeddings are an (n, d) array with `labels`, or a dict `{"embeddings": array}`.
            labels: For an array of images or embeddings, the class of each.
        """
        budget, unit = self._budget, self._options.people.unit
        charge = ledger.Charge(
            secrets.token_hex(16), "(Python)", budget.epsilon, budget.delta, unit
        )
        with reporting(self.verbose) as self.notes, tempfile.TemporaryDirectory() as work:
            source = _source(frame, labels)
            method = open_private(source, _for_source(self._options, source)).method
            spending = pearl.MemoryJournal(), Path(work), self._ledger, charge
            with releasing(method, budget, *spending) as release:
                self._release = release
        return self

    def sample(
        self,
        rows: int | None = None,
        *,
        seed: int | None = None,
        label: Any = None,
        where: Mapping[Any, Any] | None = None,
    ) -> Any:
        """The kind of table that was fitted, or `images` or `embeddings`, and `labels`.

        A table has the labels and the types that went in, and a path gives a pandas DataFrame. A
        categorical has only the levels that were released or declared.

        Args:
            rows: How many. By default, the noised number of real ones. Linked tables come as a
                dict, in which this counts the rows of the first, as `label` and `where` pick them.
            seed: Gives the same records each time. It has no part in the privacy noise.
            label: A value of the target, or a class of images, which all the records then have.
            where: Conditions that all rows meet, by column. Each is a value, a list of values, or
                a tuple of the least and the greatest, of which either may be None.
        """
        release = self._fitted()
        rows = release.rows if rows is None else rows
        require(isinstance(rows, int | np.integer) and rows > 0, "rows", rows, "1 or more")
        name = None if label is None else spell(label)
        clauses = [each for item in (where or {}).items() for each in _clauses(release, *item)]
        with reporting(self.verbose):
            return release.model.in_memory(int(rows), np.random.default_rng(seed), name, clauses)

    def infer(self, formula: str, family: str | None = None) -> InferenceReport:
        """A regression's coefficients, with intervals that allow for the noise and for sampling.

        The result has `terms`, each with `name`, `supported`, `estimate`, `low` and `high`. It
        also gives one by its name, as in `result["age"]`.

        Args:
            formula: Such as "died ~ age + sex", or "Surv(days, died) ~ age".
            family: "linear", "logit", "poisson" or "cox". By default it is the one that was
                declared, or else it follows from the outcome's type.
        """
        with reporting(self.verbose):
            return InferenceReport(**vars(concluding.infer(self._fitted(), formula, family)))

    def replicates(self, count: int = REPLICATES, *, seed: int | None = None) -> list[Any]:
        """Tables that vary as new releases of new samples would, for `pearlkit.combine`.

        Each takes a few seconds. Of linked tables, they are of the first.

        Args:
            count: How many.
            seed: Gives the same tables each time. It has no part in the privacy noise.
        """
        require(isinstance(count, int) and 0 < count < 1000, "count", count, "from 1 to 999")
        with reporting(self.verbose):
            domain, tables = replicate_tables(self._fitted(), count, np.random.default_rng(seed))
            return list(map(domain.frame, tables))

    @property
    def privacy(self) -> Document:
        """What `privacy.json` holds, but for its hashes: the guarantee, and the budget's use."""
        return self._fitted().statement

    def error_bars(self) -> Document:
        """What `accuracy.json` holds: 95% intervals for a table's real counts and means."""
        release: Any = self._fitted()
        if not isinstance(release.measured, MeasuredTable | MeasuredLinked):
            raise UserError("Only a table has error bars.")
        return release.measured.accuracy(release.model, release.privacy, release.rows, seed=0)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load` and `pearlkit sample` read. It may be published.

        Args:
            folder: It must be new or empty.
        """
        release = self._fitted()
        with reporting(self.verbose), whole_folder(Path(folder)) as staged:
            release.write(staged, release.rows, seed=0)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """A fitted synthesizer, with the settings that its release shows.

        Args:
            folder: One that `save` or `pearlkit synthesize` wrote.
        """
        release = Release.read(Path(folder))
        privacy, settings = release.privacy, {}
        if isinstance(release.measured, MeasuredTable | MeasuredLinked):
            unit, own = (
                privacy.get("unit", {}),
                {"columns": privacy["declared"], "rules": privacy["rules"]},
            )
            settings = {
                "schema": {"tables": privacy["tables"]} if "tables" in privacy else own,
                "target": release.measured.domain.schema.target,
                "order": privacy.get("order"),
                "unit": unit.get("column"),
                "blank_is_person": unit.get("blank_is_person", False),
                "hide": release.measured.hidden,
                "analyses": [
                    f"{each.design.family}: {each.design.formula.text}"
                    for each in release.measured.analyses
                ],
            }
        loaded = cls(privacy["epsilon"], delta=privacy["delta"], **settings)
        loaded._release = release
        return loaded

    def _repr_html_(self) -> str | None:
        """In a notebook, a fitted synthesizer shows its privacy statement."""
        return None if self._release is None else statement_page(self.privacy)._repr_html_()

    def __getstate__(self) -> dict[str, Any]:
        """A copy may travel, so it leaves the confidential notes behind."""
        return vars(self) | {"notes": []}

    def _fitted(self) -> Release:
        if self._release is None:
            raise UserError("This Synthesizer has no generator yet. Call `fit` or `load` first.")
        return self._release


def _source(data: Any, labels: Any) -> Source:
    if (embeddings := as_embeddings(data if labels is None else (data, labels))) is not None:
        return embeddings
    return _linked(data) if labels is None and _are_tables(data) else as_source(data, labels)


def _are_tables(data: Any) -> bool:
    def is_table(value: Any) -> bool:
        is_frame = hasattr(type(value), "columns") or getattr(value, "ndim", 0) == 2
        return (
            is_frame
            or isinstance(value, str | Path)
            or bool(getattr(getattr(value, "dtype", None), "names", None))
        )

    return isinstance(data, Mapping) and bool(data) and all(map(is_table, data.values()))


def _linked(tables: Mapping[Any, Any]) -> dict[str, Any]:
    if len(tables) < 2:
        raise UserError("A dict is for linked tables, and this has one. Pass that table itself.")
    return dict(zip(checked_names(list(tables)), map(as_source, tables.values()), strict=True))


def _clauses(release: Release, label: Any, condition: Any) -> list[Clause]:
    name = heading_of(label)
    if isinstance(release.measured, MeasuredTable | MeasuredLinked) and name.isdigit():
        name = name if name in release.measured.domain.schema.names else f"x{name}"
    if isinstance(condition, tuple):
        require(len(condition) == 2, f"where[{label!r}]", condition, "(least, greatest), or a list")
        ends = zip((">=", "<="), condition, strict=True)
        return [Clause(name, sign, spell(end)) for sign, end in ends if end is not None]
    values = list(condition) if isinstance(condition, list | set | np.ndarray) else [condition]
    require(bool(values), f"where[{label!r}]", condition, "at least one value")
    return [Clause(name, "=", spell(value)) for value in values]


def _for_source(options: Options, source: Any) -> Options:
    """A plain array's column 3 is named x3."""
    if not (isinstance(source, RawTable) and source.form and source.form.kind == "array"):
        return options

    def named(name: Any) -> Any:
        return f"x{name}" if name and name.isdigit() else name

    people = dataclasses.replace(options.people, unit=named(options.people.unit))
    hide = tuple(map(named, options.hide))
    return dataclasses.replace(
        options, target=named(options.target), people=people, hide=hide, order=named(options.order)
    )
