"""`pearlkit synthesize`: a release in a folder, which resumes if it is stopped."""

import contextlib
import dataclasses
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pearl.privacy.curator import BudgetError, JournalError
from pearlkit.errors import UserError
from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.reading import open_table
from pearlkit.settings import require
from pearlkit.store import ledger
from pearlkit.store.failures import writing
from pearlkit.store.files import fingerprint, require_outside
from pearlkit.store.folders import claim
from pearlkit.store.formats import read_json
from pearlkit.store.journal import FileJournal
from pearlkit.synthesis.asking import asking, from_the_start
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.holdout import Holdout
from pearlkit.synthesis.linked.structure import table_names
from pearlkit.synthesis.opening import Opened, Options, open_private
from pearlkit.synthesis.publishing import CONFIG, publish, stage
from pearlkit.synthesis.release import releasing
from pearlkit.synthesis.sample_size import check_room
from pearlkit.terminal import note

_OUR_LAYOUT = Layout(header_row=1, separator=",", totals="keep", quotes="multiline")


def synthesize(
    source: str | Sequence[str],
    budget: Budget,
    out: Path,
    options: Options,
    rows: int | None = None,
    holdout: float | None = None,
    ledger_file: Path | None = None,
) -> Path:
    """Write a release to `out`/public, and return its synthetic file, or itself for several.

    Args:
        source: The path of the real data, or those of several tables, with the people's first.
        budget: What the release may spend.
        out: New, empty, or left unfinished by a run with the same settings.
        options: How the data is read, and what is public about it.
        rows: How many records. By default, the noised number of real ones.
        holdout: The share of the people who are set aside, to evaluate the release on.
        ledger_file: Where the release is booked first.
    """
    paths = [source] if isinstance(source, str) else list(source)
    for path in paths:
        require_outside(out, path)
    usable = holdout is None or 0.001 <= holdout <= 0.99
    require(usable, "holdout", holdout, "a fraction, such as 0.2, from 0.001 to 0.99")
    with writing(out):
        before = read_json(out / CONFIG, "config") if (out / CONFIG).exists() else {}
    run, secret = (before.get(name) or secrets.token_hex(16) for name in ("run", "split"))
    unit = options.people.unit
    charge = ledger.Charge(run, str(out.resolve()), budget.epsilon, budget.delta, unit)
    if ledger_file:
        ledger.check(ledger_file, charge)
    split = Holdout(holdout, secret) if holdout else None
    data = paths[0] if len(paths) == 1 else dict(zip(table_names(paths), paths, strict=True))
    opened = open_private(data, options, split)
    opened.size.check_limit(rows or 0)
    check_room(rows or 0, opened.size.row_bytes, out)
    config = {
        "run": run,
        "split": secret,
        "data": fingerprint(data)
        if isinstance(data, str)
        else [[n, fingerprint(p)] for n, p in data.items()],
        "ledger": ledger_file and str(ledger_file.resolve()),
        "holdout": holdout,
        **options.to_json(),
        "conventions": from_the_start(out, options.conventions),
        **dataclasses.asdict(budget),
        # No one chooses it, so a run that an earlier release began may go on with today's.
        "recipe": before.get("recipe") or dataclasses.asdict(opened.method.recipe),  # type: ignore[call-overload]
    }
    with claim(out, config, CONFIG, last_output="public"), asking(out, options.conventions):
        work = out / "confidential"
        journal = FileJournal(work / "journal")
        with (
            _replaying(out, journal),
            releasing(opened.method, budget, journal, work, ledger_file, charge) as release,
        ):
            if holdout:
                release.privacy["holdout"] = holdout
            staged = stage(release, out, rows)
            if opened.parts:
                _evaluate(work / "evaluation", staged, opened, options)
            return publish(staged, out)


@contextlib.contextmanager
def _replaying(out: Path, journal: FileJournal) -> Iterator[None]:
    is_resumed = bool(journal.entries())
    try:
        yield
    except (BudgetError, JournalError) as error:
        if not is_resumed:
            raise
        raise UserError(
            f"The run in {out} was begun by a version of pearlkit that read this data otherwise. "
            "Finish it with that version, or name a new folder. What it spent stays spent."
        ) from error


def _evaluate(folder: Path, path: Path, opened: Opened, options: Options) -> None:
    from pearlkit.api.evaluate import evaluate  # Slow to import.

    name, (real, held_out) = str(path), opened.parts
    made: Any
    if isinstance(real, EmbeddingSet):
        made = path
    elif isinstance(real, dict):
        made = {own: open_table(path / f"{own}.csv", layout=_OUR_LAYOUT) for own in real}
    else:
        made = open_images(name) if is_image_source(name) else open_table(path, layout=_OUR_LAYOUT)
    shutil.rmtree(folder, ignore_errors=True)  # Of a sample that was never published.
    try:
        reading = dataclasses.asdict(options.people) | dataclasses.asdict(options.conventions)
        reading |= {"analyses": options.analyses}
        reading |= {"order": options.order} if options.order else {}
        reading |= {"schema": options.schema} if isinstance(real, dict) else {}
        found = evaluate(
            real, made, holdout=held_out, target=opened.target, verbose=True, **reading
        )
        found.save(folder)
        note(f"The evaluation is in {folder / 'report.html'}.")
    except Exception as error:  # It read private rows, so it must not decide what is published.
        note(f"Warning: the release could not be evaluated. {error}")
