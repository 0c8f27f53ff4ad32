"""The one path of a release, for the command and for `Synthesizer`: book, measure ║ fit."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

import pearl
from pearlkit.devices import all_devices
from pearlkit.store import ledger
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.measuring import Method, measure
from pearlkit.synthesis.model import Publishable
from pearlkit.synthesis.public_files import Release
from pearlkit.synthesis.statement import statement


@contextlib.contextmanager
def releasing(
    method: Method[Publishable],
    budget: Budget,
    journal: pearl.Journal,
    work: Path,
    ledger_file: Path | None,
    charge: ledger.Charge,
) -> Iterator[Release]:
    """Spend the budget and fit a model, in `work`. It counts as finished after the block."""
    with ledger.spending(ledger_file, charge) as seal, all_devices():
        measured = measure(method, budget, journal, work=work)
        privacy = statement(budget, measured, journal.entries())
        answers = hashlib.sha256(b"".join(each.values.tobytes() for each in journal.entries()))
        seal(answers.hexdigest())
        # Named by its answers, so that a fit to lost ones is never resumed: it holds a second draw.
        (fitting := work / f"fit-{answers.hexdigest()[:8]}").mkdir(exist_ok=True)
        model, _ = measured.fit(fitting)
        yield Release(model, measured, privacy)
