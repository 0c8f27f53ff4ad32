"""The manual is true. Its Python examples are doctests; these are its commands and its links."""

import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


@pytest.mark.usefixtures("quick_recipes")
@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("synthesize", "may be published"),
        ("hide", "Wrote features.csv"),
        ("test", "p = 0.001"),
    ],
)
def test_a_tutorial_runs_and_makes_the_files_that_it_names(name, said, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / f"tutorials/{name}.md").read_text("utf-8")
    printed = ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).splitlines():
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


def test_the_reference_is_current():
    assert (DOCS / "api.md").read_text("utf-8") == runpy.run_path(DOCS / "api.py")["reference"]()


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (ROOT / "README.md", *DOCS.rglob("*.md")):
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
