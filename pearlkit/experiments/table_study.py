"""Liew, Takahashi and Ueno (2022), on a public table: the slides' Table 2 and their histogram.

It runs the parts that `pearlkit synthesize` runs, but with keyed noise, so it has no guarantee.
"""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pearlkit.errors import UserError, naming
from pearlkit.experiments.own_networks import check_generator
from pearlkit.experiments.own_table import described
from pearlkit.experiments.public_noise import budget_for, epsilon_label, measure_public
from pearlkit.experiments.records import open_records
from pearlkit.experiments.runs import require_source, slug
from pearlkit.experiments.scores.marginals import equal_bins, mean_tvd
from pearlkit.experiments.scores.utility import is_positive, ten_classifiers
from pearlkit.experiments.splits import split_rows
from pearlkit.io.data import holds_embeddings
from pearlkit.io.images.npz import read_members
from pearlkit.io.tables.reading import open_table
from pearlkit.reports.tables import draw_histogram, draw_marginals
from pearlkit.reports.text import summary_table
from pearlkit.settings import require, require_positive
from pearlkit.store.formats import Document
from pearlkit.synthesis import recipes
from pearlkit.synthesis.published.domains import TableVectors
from pearlkit.synthesis.published.method import DeclaredRows, PublishedTableMethod
from pearlkit.synthesis.published.recipe import Recipe
from pearlkit.synthesis.tables.method import TableMethod
from pearlkit.synthesis.tables.private import PrivateTable
from pearlkit.table import Categorical, Numeric, Schema, Table, Values, read_schema
from pearlkit.table.cells import gather
from pearlkit.table.parse import bounded, parse
from pearlkit.table.schema import check_header
from pearlkit.table.table import joined

# The slides' Table 2: ROC and PRC, on the authors' split of Adult at ε = 1.
_SLIDES = {"Real data": (0.765, 0.654), "DP-MERF": (0.641, 0.536), "PEARL": (0.721, 0.618)}
_AUTHORS_NUMBERS = "age fnlwgt education-num capital-gain capital-loss hours-per-week"
_AUTHORS_CATEGORIES = (
    "education workclass marital-status occupation relationship race sex native-country income"
)


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/adult.py explains each field."""

    data: str
    seed: int
    epsilon: float
    delta: float
    recipe: Recipe
    merf_lengthscale: float
    histogram: str
    schema: str
    train_file: str
    test_file: str
    target: str = ""
    attributes: str = ""
    held_out: float = 0.2

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require_positive(self, "merf_lengthscale")
        require(0 < self.held_out < 1, "held_out", self.held_out, "between 0 and 1")
        budget_for(self.epsilon, self.delta)


class Data(NamedTuple):
    train: Table
    test: Table


def load(settings: Settings) -> Data:
    require_source(settings.data, "data")
    path = Path(settings.data)
    if path.is_dir():
        require(not settings.target, "target", settings.target, "empty, since the schema names it")
        data = read_folder(path, settings.schema, settings.train_file, settings.test_file)
    else:
        data = _authors_split(path) if _is_authors(settings.data) else _own_split(settings)
    check_generator(settings.recipe, TableVectors(data.train.schema))
    return data


def _is_authors(source: str) -> bool:
    return Path(source).suffix.lower() == ".npz" and not holds_embeddings(source)


def _own_split(settings: Settings) -> Data:
    """The same rows are held out for every seed."""
    table = described(open_records(settings.data, settings.attributes, 0), settings.target)
    data = Data(*map(table.take, split_rows(len(table), [settings.held_out], seed=0)))
    if any(len(np.unique(is_positive(part))) < 2 for part in data):
        raise UserError(
            f"The training rows or the held-out rows of {settings.data} lack a class of "
            f"{settings.target!r}. Use more rows, or change held_out."
        )
    return data


def read_folder(folder: Path, schema_file: str, *files: str) -> Data:
    schema = read_schema(folder / schema_file)
    require(
        schema.categorical_target is not None,
        "The schema's target",
        schema.target,
        "a categorical column",
    )
    for column in schema.columns:
        plain = isinstance(column, Numeric) and not (column.words or column.date)
        require(
            plain or isinstance(column, Categorical), "A column", column.name, "numbers or values"
        )
    return Data(*(read_file(schema, folder / name) for name in files))


def read_file(schema: Schema, path: Path) -> Table:
    """The rows that fit the schema, with their numbers clipped to its bounds."""
    raw = open_table(path, schema.names)
    with naming(path):
        check_header(schema.names, raw.header)
    table = parse(gather(raw).records(), schema)
    table = table.take(~np.any([values.is_unknown for values in table.columns.values()], axis=0))
    return table.replaced(*map(bounded, table.columns.values()))


def as_published(
    table: Table, recipe: Recipe, epsilon: float, delta: float, seed: int, folder: Path
) -> tuple[Table, Document]:
    """Synthetic rows, and a statement that claims nothing for them."""
    folder.mkdir(parents=True, exist_ok=True)
    method = PublishedTableMethod(DeclaredRows(table), recipe)
    measured, privacy = measure_public(method, epsilon, delta, seed)
    model, _ = measured.fit(folder)
    return model.in_memory(round(measured.rows), np.random.default_rng(seed)), privacy


def _by_default(table: Table, settings: Settings, folder: Path) -> tuple[Table, Document]:
    """The same by the product's method, for the paper's neighbours."""
    folder.mkdir(parents=True, exist_ok=True)
    recipe = dataclasses.replace(recipes.TABLES, neighbours=settings.recipe.neighbours)
    method = TableMethod(PrivateTable.of(table), recipe)
    measured, privacy = measure_public(method, settings.epsilon, settings.delta, settings.seed)
    model, _ = measured.fit(folder)
    return joined(model.sample(round(measured.rows), np.random.default_rng(settings.seed))), privacy


def run(settings: Settings, data: Data, workdir: Path) -> tuple[Document, str]:
    published, schema = settings.recipe, data.train.schema
    merf = dataclasses.replace(published, critic_period=0, lengthscale=settings.merf_lengthscale)
    tables, privacy = {"Real data": data.train}, {}
    for name, recipe in {"DP-MERF": merf, "PEARL": published}.items():
        run = settings.epsilon, settings.delta, settings.seed, workdir / slug(name.lower())
        tables[name], privacy[name] = as_published(data.train, recipe, *run)
    name = "Our default"
    tables[name], privacy[name] = _by_default(data.train, settings, workdir / slug(name.lower()))
    title = f"{epsilon_label(settings.epsilon)}, with keyed noise: no guarantee."
    _draw(workdir, schema, tables, settings.histogram, title)
    scores = {name: ten_classifiers(rows, data.test) for name, rows in tables.items()}
    errors = {name: mean_tvd(data.train, rows, order=2) for name, rows in tables.items()}
    legend = "Mean ± standard deviation over ten classifiers, scored on the real test rows."
    slides = _SLIDES if _is_authors(settings.data) and settings.epsilon == 1 else {}
    if slides:
        legend += " [The slides' figure.]"
    results = {"privacy": privacy, "table": scores, "tvd2": errors}
    return results, f"{title}\n{legend}\n\n{summary_table('Table 2', scores, slides)}"


def _draw(workdir: Path, schema: Schema, tables: dict[str, Table], shown: str, title: str) -> None:
    codes = {
        name: {column: equal_bins(values) for column, values in table.columns.items()}
        for name, table in tables.items()
    }
    draw_marginals(workdir / "marginals.png", codes, title)
    for column in schema.columns:
        if column.name == shown and isinstance(column, Categorical):
            own = {name: table[shown] for name, table in codes.items()}
            draw_histogram(workdir / "histogram.png", shown, column.categories, own, title)


def _authors_split(path: Path) -> Data:
    """Their rebalanced Adult. As in their code, its bounds and codes are read from the rows."""
    arrays, numbers = read_members(path), _AUTHORS_NUMBERS.split()
    names = [*numbers, *_AUTHORS_CATEGORIES.split()]
    try:
        train, test = (
            np.column_stack([arrays[f"x{p}"], arrays[f"y{p}"]]) for p in ("train", "test")
        )
        pooled = dict(zip(names, np.vstack([train, test]).astype(float).T, strict=True))
    except (KeyError, ValueError) as error:
        raise UserError(
            f"{path} must hold xtrain, ytrain, xtest and ytest, with Adult's 14 columns in x. "
            "Or, for your own data, name its array 'embeddings'."
        ) from error
    columns = []
    for name, values in pooled.items():
        if name in numbers:
            column = Numeric(name, int(values.min()), int(values.max()), integer=True)
            columns.append(Values.of(column, numbers=values))
        else:
            labels, codes = np.unique(values, return_inverse=True)
            columns.append(Values.of(Categorical(name, tuple(f"{x:g}" for x in labels)), codes))
    table = Table.of(columns)
    table = dataclasses.replace(table, schema=dataclasses.replace(table.schema, target="income"))
    return Data(*map(table.take, np.split(np.arange(len(table)), [len(train)])))
