"""Deka and Sutherland (2022): a kernel on 3D Shapes that sees one factor and not another."""

import functools
from pathlib import Path

from pearlkit.experiments.kernel_settings import ROLES, Data, Settings, load
from pearlkit.experiments.kernel_training import embed, table_row, train_kernel, validation_power
from pearlkit.reports.curves import draw_power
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
        f"{pair.attribute} = {value}": images
        for pair, groups in zip(settings.pairs.values(), data.splits["validation"], strict=False)
        for value, images in zip(pair.values, groups, strict=True)
    }
    names = dict(zip(ROLES, settings.pairs, strict=False))
    draw_power(workdir / "power.png", log, names, examples, title)
    results = {"data": data.name, "objective": settings.objective, "table": table}
    return results, f"{title}\n{method(settings)}\n\n{text_table('Attribute', table)}"


def score(settings: Settings, data: Data, state: hiding.State) -> Table:
    """The paper's table, on the test images."""
    tests = list(zip(settings.pairs, data.splits["test"], strict=False))
    return {
        name: table_row(settings, *(embed(settings, state, images) for images in groups))
        for name, groups in track(tests, "Testing")
    }


def method(settings: Settings) -> str:
    return f"{settings.trials} tests at α = 0.05, each on {settings.test_size} images a group."
