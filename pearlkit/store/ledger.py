"""A ledger: every release about one population, and the most that they may add up to.

Their ε and δ are simply added. That is valid even where each release, and its budget, is chosen in
the light of the earlier ones (Rogers, Roth, Ullman and Vadhan 2016), and anyone can check it.
"""

import contextlib
import dataclasses
import datetime
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import filelock

from pearlkit.errors import UserError
from pearlkit.store.files import require_new
from pearlkit.store.formats import Document, read_json, reading, write_json


@dataclasses.dataclass(frozen=True)
class Charge:
    run: str  # Random, and kept in the run's folder, so that only resuming it is free.
    release: str
    epsilon: float
    delta: float
    unit: str | None


def create(path: Path, epsilon: float, delta: float) -> None:
    require_new(path)
    with _locked(path):
        require_new(path)
        write_json(path, "ledger", {"epsilon": epsilon, "delta": delta, "releases": []})


def read(path: Path) -> Document:
    """The ledger, with what has been spent."""
    if not path.is_file():
        raise UserError(
            f"There is no ledger {path}. Check the path, or use `pearlkit ledger init`."
        )
    book = read_json(path, "ledger")
    with reading(path, "ledger"):
        spent = {
            name: _sum(each[name] for each in book["releases"]) for name in ("epsilon", "delta")
        }
        if not all(0 <= spent[name] <= book[name] for name in spent):
            raise ValueError("It is overspent.")
    return book | {"spent": spent}


def check(path: Path, charge: Charge) -> bool:
    """Refuse a charge that does not fit, or say whether it has yet to be booked."""
    book, fields = read(path), dataclasses.asdict(charge)
    if any(fields.items() <= each.items() and not each["finished"] for each in book["releases"]):
        return False
    for unit in {each["unit"] for each in book["releases"]} - {charge.unit}:
        raise UserError(
            f"{path} protects each {protected(unit)}, and this release would protect each "
            f"{protected(charge.unit)}. Those do not add up. Use the same --unit."
        )
    for name, spent in book["spent"].items():
        if _sum([spent, fields[name]]) > book[name]:
            raise UserError(
                f"{path} has {_sum([book[name], -spent]):g} left of its {name} of {book[name]:g}, "
                f"and this release needs {fields[name]:g}. Lower --{name}, or `sample` or `refit` "
                "an earlier release, which is free."
            )
    return True


@contextlib.contextmanager
def spending(path: Path | None, charge: Charge) -> Iterator[None]:
    """Book the whole budget before the block runs. If that fails or is killed, it stays booked."""
    if path is None:
        yield
        return
    path = path.resolve()  # So that a link shares its target's lock, and is not replaced.
    with _locked(path):
        if check(path, charge):
            today = datetime.date.today().isoformat()
            entry = dataclasses.asdict(charge) | {"date": today, "finished": False}
            book = read_json(path, "ledger")
            write_json(path, "ledger", book | {"releases": [*book["releases"], entry]})
    yield
    with _locked(path):
        book = read_json(path, "ledger")
        for entry in book["releases"]:
            entry["finished"] |= (entry["run"], entry["release"]) == (charge.run, charge.release)
        write_json(path, "ledger", book)


def protected(unit: str | None) -> str:
    return "record" if unit is None else f"person named by {unit!r}"


def _locked(path: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(path.with_name(f".{path.name}.lock"))


def _sum(values: Iterable[float]) -> float:
    """In decimals, so that 0.1 and 0.2 fit into 0.3."""
    return float(sum(Fraction(str(value)) for value in values))
