"""The benchmarks are too slow for the tests to run, so a renamed module could break one unseen."""

import importlib
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
OURS = sorted(set(FOLDER.glob("*.py")) - {FOLDER / "table_peers.py"})  # It has its own Python.


@pytest.mark.parametrize("path", OURS, ids=lambda path: path.stem)
def test_a_benchmark_finds_all_that_it_imports(path):
    assert Path(importlib.import_module(path.stem).__file__) == path
