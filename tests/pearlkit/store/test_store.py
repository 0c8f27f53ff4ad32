import json

import numpy as np
import pytest

import pearl
from pearlkit.errors import UserError
from pearlkit.store import formats
from pearlkit.store.files import whole_file
from pearlkit.store.folders import claim
from pearlkit.store.journal import FileJournal


def test_a_failed_write_leaves_the_old_file(tmp_path, contents):
    def write():
        with whole_file(tmp_path / "a") as file:
            file.write(b"half")
            raise OSError("No space left")

    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(OSError, match="No space"):
        write()
    assert contents(tmp_path) == {tmp_path / "a": b"old"}


def test_a_pytree_comes_back_whole(tmp_path):
    tree = {"a": pearl.Record(np.arange(6.0).reshape(2, 3).T, np.int32(4)), "b": [np.ones(0)]}
    formats.write_arrays(tmp_path / "f", "checkpoint", {"note": "é"}, formats.flatten(tree))
    document, arrays = formats.read_arrays(tmp_path / "f", "checkpoint")
    assert document == {"note": "é"}
    np.testing.assert_equal(formats.unflatten(tmp_path, arrays, tree), tree)
    with pytest.raises(UserError, match="another form"):
        formats.unflatten(tmp_path, arrays, {"a": tree["a"]})


def test_damaged_foreign_and_newer_files_are_named(tmp_path):
    path = tmp_path / "f"
    formats.write_arrays(path, "checkpoint", {}, {"a": np.ones(100)})
    with pytest.raises(UserError, match="not pearlkit's generator"):
        formats.read_arrays(path, "generator")
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(UserError, match="damaged"):
        formats.read_arrays(path, "checkpoint")
    with pytest.raises(UserError, match="damaged"):
        formats.read_json(path, "config")
    path.write_text(json.dumps({"format": "pearlkit-config", "version": 99}))
    with pytest.raises(UserError, match="newer pearlkit"):
        formats.read_json(path, "config")


def test_the_journal_outlives_its_process_and_misses_a_lost_entry(tmp_path):
    entries = [
        pearl.Entry("a", "sum", 0.1 / 3, 0.0, 2**0.5, "replace", True, np.array([[1 / 3, 2.0]])),
        pearl.Entry("b", "keys", 0.2, 1e-7, 1.0, "replace", True, np.array([5.5]), ("é",)),
    ]
    for entry in entries:
        FileJournal(tmp_path).record(entry)
    np.testing.assert_equal(FileJournal(tmp_path).entries(), entries)
    min(tmp_path.iterdir()).unlink()
    with pytest.raises(UserError, match="missing"):
        FileJournal(tmp_path)


def enter(folder, config):
    with claim(folder, config, "config.json", "results.json"):
        pass


def test_a_folder_belongs_to_one_run(tmp_path, contents):
    config = {"seed": 0, "pair": {"values": (1, 2)}}
    with (
        claim(tmp_path, config, "config.json", "results.json"),
        pytest.raises(UserError, match="now"),
    ):
        enter(tmp_path, config)
    enter(tmp_path, config)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="differs in pair/values/1"):
        enter(tmp_path, config | {"pair": {"values": (1, 3)}})
    assert contents(tmp_path) == before
    (tmp_path / "results.json").touch()
    with pytest.raises(UserError, match="finished"):
        enter(tmp_path, config)


def test_someone_elses_files_are_left_alone(tmp_path, contents):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(UserError, match="other files"):
        enter(tmp_path, {})
    with pytest.raises(UserError, match="is a file"):
        enter(tmp_path / "thesis.tex", {})
    assert contents(tmp_path) == {tmp_path / "thesis.tex": b"mine"}
