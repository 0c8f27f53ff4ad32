"""The rules on who may import whom (docs/architecture.md)."""

import ast
import graphlib
import pkgutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import pearlkit

ROOT = Path(__file__).parents[1]
PACKAGES = ("pkernel", "pearl", "pearlkit")
ARRAYS_ONLY = {"chex", "flax", "jax", "numpy", "optax", "scipy"}
FILE_READERS = {"csv", "gzip", "io", "json", "os", "pathlib", "pickle", "shutil", "zipfile"}
# What io/ has for data that is already open.
IN_MEMORY = [f"pearlkit.io.tables.{name}" for name in ("raw", "batches", "frames")]
IN_MEMORY += [f"pearlkit.io.images.{name}" for name in ("image_set", "channels", "resizing")]
IN_MEMORY += ["pearlkit.io.embeddings"]
# Documented second names, which are imported only when they are asked for.
OTHER_NAMES = {
    ("pearlkit.hiding.__init__", "pearlkit.api.hider.Hider"),
    ("pearlkit.synthesis.__init__", "pearlkit.api.synthesizer.Synthesizer"),
}


def imports(package):
    """(importer, imported) for each import statement under `package`, wherever it stands."""
    found = []
    for path in (ROOT / package.replace(".", "/")).rglob("*.py"):
        importer = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found += [(importer, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{importer} has a relative import"
                found += [(importer, f"{node.module}.{alias.name}") for alias in node.names]
    assert found
    return found


def within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize(("package", "extra"), [("pkernel", set()), ("pearl", {"opendp", "json"})])
def test_the_libraries_know_only_arrays(package, extra):
    allowed = ARRAYS_ONLY | extra | {package} | (sys.stdlib_module_names - FILE_READERS)
    assert [pair for pair in imports(package) if not within(pair[1], *allowed)] == []


@pytest.mark.parametrize(
    ("package", "importers"),
    [
        ("pearlkit.cli", ["pearlkit.cli", "pearlkit.__main__"]),
        ("pearlkit.experiments", ["pearlkit.cli", "pearlkit.experiments"]),
        ("matplotlib", ["pearlkit.reports"]),
        ("pickle", []),
        ("jinja2", ["pearlkit.reports"]),
    ],
)
def test_who_may_import(package, importers):
    users = {user for name in PACKAGES for user, used in imports(name) if within(used, package)}
    assert [user for user in users if not within(user, *importers)] == []


@pytest.mark.parametrize("package", ["comparison", "evaluation", "hiding", "inference"])
def test_the_analyses_know_neither_files_nor_pages(package):
    outside = [f"pearlkit.{name}" for name in ("io", "store", "reports", "synthesis", "api")]
    outside += ["pearlkit.table.declared", "pearlkit.table.read_schema", "tempfile", *FILE_READERS]
    found = [pair for pair in imports(f"pearlkit.{package}") if pair not in OTHER_NAMES]
    assert [p for p in found if within(p[1], *outside) and not within(p[1], *IN_MEMORY)] == []


def test_reports_import_results_and_nothing_that_makes_them():
    names = "comparison", "evaluation", "hiding", "inference", "synthesis"
    jobs = [f"pearlkit.{name}" for name in names]
    results = [f"{job}.result" for job in jobs]
    results += ["pearlkit.evaluation.relations", "pearlkit.evaluation.odds"]  # Mere formulas.
    used = {used for _, used in imports("pearlkit.reports") if within(used, *jobs, "pearlkit.io")}
    assert [name for name in used if not within(name, *results)] == []


def test_no_parts_of_pearlkit_import_each_other():
    needs = defaultdict(set)
    for user, used in set(imports("pearlkit")) - OTHER_NAMES:
        if used.startswith("pearlkit.") and not within(user, "pearlkit.__init__"):
            # The shapes are an image set, and also a source that io/ opens by name.
            part, needed = (name.split(".")[1].replace("datasets", "io") for name in (user, used))
            needs[part] |= {needed} - {part}
    order = list(graphlib.TopologicalSorter(needs).static_order())  # A cycle of any length raises.
    assert order.index("hiding") < order.index("reports") < order.index("api")


def test_the_exports_are_not_shadowed_by_modules():
    assert [name for name in pearlkit.__all__ if not callable(getattr(pearlkit, name))] == []
    assert {each.name for each in pkgutil.iter_modules(pearlkit.__path__)}.isdisjoint(
        pearlkit.__all__
    )


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("pkernel", "pearl pearlkit pandas pyarrow sklearn matplotlib"),
        ("pearl", "pkernel pearlkit pandas pyarrow sklearn matplotlib opendp"),
        ("pearlkit", "jax numpy pandas pyarrow sklearn matplotlib"),
        ("pearlkit.cli", "jax numpy pandas rich"),
    ],
)
def test_importing_loads_nothing_heavy(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert set(heavy.split()) & set(loaded) == set()
