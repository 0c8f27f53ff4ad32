"""The commands and their arguments."""

import argparse
import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from pearlkit.defaults import DEFAULT_DELTA
from pearlkit.errors import UserError

if TYPE_CHECKING:
    from pearlkit.io.header import Layout
    from pearlkit.schema.notation import Conventions
    from pearlkit.synthesis.private import TableOptions

_UNIT = "names each row's person, if people have several rows"
_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\x1f"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def dispatch(argv: list[str]) -> None:
    if argv[:1] == ["run"] and not {"-h", "--help"} & set(argv):
        _run(argv)  # Its flags depend on the config, so absl reads them.
    else:
        arguments = _parser().parse_args(argv)
        arguments.command(arguments)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pearlkit",
        description="Share data without giving away what must stay private.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable | None, summary: str) -> Callable[..., argparse.Action]:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.set_defaults(command=run)
        return own.add_argument

    add = command(
        "synthesize", _synthesize, "Make a differentially private synthetic table or image set."
    )
    add("data", metavar="DATA", help="a table file, a folder of images, .npz, .h5 or tfds:NAME")
    add("--epsilon", type=float, required=True, metavar="E", help="the budget; 1 is usual")
    add("--out", type=Path, required=True, metavar="DIR", help="publish only its public/")
    add("--delta", type=float, default=DEFAULT_DELTA, metavar="D", help="default: %(default)s")
    add("--schema", type=Path, metavar="FILE", help="what is public about a table's columns")
    add("--unit", metavar="COLUMN", help=_UNIT)
    add("--rows", type=_at_least(1), metavar="N", help="default: the noised number of real rows")
    add("--target", metavar="COLUMN", help="spend the budget on what predicts this column")
    add("--size", type=_at_least(1), metavar="N", help="crop and resize images to N × N")
    add("--labels", type=_names, default=(), metavar="A,B,…", help="images' labels, if public")
    _add_layout(add)
    _add_conventions(add)

    add = command("sample", _sample, "Draw more rows from a release. This costs no privacy.")
    add("release", type=Path, metavar="DIR", help="a release, or its public/ alone")
    add("--rows", type=_at_least(1), required=True, metavar="N")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet, .npz, …")
    add("--seed", type=_at_least(0), metavar="S", help="draw the same rows each time")
    add("--label", metavar="NAME", help="draw this class only")

    add = command("schema", _schema, "Draft a schema to edit. It holds real values: not private.")
    add("data", type=Path, metavar="DATA", help="a table file")
    add("--out", type=Path, required=True, metavar="FILE", help="such as schema.json")
    add("--unit", metavar="COLUMN", help=_UNIT)
    _add_layout(add)
    _add_conventions(add)

    add = command(
        "example", _example, "Write a made-up table of hospital visits, to try things on."
    )
    add("--out", type=Path, required=True, metavar="FILE", help="such as visits.csv")
    add("--patients", type=_at_least(1), default=30_000, metavar="N", help="default: %(default)s")

    add = command("hide", _hide, "Learn features that keep a target and hide other columns.")
    add("data", metavar="DATA", help="a table file, an .npz of embeddings or images, or images")
    add("--target", required=True, metavar="COLUMN", help="what the features must predict")
    add("--sensitive", required=True, metavar="COLUMN[,COLUMN]", help="what they must not")
    add("--out", type=Path, required=True, metavar="DIR", help="gets the encoder and its audit")
    add("--unit", metavar="COLUMN", help=_UNIT)
    add("--max-leak", type=float, metavar="AUC", help="for an attacker; default: 0.52")
    add("--fairness", choices=["parity", "equalised-odds"], help="default: parity")
    add("--cells", type=_at_least(2), metavar="K", help="the most values that features may take")
    add("--seed", type=_at_least(0), metavar="S", help="of the split and the training")
    _add_layout(add)

    add = command("transform", _transform, "Write each row's features, with an encoder from hide.")
    add("encoder", type=Path, metavar="DIR", help="the folder that hide wrote")
    add("data", metavar="DATA", help="needs neither the target nor the sensitive columns")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet, …")
    _add_layout(add)

    add = command("test", _test, "Test whether two data sets differ, and say where.")
    add("a", metavar="A", help="a table file, an .npy or .npz of embeddings, or images")
    add("b", metavar="B", help="another of the same kind")
    add("--unit", metavar="COLUMN", help=_UNIT)
    add("--json", action="store_true", help="print the findings as JSON")
    add("--out", type=Path, metavar="DIR", help="a new folder for a page with pictures")
    add("--permutations", type=_at_least(19), default=999, metavar="N", help="default: 999")
    add("--seed", type=_at_least(0), metavar="S", help="of the permutations")
    _add_layout(add)
    _add_conventions(add)

    add = command("run", None, "Run one of the papers' experiments on public data.")
    add("--config", required=True, metavar="FILE", help="such as configs/shapes.py")
    add("--config.FIELD", metavar="VALUE", help="override a field; write it as --config.seed=1")
    add("--workdir", metavar="DIR", help="default: a new folder under runs/")
    return parser


def _add_layout(add: Callable[..., argparse.Action]) -> None:
    add("--header-row", type=_at_least(1), metavar="N", help="a table's, counted from 1")
    add("--no-header", dest="header_row", action="store_const", const=0, help="it has none")
    add("--separator", type=_separator, metavar="C", help="a character, tab, space or none")
    add("--sheet", metavar="NAME", help="of a workbook")


def _add_conventions(add: Callable[..., argparse.Action]) -> None:
    add("--decimal", choices=_MARKS, metavar="point|comma", help="where 1,234 leaves it open")
    add("--dates", choices=["day-first", "month-first"], help="where 01/02/2024 leaves it open")


def _layout(arguments: argparse.Namespace) -> "Layout":
    from pearlkit.io.header import Layout

    return Layout(arguments.header_row, arguments.separator, arguments.sheet)


def _conventions(arguments: argparse.Namespace) -> "Conventions":
    from pearlkit.schema.notation import Conventions

    day_first = arguments.dates and arguments.dates == "day-first"
    return Conventions(_MARKS.get(arguments.decimal), day_first)


def _table_options(arguments: argparse.Namespace) -> "TableOptions":
    from pearlkit.synthesis.private import TableOptions

    schema, target, unit = map(vars(arguments).get, ("schema", "target", "unit"))
    return TableOptions(schema, target, unit, _layout(arguments), _conventions(arguments))


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab, space or none")
    return separator


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return whole_number


def _names(text: str) -> tuple[str, ...]:
    """Names between commas. One that holds a comma is in double quotes, as in a CSV file."""
    names = [name for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]
    if not (names and all(names)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of names, such as cat,dog")
    return tuple(names)


def _synthesize(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.release import Budget, synthesize

    budget = Budget(arguments.epsilon, arguments.delta)
    sizes = arguments.rows, arguments.size, arguments.labels
    path = synthesize(arguments.data, budget, arguments.out, _table_options(arguments), *sizes)
    each = "record" if arguments.unit is None else "person"
    print(f"Wrote {path}, at epsilon = {budget.epsilon:g} and delta = {budget.delta:g} per {each}.")
    print(f"{path.parent} may be published. Keep {arguments.out / 'confidential'} to yourself.")


def _sample(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.sampling import sample

    sample(arguments.release, arguments.rows, arguments.out, arguments.seed, arguments.label)
    print(f"Wrote {arguments.rows:,} rows to {arguments.out}.")


def _schema(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.draft import write_draft

    write_draft(arguments.data, _table_options(arguments), arguments.out)
    print(
        f"Wrote {arguments.out}. It holds real values and is NOT private. Its top says what to do."
    )


def _example(arguments: argparse.Namespace) -> None:
    from pearlkit.io.visits import visits
    from pearlkit.io.writing import table_suffix, write_table
    from pearlkit.store.files import require_new, whole_file

    require_new(arguments.out)
    with whole_file(arguments.out) as file:
        write_table(file, [visits(arguments.patients)], table_suffix(arguments.out))
    print(f"Wrote {arguments.out}. Its people are made up. Try it with --unit patient_id.")


def _hide(arguments: argparse.Namespace) -> None:
    from pearlkit.hiding.files import Options, hide
    from pearlkit.reports.hiding import summary

    given = {name: vars(arguments)[name] for name in ("max_leak", "fairness", "cells", "seed")}
    options = Options(**{name: value for name, value in given.items() if value is not None})
    columns = arguments.target, arguments.sensitive, arguments.unit
    print(summary(hide(arguments.data, *columns, options, arguments.out, _layout(arguments))))
    print(f"\nThe encoder, the audit and the trade-off's picture are in {arguments.out}.")


def _transform(arguments: argparse.Namespace) -> None:
    from pearlkit.hiding.files import transform

    transform(arguments.encoder, arguments.data, arguments.out, _layout(arguments))
    print(f"Wrote {arguments.out}.")


def _test(arguments: argparse.Namespace) -> None:
    from pearlkit.comparison.files import compare_files
    from pearlkit.reports.comparison import summary

    reading = arguments.unit, _layout(arguments), _conventions(arguments)
    running = arguments.permutations, arguments.seed, arguments.out
    findings = compare_files((arguments.a, arguments.b), *reading, *running)
    print(json.dumps(findings, indent=2) if arguments.json else summary(findings))


def _run(argv: list[str]) -> None:
    from pearlkit.cli.config_flags import parse

    config, workdir = parse(argv)

    from pearlkit.experiments import run

    print(run(config, workdir))
    print(f"\nResults and figures are in {workdir}.")
