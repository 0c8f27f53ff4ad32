"""Fitting, sampling and publishing are handed measurements, and have no way to reach a row.

The test follows every name that such a module uses to the module that defines it, and on from
there. `pearl` re-exports the curator, so importing `pearl` is harmless, and `pearl.Curator` is not.
"""

import ast
import importlib
import inspect
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("pkernel", "pearl", "pearlkit")
BEYOND_THE_WALL = [
    "pearl.fit",
    "pearlkit.synthesis.concluding",
    "pearlkit.synthesis.publishing",
    "pearlkit.synthesis.replicating",
    "pearlkit.synthesis.sampling",
    "pearlkit.synthesis.statement",
    *(
        f"pearlkit.synthesis.{folder.name}.{name}"
        for folder in sorted((ROOT / "pearlkit/synthesis").glob("[a-z]*/"))
        for name in ("measured", "model")
    ),
]
# The curator, all that holds rows for it, and all that opens a user's data.
BEFORE_THE_WALL = {
    "pearl.privacy.curator",
    "pearlkit.io.data",
    "pearlkit.io.sources",
    "pearlkit.synthesis.classes",
    "pearlkit.synthesis.embeddings.private",
    "pearlkit.synthesis.holdout",
    "pearlkit.synthesis.images.private",
    "pearlkit.synthesis.linked.private",
    "pearlkit.synthesis.tables.private",
    *(f"pearlkit.io.tables.{name}" for name in ("reading", "parquet", "workbooks", "json_lines")),
    *(f"pearlkit.io.tables.{name}" for name in ("databases", "feather", "statistical")),
    *(f"pearlkit.io.images.{name}" for name in ("folder", "hdf5", "idx", "npz", "tfds")),
}


def home(module, name):
    """The module that defines a name, which may be a module itself or a re-export."""
    try:
        return importlib.import_module(f"{module}.{name}").__name__
    except ModuleNotFoundError:
        value = getattr(importlib.import_module(module), name)
    is_package = hasattr(importlib.import_module(module), "__path__")
    return getattr(inspect.getmodule(value), "__name__", module) if is_package else module


def used_by(source):
    """The modules of ours whose names some source code uses, wherever its imports stand."""
    tree, packages, found = ast.parse(source), {}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in (each for each in node.names if each.name.split(".")[0] in PACKAGES):
                top = alias.name.split(".")[0]
                packages[alias.asname or top] = alias.name if alias.asname else top
                found.add(alias.name)
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in PACKAGES:
            for alias in node.names:
                found.add(own := home(node.module, alias.name))
                if own == f"{node.module}.{alias.name}":
                    packages[alias.asname or alias.name] = own

    def resolve(node):
        """The module that an expression such as `pearl.privacy` stands for, if any."""
        if isinstance(node, ast.Name):
            return packages.get(node.id)
        if not (isinstance(node, ast.Attribute) and (module := resolve(node.value))):
            return None
        found.add(own := home(module, node.attr))
        return own if own == f"{module}.{node.attr}" else None

    for node in ast.walk(tree):
        resolve(node)
    return {name for name in found if name.split(".")[0] in PACKAGES}


def paths_to_rows(source):
    """For each forbidden module that the source can reach, a chain of imports that leads there."""
    chains, queue = {}, [(name,) for name in sorted(used_by(source))]
    for chain in queue:
        module = importlib.import_module(chain[-1])
        # A package's __init__ only re-exports, and `home` has followed the names that are used.
        if chain[-1] not in chains and not hasattr(module, "__path__"):
            chains[chain[-1]] = chain
            queue += [(*chain, name) for name in sorted(used_by(inspect.getsource(module)))]
    return [" → ".join(chain) for name, chain in chains.items() if name in BEFORE_THE_WALL]


def test_nothing_beyond_the_wall_can_reach_the_rows():
    assert paths_to_rows("\n".join(f"import {name}" for name in BEYOND_THE_WALL)) == []


def test_every_forbidden_module_exists():
    assert all(map(importlib.import_module, BEFORE_THE_WALL))


@pytest.mark.parametrize(
    "source",
    [
        "import pearl\npearl.Curator",
        "import pearl as p\ndef fit(rows: p.Curator): ...",
        "import pearl\npearl.privacy.curator.Curator",
        "from pearl import Curator",
        "from pearl.privacy import curator",
        "def fit():\n    from pearlkit.io.tables.reading import open_table",
        "from pearlkit.synthesis.tables import method",  # It only imports what holds the rows.
        "from pearlkit.hiding import Hider",
    ],
)
def test_a_breach_is_found(source):
    assert paths_to_rows(source)


def test_the_estimators_are_no_breach():
    assert paths_to_rows("import pearl\npearl.fit.step, pearl.Measurement") == []
