"""What each command does with its arguments. Each imports its work only when it is run."""

import argparse
import contextlib
import dataclasses
import json
from typing import TYPE_CHECKING, Any

from pearlkit.defaults import DECIMAL_MARKS, LEDGER_DELTA
from pearlkit.errors import UserError
from pearlkit.terminal import say

if TYPE_CHECKING:
    from pearlkit.io.tables.header import Layout
    from pearlkit.table.notation import Conventions
    from pearlkit.table.people import People


def run_synthesize(arguments: argparse.Namespace) -> None:
    if arguments.dry_run:
        _forecast(arguments)
        return
    if arguments.out is None:
        raise UserError("Name a folder for the release with --out.")
    from pearlkit.api.synthesize import synthesize
    from pearlkit.synthesis.budget import Budget
    from pearlkit.synthesis.opening import Options

    budget, out = Budget(arguments.epsilon, arguments.delta), arguments.out
    names = "schema", "target", "hide", "size", "labels", "channels", "order"
    given = {name: vars(arguments)[name] for name in names}
    options = Options(
        people=_people(arguments),
        layout=_layout(arguments),
        conventions=_conventions(arguments),
        analyses=tuple(arguments.analyses),
        **given,
    )
    data = [arguments.data, *arguments.tables]
    path = synthesize(
        data, budget, out, options, arguments.rows, arguments.holdout, arguments.ledger
    )
    each = "record" if arguments.unit is None else "person"
    say(f"Wrote {path}, at epsilon = {budget.epsilon:g} and delta = {budget.delta:g} per {each}.")
    say(f"{out / 'public'} may be published. Keep {out / 'confidential'} to yourself.")


def _forecast(arguments: argparse.Namespace) -> None:
    if arguments.schema is None or arguments.rows is None:
        raise UserError(
            "--dry-run is for tables. It reads no data, so it needs --schema, and --rows as your "
            "guess."
        )
    from pearlkit.reports.forecast import summary
    from pearlkit.synthesis.sample_size import Size
    from pearlkit.synthesis.tables.forecast import Budget, forecasts
    from pearlkit.table import read_schema

    Size.of_table(1).check_limit(arguments.rows)
    budget = Budget(arguments.epsilon, arguments.delta)
    say(summary(forecasts(read_schema(arguments.schema), arguments.rows, budget), arguments.rows))


def run_infer(arguments: argparse.Namespace) -> None:
    from pearlkit.reports.inference import summary
    from pearlkit.synthesis.concluding import infer
    from pearlkit.synthesis.public_files import Release

    found = infer(Release.read(arguments.release), arguments.formula, arguments.family).to_json()
    say(json.dumps(found, indent=2) if arguments.json else summary(found))


def run_replicates(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.replicating import write_replicates

    write_replicates(arguments.release, arguments.count, arguments.out, arguments.seed)
    say(f"Wrote {arguments.count} replicates to {arguments.out}. Its README says how to use them.")


def run_refit(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.publishing import refit

    say(f"Wrote {refit(arguments.release, arguments.out, arguments.rows)}, at no further cost.")


def run_ledger(arguments: argparse.Namespace) -> None:
    from pearlkit.reports.ledger import summary
    from pearlkit.store import ledger
    from pearlkit.synthesis.budget import Budget

    if arguments.action == "init":
        if arguments.epsilon is None:
            raise UserError("A ledger needs its limit. Add --epsilon.")
        limit = Budget(
            arguments.epsilon, LEDGER_DELTA if arguments.delta is None else arguments.delta
        )
        ledger.create(arguments.file, limit.epsilon, limit.delta)
    elif (arguments.epsilon, arguments.delta) != (None, None):
        raise UserError("A ledger's limits are set once, by `init`. Leave out those flags.")
    say(summary(ledger.read(arguments.file)))


def run_evaluate(arguments: argparse.Namespace) -> None:
    from pearlkit.api.evaluate import evaluate
    from pearlkit.store.files import whole_folder

    names = "holdout", "target", "schema", "order", "analyses"
    given = {name: vars(arguments)[name] for name in names}
    with whole_folder(arguments.out) as folder:  # A used folder is refused before the work.
        found = evaluate(arguments.real, arguments.synthetic, **given, **_keywords(arguments))
        found.write(folder)
    where = f"The page is {arguments.out / 'report.html'}. It is confidential."
    say(json.dumps(found.to_json(), indent=2) if arguments.json else f"{found}\n\n{where}")


def run_sample(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.sampling import sample

    sample(
        arguments.release,
        arguments.rows,
        arguments.out,
        arguments.seed,
        arguments.label,
        arguments.where,
    )
    say(f"Wrote {arguments.rows:,} rows to {arguments.out}.")


def run_schema(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.tables.draft import write_draft

    reading = _people(arguments).unit, _layout(arguments), _conventions(arguments)
    write_draft(arguments.data, *reading, arguments.out)
    say(f"Wrote {arguments.out}. It holds real values and is NOT private. Its top says what to do.")


def run_example(arguments: argparse.Namespace) -> None:
    if arguments.linked:
        from pearlkit.api.example import write_cohort

        paths = ", ".join(map(str, write_cohort(arguments.out, arguments.patients)))
        say(f"Wrote {paths}. Their people are made up. Try --unit patient_id --order date.")
        return
    from pearlkit.datasets.visits import typed_visits, visits
    from pearlkit.io.tables.writing import table_suffix, write_table
    from pearlkit.store.files import new_file

    suffix = table_suffix(arguments.out)
    rows = (typed_visits if suffix == ".parquet" else visits)(arguments.patients)
    with new_file(arguments.out) as file:
        write_table(file, [rows], suffix)
    say(f"Wrote {arguments.out}. Its people are made up. Try it with --unit patient_id.")


def run_hide(arguments: argparse.Namespace) -> None:
    from pearlkit.api.hide import hide
    from pearlkit.hiding.problem import Options
    from pearlkit.reports.hiding import summary

    names = "max_leak", "fairness", "cells", "features", "seed"
    given = {name: vars(arguments)[name] for name in names}
    options = Options.given(arguments.target is not None, **given)
    columns = arguments.target, arguments.sensitive, _people(arguments)
    reading = _layout(arguments), _conventions(arguments)
    say(summary(hide(arguments.data, *columns, options, arguments.out, *reading)))
    say(f"\nThe encoder, the audit and its page are in {arguments.out}.")


def run_transform(arguments: argparse.Namespace) -> None:
    from pearlkit.api.hide import transform

    reading = _layout(arguments), _conventions(arguments)
    transform(arguments.encoder, arguments.data, arguments.out, *reading)
    say(f"Wrote {arguments.out}.")


def run_test(arguments: argparse.Namespace) -> int:
    from pearlkit.api.compare import compare
    from pearlkit.store.files import whole_folder

    names = "columns", "ignore", "tolerance", "permutations", "seed"
    given = {name: vars(arguments)[name] for name in names}
    with whole_folder(arguments.out) if arguments.out else contextlib.nullcontext() as folder:
        found = compare(arguments.a, arguments.b, **given, **_keywords(arguments))
        if folder:
            found.write(folder)
    say(json.dumps(found.to_json(), indent=2) if arguments.json else str(found))
    return int(arguments.fail_on_difference and found.different)


def run_experiment(argv: list[str]) -> None:
    from pearlkit.cli.config_flags import parse

    config, workdir, flags = parse(argv)
    if flags.distributed or flags.coordinator or flags.num_processes or flags.process_id:
        from pearlkit.devices import join

        join(flags.coordinator, flags.num_processes, flags.process_id)

    from pearlkit.experiments import run

    say(run(config, workdir, flags.skip_finished))
    say(f"\nResults and figures are in {workdir}.")


def _keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags for people and for reading tables, as a Python call takes them."""
    flat = dataclasses.asdict(_people(arguments)) | dataclasses.asdict(_conventions(arguments))
    return flat | {"layout": dataclasses.asdict(_layout(arguments)), "verbose": True}


def _layout(arguments: argparse.Namespace) -> "Layout":
    from pearlkit.io.tables.header import Layout

    names = ("header_row", "separator", "sheet", "totals", "quotes")
    return Layout(**{name: vars(arguments)[name] for name in names})


def _conventions(arguments: argparse.Namespace) -> "Conventions":
    from pearlkit.table.notation import Conventions

    day_first = arguments.dates and arguments.dates == "day-first"
    return Conventions(DECIMAL_MARKS.get(arguments.decimal), day_first)


def _people(arguments: argparse.Namespace) -> "People":
    from pearlkit.table.people import People

    return People(arguments.unit, arguments.per_row, arguments.blank_is_person)
