"""The commands and their arguments."""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from pearlkit.defaults import DEFAULT_DELTA
from pearlkit.errors import UserError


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
    add("--schema", type=Path, metavar="FILE", help="a table's public values and bounds")
    add("--rows", type=_at_least(1), metavar="N", help="default: the noised number of real rows")
    add("--target", metavar="COLUMN", help="spend the budget on what predicts this column")
    add("--size", type=_at_least(1), metavar="N", help="crop and resize images to N × N")
    add("--labels", type=_names, default=(), metavar="A,B,…", help="images' labels, if public")

    add = command("sample", _sample, "Draw more rows from a release. This costs no privacy.")
    add("release", type=Path, metavar="DIR", help="a release, or its public/ alone")
    add("--rows", type=_at_least(1), required=True, metavar="N")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet, .npz, …")
    add("--seed", type=_at_least(0), metavar="S", help="draw the same rows each time")
    add("--label", metavar="NAME", help="draw this class only")

    add = command("hide", _hide, "Learn features that keep a target and hide other columns.")
    add("data", metavar="DATA", help="a table file, an .npz of embeddings or images, or images")
    add("--target", required=True, metavar="COLUMN", help="what the features must predict")
    add("--sensitive", required=True, metavar="COLUMN[,COLUMN]", help="what they must not")
    add("--out", type=Path, required=True, metavar="DIR", help="gets the encoder and its audit")
    add("--unit", metavar="COLUMN", help="names each row's person, if people have several rows")
    add("--max-leak", type=float, metavar="AUC", help="for an attacker; default: 0.52")
    add("--fairness", choices=["parity", "equalised-odds"], help="default: parity")
    add("--cells", type=_at_least(2), metavar="K", help="the most values that features may take")
    add("--seed", type=_at_least(0), metavar="S", help="of the split and the training")

    add = command("transform", _transform, "Write each row's features, with an encoder from hide.")
    add("encoder", type=Path, metavar="DIR", help="the folder that hide wrote")
    add("data", metavar="DATA", help="needs neither the target nor the sensitive columns")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet, …")

    add = command("run", None, "Run one of the papers' experiments on public data.")
    add("--config", required=True, metavar="FILE", help="such as configs/shapes.py")
    add("--config.FIELD", metavar="VALUE", help="override a field; write it as --config.seed=1")
    add("--workdir", metavar="DIR", help="default: a new folder under runs/")
    return parser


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
    names = ("schema", "rows", "size", "labels", "target")
    options = {name: vars(arguments)[name] for name in names}
    path = synthesize(arguments.data, budget, arguments.out, **options)
    print(f"Wrote {path}, at epsilon = {budget.epsilon:g} and delta = {budget.delta:g} per record.")
    print(f"{path.parent} may be published. Keep {arguments.out / 'confidential'} to yourself.")


def _sample(arguments: argparse.Namespace) -> None:
    from pearlkit.synthesis.release import sample

    sample(arguments.release, arguments.rows, arguments.out, arguments.seed, arguments.label)
    print(f"Wrote {arguments.rows:,} rows to {arguments.out}.")


def _hide(arguments: argparse.Namespace) -> None:
    from pearlkit.hiding.files import Options, hide
    from pearlkit.reports.hiding import summary

    given = {name: vars(arguments)[name] for name in ("max_leak", "fairness", "cells", "seed")}
    options = Options(**{name: value for name, value in given.items() if value is not None})
    columns = arguments.target, arguments.sensitive, arguments.unit
    print(summary(hide(arguments.data, *columns, options, arguments.out)))
    print(f"\nThe encoder, the audit and the trade-off's picture are in {arguments.out}.")


def _transform(arguments: argparse.Namespace) -> None:
    from pearlkit.hiding.files import transform

    transform(arguments.encoder, arguments.data, arguments.out)
    print(f"Wrote {arguments.out}.")


def _run(argv: list[str]) -> None:
    from pearlkit.cli.config_flags import parse

    config, workdir = parse(argv)

    from pearlkit.experiments import run

    print(run(config, workdir))
    print(f"\nResults and figures are in {workdir}.")
