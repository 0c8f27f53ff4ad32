"""A release: one private file in, one folder that is safe to publish out."""

import dataclasses
import shutil
import zlib
from pathlib import Path

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.shapes import LOOKALIKE
from pearlkit.reports.images import draw_grid
from pearlkit.store.files import fingerprint, move
from pearlkit.store.folders import claim
from pearlkit.store.journal import FileJournal
from pearlkit.synthesis import recipes
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.domains import ImageDomain
from pearlkit.synthesis.fitting import fit, fit_table
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.model import Model
from pearlkit.synthesis.private import PrivateImages, TableOptions, open_private
from pearlkit.synthesis.published import Published
from pearlkit.synthesis.statement import statement
from pearlkit.synthesis.table_model import TableModel


def synthesize(
    source: str,
    budget: Budget,
    out: Path,
    options: TableOptions,
    rows: int | None = None,
    size: int | None = None,
    labels: tuple[str, ...] = (),
) -> Path:
    """Write a release to `out`/public, and return its synthetic file.

    It has `rows` records or, by default, the noised number of real ones. Images are resized to
    `size`, and `labels` declares their classes as public.
    """
    if Path(source).is_dir() and out.resolve().is_relative_to(Path(source).resolve()):
        raise UserError(f"{out} is inside {source}, so it would be read as data. Name another.")
    data = open_private(source, options, size, labels)
    recipe: recipes.ImageRecipe | recipes.TableRecipe = (
        recipes.IMAGES if isinstance(data, PrivateImages) else recipes.TABLES
    )
    config = {
        "data": fingerprint(source),
        "schema": options.schema and fingerprint(str(options.schema)),
        "size": size,
        "labels": labels,
        "target": options.target,
        "unit": options.unit,
        # The conventions are left out, since a run that stops to ask for one must resume with it.
        "layout": dataclasses.asdict(options.layout),
        **dataclasses.asdict(budget),
        "recipe": dataclasses.asdict(recipe),
    }
    with claim(out, config, "confidential/config.json", last_output="public"):
        work = out / "confidential"
        journal = FileJournal(work / "journal")
        measured = measure(data, recipe, budget, journal)
        # Named by its answers, so that a fit to lost ones is never resumed: it holds a second draw.
        fitting = work / f"fit-{zlib.crc32(journal.entries()[-1].values.tobytes()):08x}"
        fitting.mkdir(exist_ok=True)
        model: Model | TableModel
        if isinstance(recipe, recipes.TableRecipe):
            model, _ = fit_table(measured, recipe, fitting)
        else:
            model, _ = fit(measured, recipe, fitting)

        staged, rng = work / "staged", np.random.default_rng()
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        claims = statement(budget, recipe.neighbours, measured, journal.entries())
        published = Published.of(model, measured, claims)
        synthetic = f"synthetic{model.domain.suffix}"
        published.write(staged)
        model.write_sample(staged / synthetic, rows or published.rows, rng)
        if isinstance(model, Model) and isinstance(model.domain, ImageDomain):
            shown = np.resize(np.arange(min(len(model.domain.classes), 10)), 100)
            origin = ", from a look-alike of 3D Shapes" * (source == LOOKALIKE)
            title = f"Synthetic, ε = {budget.epsilon:g}{origin}"
            draw_grid(staged / "samples.png", *model.domain.decode(model.draw(shown, rng)), title)
        move(staged, out / "public")
    return out / "public" / synthetic
