"""The deep-kernel paper's whole protocol: tuning, three seeds, Table 1, and ablations.

Each training run has a folder of its own, so a stopped study goes on from where it was.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import pkernel
from pearlkit.errors import import_extra
from pearlkit.experiments import deep_kernels, kernel_settings
from pearlkit.experiments.deep_kernels import Table
from pearlkit.experiments.kernel_settings import Data
from pearlkit.experiments.kernel_training import table_row, train_kernel, validation_power
from pearlkit.experiments.runs import as_config, once, slug
from pearlkit.reports.text import summary_table
from pearlkit.settings import from_config, require, require_positive
from pearlkit.store.formats import Document
from pearlkit.terminal import track

Run = kernel_settings.Settings
Experiment = Callable[[Run, Data, Path], tuple[Document, str]]


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/shapes_study.py explains each field."""

    base: Run
    tables: dict
    published: dict
    seeds: tuple[int, ...]
    tuning_trials: int
    ablations: dict
    ablation_batch_sizes: tuple[int, ...]
    paper: dict

    def __post_init__(self) -> None:
        require_positive(self, "tuning_trials")
        for name in ("tables", "seeds"):
            require(bool(getattr(self, name)), name, getattr(self, name), "not empty")
        sizes = [{"batch_size": size} for size in self.ablation_batch_sizes]
        seeds = [{"seed": seed} for seed in self.seeds]
        for changes in (*self.tables.values(), *self.ablations.values(), *sizes, *seeds):
            _changed(self.base, self.published | changes)  # Finds a mistake before hours of work.


def load(settings: Settings) -> dict[str, Data]:
    import_extra("optuna", "tune")
    return {
        name: kernel_settings.load(_changed(settings.base, changes))
        for name, changes in settings.tables.items()
    }


def run(settings: Settings, data: dict[str, Data], workdir: Path) -> tuple[Document, str]:
    def over_seeds(name: str, one: Run, images: Data, first: Experiment = _scored) -> Document:
        runs = (
            _once(first if i == 0 else _scored, _changed(one, {"seed": seed}), images, folder)
            for i, seed in enumerate(settings.seeds)
            for folder in [workdir / slug(name) / f"seed-{seed}"]
        )
        return _summary([each["table"] for each in runs])

    tables, tuned, published = {}, {}, {}
    for name, changes in settings.tables.items():
        ours = _changed(settings.base, changes)
        title = f"{name}, {ours.objective}"
        tables[title] = over_seeds(title, ours, data[name], deep_kernels.run)
    for name, changes in settings.tables.items():
        start, title = _changed(settings.base, changes | settings.published), f"{name}, published"
        tuned[name] = _tune(start, data[name], settings.tuning_trials, workdir / f"{name}-tuning")
        published[name] = _changed(start, tuned[name])
        tables[title] = over_seeds(title, published[name], data[name], deep_kernels.run)
    tables["1c, pixels"] = _pixel_table(settings, data, workdir)

    first = next(iter(settings.tables))
    for size in settings.ablation_batch_sizes:
        rows = {}
        for name, changes in settings.ablations.items():
            one = _changed(published[first], {"batch_size": size, "others": ()} | changes)
            rows[name] = _one_row(over_seeds(f"ablation {size} {name}", one, data[first]))
        tables[f"Ablations of {first}, batches of {size}"] = rows

    source = data[first].name
    method = deep_kernels.method(settings.base, data[first])
    heading = (
        f"Data: {source}.\n{method}\nMean ± standard deviation over "
        f"{len(settings.seeds)} seeds. In brackets, the paper's figure on the real 3D Shapes."
    )
    printed = [
        summary_table(title, rows, settings.paper.get(title.split(",")[0], {}))
        for title, rows in sorted(tables.items())
    ]
    return {"data": source, "tuned": tuned, "tables": tables}, "\n\n".join([heading, *printed])


def _tune(start: Run, data: Data, trials: int, folder: Path) -> dict[str, float]:
    """The learning rate and decay with the least power loss on the validation images.

    The sampler is seeded and finished trials are read back, so a resumed search retraces its steps.
    """
    optuna = import_extra("optuna", "tune")
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    def chosen(params: Mapping[str, float]) -> dict[str, float]:
        return {"learning_rate": params["learning_rate"], "decay": 1 - params["forgetting"]}

    def power_loss(trial: Any) -> float:
        trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True)
        trial.suggest_float("forgetting", 0.01, 1, log=True)
        one = _changed(start, chosen(trial.params))
        found = _once(_validated, one, data, folder / f"trial-{trial.number}")
        return found["validation_sensitive_estimated"] - found["validation_target_estimated"]

    sampler = optuna.samplers.TPESampler(n_startup_trials=math.ceil(trials / 3), seed=start.seed)
    search = optuna.create_study(sampler=sampler)
    for _ in range(trials):
        trial = search.ask()
        search.tell(trial, power_loss(trial))
    return chosen(search.best_params)


def _pixel_table(settings: Settings, data: dict[str, Data], workdir: Path) -> Document:
    """Table 1c: a Gaussian kernel on the pixels, with the median distance as its lengthscale."""

    def on_pixels(one: Run, images: Data, _: Path) -> tuple[Document, str]:
        table = {}
        tests = list(zip((one.target, one.sensitive), images.splits["test"], strict=False))
        for pair, groups in track(tests, "Testing on pixels"):
            x, y = (each.reshape(len(each), -1).astype(np.float32) for each in groups)
            lengthscale = float(pkernel.median_distance(np.concatenate([x[:50], y[:50]])))
            table[pair.attribute] = table_row(one, x / lengthscale, y / lengthscale)
        return {"table": table}, ""

    rows: Table = {}
    for name, changes in settings.tables.items():
        one = _changed(settings.base, changes)
        rows |= _once(on_pixels, one, data[name], workdir / f"{name}-pixels")["table"]
    return _summary([rows])


def _once(experiment: Experiment, one: Run, data: Data, folder: Path) -> Document:
    return once(one, folder, lambda: experiment(one, data, folder)[0])


def _scored(one: Run, data: Data, folder: Path) -> tuple[Document, str]:
    state, _ = train_kernel(one, data, folder)
    return {"data": data.name, "table": deep_kernels.score(one, data, state)}, ""


def _validated(one: Run, data: Data, folder: Path) -> tuple[Document, str]:
    state, _ = train_kernel(one, data, folder)
    return {"data": data.name, **validation_power(one, data, state)}, ""


def _changed(one: Run, changes: Mapping[str, Any]) -> Run:
    return from_config(Run, as_config(one) | dict(changes))


def _summary(tables: list[Table]) -> Document:
    """Each cell's values over the tables."""
    return {
        row: {column: [table[row][column] for table in tables] for column in cells}
        for row, cells in tables[0].items()
    }


def _one_row(table: Document) -> Document:
    return {
        f"{role} {column}": cells[source]
        for role, cells in zip(("Target", "Sensitive"), table.values(), strict=True)
        for column, source in (("power", "Emp. power"), ("SVM", "SVM acc."))
    }
