"""Progress bars and notes for the operator. They go to stderr, so stdout holds only results."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` under a progress bar."""
    _, *bar = Progress.get_default_columns()
    label = TextColumn("{task.description:<24}", markup=False)  # Users' text stays text.
    with Progress(
        label, *bar, TimeElapsedColumn(), console=Console(stderr=True), redirect_stdout=False
    ) as progress:
        yield from progress.track(items, total=total, description=description)


def note(message: str) -> None:
    """Tell the operator something. The operator sees the data, so it may be confidential."""
    print(message, file=sys.stderr)
