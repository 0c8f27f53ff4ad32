"""One kind of page for every report: a single HTML file that needs no network and no script."""

import base64
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2

from pearlkit.store.files import whole_file


class Heading(NamedTuple):
    text: str


class Verdict(NamedTuple):
    title: str
    text: str
    good: bool | None  # None is neither.


class Points(NamedTuple):
    items: Sequence[str]


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Pictures(NamedTuple):
    """PNG files, side by side where there is room, each with its description."""

    files: dict[Path, str]


Block = str | Heading | Verdict | Points | Grid | Pictures  # A `str` is a paragraph.


def write_page(path: Path, title: str, blocks: Sequence[Block], *, publishable: bool) -> None:
    """All text is escaped, so users' text stays text."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["inline"] = lambda file: base64.b64encode(file.read_bytes()).decode()
    source = resources.files("pearlkit.reports").joinpath("page.html").read_text("utf-8")
    typed = [(type(block).__name__, block) for block in blocks]
    page = environment.from_string(source).render(
        title=title, blocks=typed, publishable=publishable
    )
    with whole_file(path) as file:
        file.write(page.encode(errors="replace"))
