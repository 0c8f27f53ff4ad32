"""Deka and Sutherland (2022): a kernel that sees one attribute and not another."""

import functools
from pathlib import Path

from pearlkit.experiments.kernel_settings import ROLES, Data, Settings, load
from pearlkit.experiments.kernel_training import embed, table_row, train_kernel, validation_power
from pearlkit.reports.curves import draw_power
from pearlkit.reports.figures import shortened
from pearlkit.reports.text import text_table
from pearlkit.store.formats import Document
from pearlkit.terminal import track
from pkernel import hiding

__all__ = ["Settings", "load", "run"]

Table = dict[str, dict[str, float]]


def run(settings: Settings, data: Data, workdir: Path) -> tuple[Document, str]:
    validate = functools.partial(validation_power, settings, data)
    state, log = train_kernel(settings, data, workdir, validate)
    table = score(settings, data, state)

    title = f"Objective: {settings.objective}. Data: {data.name}."
    examples = {
        shortened(name, 40): images
        for pair, groups in zip(data.pairs.values(), data.splits["validation"], strict=False)
        for name, images in zip(pair.names, groups, strict=True)
        if data.holds_images
    }
    names = dict(zip(ROLES, settings.pairs, strict=False))
    draw_power(workdir / "power.png", log, names, examples, title)
    compared = {name: pair.names for name, pair in data.pairs.items()}
    results = {"data": data.name, "objective": settings.objective, "groups": compared}
    lines = [title, method(settings, data), *(f"{a} against {b}." for a, b in compared.values())]
    return results | {"table": table}, "\n".join([*lines, "", text_table("Attribute", table)])


def score(settings: Settings, data: Data, state: hiding.State) -> Table:
    """The paper's table, on the test records."""
    tests = list(zip(settings.pairs, data.splits["test"], strict=False))
    return {
        name: table_row(settings, *(embed(settings, state, inputs) for inputs in groups))
        for name, groups in track(tests, "Testing")
    }


def method(settings: Settings, data: Data) -> str:
    records = "images" if data.holds_images else "rows"
    return f"{settings.trials} tests at α = 0.05, each on {settings.test_size} {records} a group."
