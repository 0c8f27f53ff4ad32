"""The commands and their arguments."""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from pearlkit.cli import actions
from pearlkit.defaults import DECIMAL_MARKS, DEFAULT_DELTA, FAMILIES, LEDGER_DELTA, REPLICATES
from pearlkit.errors import UserError

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\x1f"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def dispatch(argv: list[str]) -> int:
    """The exit status."""
    if argv[:1] == ["run"] and not {"-h", "--help"} & set(argv):
        actions.run_experiment(argv)  # Its flags depend on the config, so absl reads them.
        return 0
    arguments = _parser().parse_args(argv)
    return arguments.command(arguments) or 0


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
        "synthesize",
        actions.run_synthesize,
        "Make a differentially private synthetic table or image set.",
    )
    add("data", metavar="DATA", help="a table file, a folder of images, .npz, .h5 or tfds:NAME")
    add("tables", nargs="*", default=[], metavar="TABLE", help="more rows of the people in DATA")
    add("--epsilon", type=float, required=True, metavar="E", help="the budget; 1 is usual")
    add("--out", type=Path, metavar="DIR", help="publish only its public/")
    add("--delta", type=float, default=DEFAULT_DELTA, metavar="D", help="default: %(default)s")
    add("--schema", type=Path, metavar="FILE", help="what is public about a table's columns")
    _add_people(add)
    add("--order", metavar="COLUMN", help="orders each person's rows, such as a date")
    add("--rows", type=_at_least(1), metavar="N", help="default: the noised number of real rows")
    add("--target", metavar="COLUMN", help="spend the budget on what predicts this column")
    add("--hide", type=_names, default=(), metavar="COLUMN", help="teach models to ignore it")
    _add_analyses(add, "measure this regression for infer")
    add("--holdout", type=float, metavar="FRACTION", help="set people aside, and evaluate on them")
    add("--ledger", type=Path, metavar="FILE", help="book the release there first")
    add("--dry-run", action="store_true", help="forecast the error from --schema and --rows")
    add("--size", type=_at_least(1), metavar="N", help="crop and resize images to N × N")
    add("--channels", type=int, choices=[1, 3], help="make images grey (1) or colour (3)")
    add("--labels", type=_names, default=(), metavar="A,B,…", help="images' labels, if public")
    _add_layout(add)
    _add_conventions(add)

    add = command(
        "sample", actions.run_sample, "Draw more rows from a release. This costs no privacy."
    )
    add("release", type=Path, metavar="DIR", help="a release, or its public/ alone")
    add("--rows", type=_at_least(1), required=True, metavar="N")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet, .npz, or a folder")
    add("--seed", type=_at_least(0), metavar="S", help="draw the same rows each time")
    add("--label", metavar="NAME", help="draw this class only")
    add(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="draw only such rows: sex=F, age=30..39 or 'age>=65'; it may be repeated",
    )

    add = command(
        "infer", actions.run_infer, "Give a regression's valid intervals. This costs no privacy."
    )
    add("release", type=Path, metavar="DIR", help="a release, or its public/ alone")
    add("formula", metavar="FORMULA", help="such as 'died ~ age + sex' or 'Surv(days, died) ~ age'")
    add("--family", choices=FAMILIES, help="default: as declared, or by the outcome's type")
    add("--json", action="store_true", help="print the terms as JSON")

    add = command(
        "replicates",
        actions.run_replicates,
        "Write tables that show any statistic's uncertainty. This costs no privacy.",
    )
    add("release", type=Path, metavar="DIR", help="a release, or its public/ alone")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add("--count", type=_at_least(5, 999), default=REPLICATES, metavar="N", help="default: 20")
    add("--seed", type=_at_least(0), metavar="S", help="draw the same tables each time")

    add = command(
        "refit", actions.run_refit, "Fit a new generator to a release. This costs no privacy."
    )
    add("release", type=Path, metavar="DIR", help="a release, or its public/ alone")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--rows", type=_at_least(1), metavar="N", help="default: the noised number of real rows")

    add = command(
        "ledger",
        actions.run_ledger,
        "Start or show the account of all releases about one population.",
    )
    add("action", choices=["init", "show"])
    add("file", type=Path, metavar="FILE")
    add("--epsilon", type=float, metavar="E", help="for init: the most that releases may add up to")
    add("--delta", type=float, metavar="D", help=f"likewise; default: {LEDGER_DELTA}")

    add = command(
        "evaluate",
        actions.run_evaluate,
        "Judge any tool's synthetic data. The result is not private.",
    )
    add("real", metavar="REAL", help="what it was made from: a table, a folder of them, or images")
    add("synthetic", metavar="SYNTHETIC")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder for the page")
    add("--holdout", metavar="FILE", help="real records that the generator has not seen")
    add("--target", metavar="COLUMN", help="train models to predict this column")
    _add_analyses(add, "fit this regression to both")
    add("--schema", type=Path, metavar="FILE", help="names a target, and what may not predict it")
    _add_people(add)
    add("--order", metavar="COLUMN", help="orders each person's rows, such as a date")
    add("--json", action="store_true", help="print the findings as JSON")
    _add_layout(add)
    _add_conventions(add)

    add = command(
        "schema", actions.run_schema, "Draft a schema to edit. It holds real values: not private."
    )
    add("data", type=Path, metavar="DATA", help="a table file")
    add("--out", type=Path, required=True, metavar="FILE", help="such as schema.json")
    _add_people(add)
    _add_layout(add)
    _add_conventions(add)

    add = command(
        "example",
        actions.run_example,
        "Write a made-up table of hospital visits, to try things on.",
    )
    add("--out", type=Path, required=True, metavar="FILE", help="such as visits.csv")
    add("--patients", type=_at_least(1, 10**6), default=30_000, metavar="N", help="default: 30000")
    add("--linked", action="store_true", help="write patients, visits and labs to a new folder")

    add = command(
        "hide", actions.run_hide, "Learn features that hide some columns and keep the rest."
    )
    add("data", metavar="DATA", help="a table file, an .npz of embeddings or images, or images")
    add("--target", metavar="COLUMN", help="what the features must predict; default: anything")
    add("--sensitive", required=True, metavar="COLUMN[,COLUMN]", help="what they must hide")
    add("--out", type=Path, required=True, metavar="DIR", help="gets the encoder and its audit")
    _add_people(add)
    add("--max-leak", type=float, metavar="AUC", help="default: 0.55, or 0.52 with a target")
    add("--features", type=_at_least(1), metavar="N", help="how many general-purpose features")
    add("--fairness", choices=["parity", "equalised-odds"], help="default: parity")
    add("--cells", type=_at_least(2), metavar="K", help="the most clusters: values of the features")
    add("--seed", type=_at_least(0), metavar="S", help="of the split and the training")
    _add_layout(add)
    _add_conventions(add)

    add = command(
        "transform", actions.run_transform, "Write each row's features, with an encoder from hide."
    )
    add("encoder", type=Path, metavar="DIR", help="the folder that hide wrote")
    add("data", metavar="DATA", help="needs neither the target nor the sensitive columns")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .parquet, …")
    add("--per-row", action="store_true", help="changes nothing: each row is encoded on its own")
    _add_layout(add)
    _add_conventions(add)

    add = command("test", actions.run_test, "Test whether two data sets differ, and say where.")
    add("a", metavar="A", help="a table file, an .npy or .npz of embeddings, or images")
    add("b", metavar="B", help="another of the same kind")
    _add_people(add)
    for flag, use in (("--columns", "compare only these"), ("--ignore", "leave these out")):
        add(flag, type=_names, action="extend", default=[], metavar="COLUMN[,COLUMN]", help=use)
    add("--tolerance", type=float, metavar="MMD2", help="the largest effect that does not matter")
    add("--fail-on-difference", action="store_true", help="exit with status 1 if they differ")
    add("--json", action="store_true", help="print the findings as JSON")
    add("--out", type=Path, metavar="DIR", help="a new folder for a page with pictures")
    add("--permutations", type=_at_least(19, 10**4), default=999, metavar="N", help="default: 999")
    add("--seed", type=_at_least(0), metavar="S", help="of the permutations")
    _add_layout(add)
    _add_conventions(add)

    add = command("run", None, "Run one of the papers' experiments on public data.")
    add("--config", required=True, metavar="FILE", help="such as configs/shapes.py")
    add("--config.FIELD", metavar="VALUE", help="override a field; write it as --config.seed=1")
    add("--workdir", metavar="DIR", help="default: a new folder under runs/")
    add("--skip_finished", action="store_true", help="a finished folder is no error")
    add("--distributed", action="store_true", help="join the other hosts of a pod or a Slurm job")
    add("--coordinator", metavar="HOST:PORT", help="elsewhere; with --num_processes, --process_id")
    return parser


def _add_people(add: Callable[..., argparse.Action]) -> None:
    add("--unit", metavar="COLUMN", help="names each row's person, if people have several rows")
    add("--per-row", action="store_true", help="each row is another person")
    add("--blank-is-person", action="store_true", help="so is each row whose --unit is blank")


def _add_analyses(add: Callable[..., argparse.Action], use: str) -> None:
    text = f"{use}: 'died ~ age + sex'; it may be repeated"
    add("--analysis", dest="analyses", action="append", default=[], metavar="FORMULA", help=text)


def _add_layout(add: Callable[..., argparse.Action]) -> None:
    add("--header-row", type=_at_least(1), metavar="N", help="a table's, counted from 1")
    add("--no-header", dest="header_row", action="store_const", const=0, help="it has none")
    add("--separator", type=_separator, metavar="C", help="a character, tab, space or none")
    add("--sheet", metavar="NAME", help="of a workbook, or the table of an SQLite database")
    add("--totals", choices=["keep", "drop"], help="where many rows look like totals")
    add("--quotes", choices=["multiline", "stray"], help="where quotes may have joined rows")


def _add_conventions(add: Callable[..., argparse.Action]) -> None:
    add(
        "--decimal", choices=DECIMAL_MARKS, metavar="point|comma", help="where 1,234 leaves it open"
    )
    add("--dates", choices=["day-first", "month-first"], help="where 01/02/2024 leaves it open")


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab, space or none")
    return separator


def _at_least(least: int, most: int | None = None) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        if most is not None and int(text) > most:
            raise argparse.ArgumentTypeError(f"{text} is over the limit of {most:,}")
        return int(text)

    return whole_number


def _names(text: str) -> tuple[str, ...]:
    """Names between commas. One that holds a comma is in double quotes, as in a CSV file."""
    names = [name for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]
    if not (names and all(names)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of names, such as cat,dog")
    return tuple(names)
