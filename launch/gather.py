"""Gather a sweep into table.csv and plot.png, with the mean and the spread over its seeds.

python launch/gather.py runs/a [--match power]
"""

import argparse
import re
import sys
from pathlib import Path

import pandas as pd

from pearlkit.io.tables.writing import write_table
from pearlkit.reports.figures import BLUE, figure, shortened
from pearlkit.store.formats import flatten, read_json

_MOST_PANELS = 12


def gather(sweep: Path, match: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The finished runs' settings that differ, and their figures."""
    folders = sorted(path.parent for path in sweep.glob("*/config.json"))
    finished = [folder for folder in folders if (folder / "results.json").exists()]
    if not finished:
        sys.exit(f"{sweep} holds no finished run.")
    if len(finished) < len(folders):
        print(
            f"Unfinished runs, which are left out: {len(folders) - len(finished)}.", file=sys.stderr
        )
    settings, results = (
        pd.DataFrame([flatten(read_json(folder / f"{kind}.json", kind)) for folder in finished])
        for kind in ("config", "results")
    )
    figures = results.select_dtypes("number")
    names = [n for n in figures if re.search(match, n) and not n.startswith("privacy/")]
    varied = [
        n
        for n in settings
        if settings[n].nunique(dropna=False) > 1 and not n.startswith("fingerprints/")
    ]
    if not names:
        sys.exit(f"No figure matches {match!r}. There are: {', '.join(figures)}.")
    return settings[varied], figures[names]


def summarise(sweep: Path, match: str) -> pd.DataFrame:
    settings, figures = gather(sweep, match)
    with (sweep / "table.csv").open("wb") as file:
        write_table(file, [pd.concat([settings, figures], axis=1).astype(str)])
    others = settings.drop(columns=[name for name in settings if name.endswith("seed")])
    labels = [
        ", ".join(f"{k}={v}" for k, v in row.items()) or "all" for _, row in others.iterrows()
    ]
    groups = figures.groupby(pd.Index(labels))
    means, spreads = groups.mean(), groups.std().fillna(0)
    shown = list(means)[:_MOST_PANELS]
    down = -(-len(shown) // 3)
    with figure(
        sweep / "plot.png",
        10,
        0.6 + down * (0.9 + 0.25 * len(means)),
        "Mean ± standard deviation over seeds",
    ) as canvas:
        for i, name in enumerate(shown):
            axes = canvas.add_subplot(down, 3, i + 1, title=shortened(name, 45))
            axes.errorbar(means[name], means.index, xerr=spreads[name], fmt="o", color=BLUE)
            axes.margins(y=0.3)
            axes.tick_params(labelleft=i % 3 == 0)
    return (means.map("{:.4g}".format) + " ± " + spreads.map("{:.2g}".format)).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--match", default="", help="a pattern for the figures' names")
    print(summarise(**vars(parser.parse_args())).to_string())
