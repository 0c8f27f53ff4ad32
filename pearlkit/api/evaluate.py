"""`pearlkit evaluate`, in Python."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pearlkit.api.data import open_data, path_of
from pearlkit.api.inputs import as_embeddings
from pearlkit.api.linked_tables import check_keys, links_of, matching, named_tables, parents_first
from pearlkit.api.report import Report
from pearlkit.errors import UserError, listed, naming, suggest
from pearlkit.evaluation.analyses import Analysis, with_analyses
from pearlkit.evaluation.embeddings import evaluate_embeddings
from pearlkit.evaluation.images import evaluate_images
from pearlkit.evaluation.linked import Task, evaluate_linked, with_own_histories
from pearlkit.evaluation.linking import Loaded
from pearlkit.evaluation.pooling import pooled_tables
from pearlkit.evaluation.result import Evaluation, LinkedEvaluation
from pearlkit.evaluation.tables import evaluate_table
from pearlkit.inference.formula import parse
from pearlkit.io.data import holds_embeddings
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables.frames import frame_table
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.raw import RawTable
from pearlkit.io.tables.stored import heading_of
from pearlkit.reports.evaluation import evaluation_page, summary
from pearlkit.reports.linked_evaluation import linked_page, linked_summary
from pearlkit.reports.pages import Page
from pearlkit.store.formats import Document, read_json, write_json
from pearlkit.synthesis.linked.structure import LONE, roles_of, split_spec
from pearlkit.table.declared import declared_schema, read_spec
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.table.schema import declared_names
from pearlkit.terminal import reporting


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class EvaluationReport(Evaluation, Report):
    """What `evaluate` returns: `useful`, `copies_rows`, `impossible_rows`, `faults` and `limits`.

    `facts` has the facts of the real rows that synthetic ones break, `classifier` says how well the
    two can be told apart, and `auc` how well a model learns the target.
    Linked tables give a `LinkedReport` instead.
    `notes` are what the command would have told the operator, such as how many rows were left out.
    """

    notes: list[str]

    def write(self, folder: Path) -> None:
        write_json(folder / "evaluation.json", "evaluation", self.to_json())
        self._page().save(folder, pictures="pictures")

    def _summary(self) -> str:
        return summary(self)

    def _page(self) -> Page:
        return evaluation_page(self)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LinkedReport(LinkedEvaluation, Report):
    """For linked tables: `useful`, `copies_rows`, `impossible_rows`, `orphans` and `faults`.

    It has `limits` and `notes` too.
    `tables` and `histories` have each table's own findings, by its name.
    """

    notes: list[str]

    def write(self, folder: Path) -> None:
        write_json(folder / "evaluation.json", "evaluation", self.to_json())
        self._page().save(folder, pictures="pictures")

    def _summary(self) -> str:
        return linked_summary(self)

    def _page(self) -> Page:
        return linked_page(self)


class _Request(NamedTuple):
    """What the caller says of the data."""

    target: str | None
    order: str | None
    spec: Any
    schema_file: str | None
    people: People
    conventions: Conventions
    layout: Layout
    formulas: Sequence[str]
    inferred: Sequence[Document]  # What the release says of the analyses that it measured.

    def analyses(self, columns: Collection[str]) -> list[Analysis]:
        """The release's, and those that were asked for."""
        found = [Analysis(parse(own["formula"], (), own["family"]), own) for own in self.inferred]
        for text in self.formulas:
            (formula := parse(text, columns)).check_columns(columns)
            if formula.family or not any(formula.is_like(each.formula) for each in found):
                found.append(Analysis(formula))
        return found

    @property
    def names(self) -> list[str]:
        """Columns that help to find a file's header."""
        return list(filter(None, (self.target, self.people.unit, self.order)))

    @property
    def made_layout(self) -> Layout:
        """The header's place and the separator are those of the real files alone."""
        return Layout(totals=self.layout.totals, quotes=self.layout.quotes)


def evaluate(
    real: Any,
    synthetic: Any,
    *,
    holdout: Any = None,
    target: Any = None,
    analyses: str | Sequence[str] = (),
    schema: Mapping[str, Any] | str | Path | None = None,
    unit: Any = None,
    order: Any = None,
    per_row: bool = False,
    blank_is_person: bool = False,
    seed: int | None = 0,
    decimal: str | None = None,
    day_first: bool | None = None,
    layout: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> EvaluationReport | LinkedReport:
    """Judge any tool's synthetic data: is it useful, and does it copy? The result is not private.

    Args:
        real: What it was made from: a pandas, Polars or Arrow table, an (n, d) array, an array of
            images, a pair (images, labels) or (embeddings, labels), or the path of anything that
            the command reads. Linked tables are a dict of tables by their names, of which the
            first has a row for each person, or a folder with a file for each.
        synthetic: The synthetic table, tables or images, in any of those forms.
        holdout: Real records that the generator has not seen. By default, a third of the real
            people stand in for them.
        target: Train models to predict this column. An array's columns are x0, x1, …, or their
            numbers. Images' labels are predicted in any case.
        analyses: Formulas of regressions to fit to both tables. If `synthetic` is a release's own
            file or folder, those that were declared are compared in any case.
        schema: A schema file or its JSON as a dict, to name a target and what may not predict it.
            For linked tables, it may also name each one's parent, key and order.
        unit: The column that names each row's person, if people have several rows.
        order: The column that orders each person's rows, in every table that has it.
        per_row: Each row is another person, which is also supposed if there is no `unit`.
        blank_is_person: A row whose `unit` is blank is a person of its own, and is not left out.
        seed: Of the splits and the permutations, so that the same data gets the same verdict.
        decimal: "." or ",": how to read 1,234, where text leaves that open.
        day_first: How to read 01/02/2024, where text leaves that open.
        layout: For a table file that is ambiguous, any of `header_row`, `separator`, `sheet`,
            `totals` and `quotes`, which mean what the command's flags do.
        verbose: Print progress and notes.
    """
    target, unit, order = (_heading(column, real) for column in (target, unit, order))
    people, conventions = People(unit, per_row, blank_is_person), Conventions(decimal, day_first)
    schema_file, rng = path_of(schema), np.random.default_rng(seed)
    spec = read_spec(Path(schema_file)) if schema_file else schema or {}
    formulas = [analyses] if isinstance(analyses, str) else analyses
    reading = people, conventions, Layout(**(layout or {}))
    asked = _Request(target, order, spec, schema_file, *reading, formulas, _inferred(synthetic))
    with reporting(verbose) as notes:
        if (vectors := _embeddings([real, synthetic, holdout], asked)) is not None:
            return EvaluationReport(**vars(evaluate_embeddings(*vectors, rng)), notes=notes)
        if len(tables := named_tables(real) or {}) > 1:
            linked = _linked(tables, synthetic, holdout, path_of(real) is not None, asked, rng)
            return LinkedReport(**vars(linked), notes=notes)
        found = _lone(_only_table(real), _only_table(synthetic), _only_table(holdout), asked, rng)
    return EvaluationReport(**vars(found), notes=notes)


def _embeddings(given: list[Any], asked: _Request) -> tuple[Any, Any, Any] | None:
    """All of them, if they are embeddings. To name a column is to take them as a table."""
    if asked.spec or asked.formulas or {*asked.names} - {"labels"}:
        return None
    real, made, fresh = (as_embeddings(each) for each in given)
    if real is None or made is None or (fresh is None) != (given[2] is None):
        return None
    return real, made, fresh


def _inferred(synthetic: Any) -> list[Document]:
    if (path := path_of(synthetic)) is None:
        return []
    file = (Path(path) if Path(path).is_dir() else Path(path).parent) / "accuracy.json"
    is_ours = file.is_file() and file.with_name("generator.safetensors").is_file()
    return read_json(file, "accuracy").get("analyses", []) if is_ours else []


def _only_table(data: Any) -> Any:
    """A dict or a folder of one table, such as a release's public/, stands for that table."""
    if (tables := named_tables(data)) is None:
        return data
    if len(tables) > 1:
        raise UserError(
            f"The real data is not linked tables, so it cannot be compared with {listed(tables)}. "
            "Name one of those, or give the real tables as a folder too."
        )
    return next(iter(tables.values()))


def _lone(
    real: Any, synthetic: Any, holdout: Any, asked: _Request, rng: np.random.Generator
) -> Evaluation:
    if asked.order is not None and asked.people.unit is None:
        raise UserError("--order needs --unit: the column that names each row's person.")
    with naming(asked.schema_file):
        known = [*declared_names(asked.spec), *asked.names]
    data = _open(real, "real", known, asked.layout)
    header = data.header if isinstance(data, RawTable) else ()
    made = _open(synthetic, "synthetic", header, asked.made_layout)
    fresh = None if holdout is None else _open(holdout, "holdout", header, asked.layout)
    match data, made, fresh:
        case ImageSet(), ImageSet(), ImageSet() | None:
            if asked.spec or asked.schema_file or asked.names or asked.formulas:
                raise UserError(
                    "Images take no --schema, --target or other column. Their label is predicted."
                )
            return evaluate_images(data, made, fresh, rng)
        case RawTable(), RawTable(), RawTable() | None:
            return _table(data, made, fresh, asked, rng)
    raise UserError("Give tables alone, or images alone.")


def _table(
    real: RawTable,
    made: RawTable,
    fresh: RawTable | None,
    asked: _Request,
    rng: np.random.Generator,
) -> Evaluation:
    unit, order = asked.people.unit, asked.order
    with naming(asked.schema_file):
        declared = declared_schema(asked.spec, real.header)
    if unit is not None and order is not None:
        roles_of({LONE: real.header}, [{}], unit, order)  # It refuses an order that cannot be one.
    task = Task(asked.target or declared.target, declared.not_features, asked.analyses(real.header))
    needed = [*task.needed, order]
    pooled = pooled_tables(real, made, fresh, asked.people, asked.conventions, needed)
    found = evaluate_table(pooled, task.target, task.not_features, rng)
    found = with_analyses(found, pooled, task.analyses)
    if unit is None:
        return found
    if unit not in made.respelled(real.header).header:
        limit = f"The synthetic table lacks the unit {unit!r}, so no histories were judged."
        return dataclasses.replace(found, limits=[*found.limits, limit])
    return with_own_histories(found, pooled, order, rng)


def _linked(
    tables: Mapping[str, Any],
    synthetic: Any,
    holdout: Any,
    is_folder: bool,
    asked: _Request,
    rng: np.random.Generator,
) -> LinkedEvaluation:
    """Among a folder's `tables`, the people's table is yet to be found."""
    if (unit := asked.people.unit) is None:
        raise UserError("Several tables need --unit: the column that names each row's person.")
    with naming(asked.schema_file):
        parts = dict(zip(tables, split_spec(asked.spec, list(tables)), strict=True))
        known = {name: [*declared_names(own), *asked.names] for name, (own, _) in parts.items()}
    specs, declared = ({name: own[i] for name, own in parts.items()} for i in (0, 1))
    others = {"synthetic": (matching(synthetic, list(tables), "synthetic"), asked.made_layout)}
    if holdout is not None:
        others["held-out"] = matching(holdout, list(tables), "held-out"), asked.layout
    real = {n: Loaded.of(_open_table(own, n, known[n], asked.layout)) for n, own in tables.items()}
    if is_folder:
        real = {name: real[name] for name in parents_first(real, declared, unit)}
    links, tasks = links_of(real, declared, unit, asked.order), _tasks(real, specs, asked)
    sources = [real]
    for where, (given, layout) in others.items():
        headers = {name: own.raw.header for name, own in real.items()}
        raws = {
            n: _open_table(given[n], n, own, layout).respelled(own) for n, own in headers.items()
        }
        sources.append({name: Loaded.of(raw) for name, raw in raws.items()})
        check_keys(sources[-1], links, where)
    return evaluate_linked(sources, links, tasks, asked.people, asked.conventions, rng)


def _tasks(
    real: Mapping[str, Loaded], specs: Mapping[str, Any], asked: _Request
) -> dict[str, Task]:
    """The caller's target is predicted in every table that has it."""
    columns = {column for own in real.values() for column in own.columns}
    if (target := asked.target) is not None and target not in columns:
        raise UserError(
            f"The target {target!r} is not a column of {listed(real)}.{suggest(target, columns)}"
        )
    tasks, analyses = {}, asked.analyses(sorted(columns))
    for name, own in real.items():
        with naming(asked.schema_file), naming(name):
            schema = declared_schema(specs[name], own.raw.header)
        # An analysis belongs to the first table that has its outcome.
        held = [each for each in analyses if each.formula.columns[0] in own.columns]
        analyses = [each for each in analyses if each not in held]
        own_target = target if target in own.columns else schema.target
        tasks[name] = Task(own_target, schema.not_features, held)
    return tasks


def _open_table(data: Any, name: str, columns: Sequence[str], layout: Layout) -> RawTable:
    if isinstance(table := _open(data, f"The table {name!r}", columns, layout), ImageSet):
        raise UserError(f"{name!r} holds images, which cannot be linked. Give tables alone.")
    return table


def _heading(column: Any, data: Any) -> str | None:
    if column is None:
        return None
    is_place = isinstance(data, np.ndarray) and not isinstance(column, str)
    return f"x{column}" if is_place else heading_of(column)


def _open(data: Any, where: str, columns: Sequence[str], layout: Layout) -> RawTable | ImageSet:
    """Embeddings are a table, with any arrays of labels beside them as further columns."""
    if isinstance(data, RawTable):
        return data
    if (path := path_of(data)) and is_image_source(path) and not holds_embeddings(path):
        return open_images(path)
    inputs, labels = open_data(data, where, columns, layout)
    if isinstance(inputs, np.ndarray):
        return frame_table(pd.DataFrame(inputs).add_prefix("x").join(labels))
    return inputs
