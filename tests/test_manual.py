"""The manual is true: its commands and examples run, and what it names or links to exists."""

import json
import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FILE_NAME = re.compile(r"# (\w+\.py)\n")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def examples(page):
    """The Python that is neither a doctest nor a file. Doctests are quick tests, and so few."""
    codes = blocks(page.read_text("utf-8"), "python")
    return [code for code in codes if ">>>" not in code and not FILE_NAME.match(code)]


@pytest.mark.slow
@pytest.mark.usefixtures("quick_recipes")
@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("synthesize", "may be published"),
        ("inference", "which was declared"),
        ("hide", "Wrote features.csv"),
        ("two_sample", "p = 0.001"),
    ],
)
def test_a_tutorial_runs_and_makes_the_files_that_it_names(name, said, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    sections = (DOCS / f"{name}.md").read_text("utf-8").split("\n## ")
    (text,) = (section for section in sections if section.startswith("Tutorial"))
    printed = ""
    for line in "".join(blocks(text, "sh")).splitlines():
        if line.startswith("pearlkit "):
            status, out, _ = cli(*shlex.split(line)[1:])
            assert status == 0, line
            printed += out
        else:
            subprocess.run(line, shell=True, check=True)
    assert said in printed
    named = re.findall(r"`([\w/]+\.\w+)`", text)
    assert named
    assert [path for path in named if not Path(path).exists()] == []


@pytest.mark.slow
@pytest.mark.usefixtures("quick_recipes")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_the_python_examples_run_and_their_assertions_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples(page)), f"<examples of {page.name}>", "exec"), {})


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    """The files of own_data.md, in a folder that stands for the repository's root."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])  # A config's folder is added to it.
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    for code in blocks((DOCS / "own_data.md").read_text("utf-8"), "python"):
        Path(FILE_NAME.match(code)[1]).write_text(code, "utf-8")
    runpy.run_path("make_digits.py")


@pytest.mark.slow
@pytest.mark.usefixtures("own_files")
def test_an_own_experiment_trains_an_own_featurizer_on_a_folder(cli):
    flags = ("--config.steps=60", "--config.batch_size=16", "--config.learning_rate=0.01")
    flags += ("--config.featurizer.width=12",)
    status, out, _ = cli("run", "--config=my_experiment.py", *flags, "--workdir=out")
    accuracy = json.loads(Path("out/results.json").read_text())["accuracy"]
    assert (status, "parity (target)" in out) == (0, True)
    assert accuracy["parity (target)"] > 0.8
    assert accuracy["tint (sensitive)"] < 0.7
    assert "Featurizer(width=12) #" in Path("out/config.json").read_text()


@pytest.mark.slow
@pytest.mark.usefixtures("own_files")
def test_pearl_fits_an_own_generator_to_any_attribute(cli, monkeypatch):
    monkeypatch.setattr("pearlkit.experiments.reconstruction._score_images", lambda *_: {"": {}})
    flags = ("--config.label=tint", "--config.recipe.generator.hidden=13")
    flags += ("--config.recipe.steps=60", "--config.recipe.frequencies=50")
    assert cli("run", "--config=my_pearl.py", *flags, "--workdir=out")[0] == 0
    made = np.load("out/synthetic.npz")
    red, _, blue = made["images"].mean(axis=(1, 2)).T
    assert np.mean((red > blue) == (made["labels"] == "red")) > 0.75  # By chance, 0.5.
    assert (13, 192) in [each.shape for each in load_file("out/checkpoint.safetensors").values()]


def test_every_function_that_the_papers_page_names_exists():
    text = (DOCS / "papers.md").read_text("utf-8")
    names = set(re.findall(r"`((?:pkernel|pearl|pearlkit)(?:\.\w+)+)`", text))
    assert {"pkernel.estimate_power", "pearl.FrequencyCritic.distance"} <= names
    assert [name for name in names if not callable(pkgutil.resolve_name(name))] == []


def test_every_source_file_that_the_manual_names_exists():
    folders = "pkernel|pearl|pearlkit|benchmarks|configs|launch|tests"
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(rf"`((?:{folders})/[\w/.]+)", text))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_reference_is_current():
    assert (DOCS / "api.md").read_text("utf-8") == runpy.run_path(DOCS / "api.py")["reference"]()


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
