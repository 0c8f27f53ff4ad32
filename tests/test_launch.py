import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pearlkit.store.formats import write_json

LAUNCH = Path(__file__).parents[1] / "launch"
SWEEP = ["configs/shapes.py", "seed=0,1", "widths=(4,8),(8,8)", "data=my file; rm x"]


def launch(script, *words, **options):
    command = [sys.executable, LAUNCH / script, *map(str, words)]
    return subprocess.check_output(command, text=True, **options)


def test_a_dry_run_prints_each_combination_and_writes_nothing(tmp_path):
    lines = launch("sweep.py", "local", *SWEEP, "--out", tmp_path / "a", "--dry-run").splitlines()
    flags = [shlex.split(line)[-5:-2] for line in lines]
    assert flags[1] == ["--config.seed=0", "--config.widths=(8,8)", "--config.data=my file; rm x"]
    assert (len({shlex.split(line)[-1] for line in lines}), list(tmp_path.iterdir())) == (4, [])


def test_a_slurm_task_starts_its_own_run(tmp_path):
    """With stand-ins for sbatch and srun."""
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "ran %s\\n" "$@"\n')
    (tmp_path / "sbatch").write_text(
        '#!/bin/sh\nfor last; do :; done\nSLURM_ARRAY_TASK_ID=2 sh -c "${last#--wrap=}"\n'
    )
    for name in ("srun", "sbatch"):
        (tmp_path / name).chmod(0o700)
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    words = ("sweep.py", "slurm", *SWEEP, "--nodes", 2, "--out", tmp_path / "a")
    out = launch(*words, env=env)
    ran = [line[4:] for line in out.splitlines() if line.startswith("ran ")]
    assert "--array=0-3" in out
    assert {"--distributed", "--config.seed=1", "--config.data=my file; rm x"} < set(ran)


def test_a_failed_run_does_not_hold_up_the_others(tmp_path):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        launch("sweep.py", "local", "none.py", "seed=0,1", "--out", tmp_path)
    assert failure.value.output.count("main.py") == 2


def test_both_papers_are_reproduced_on_every_worker_of_a_pod():
    data = ("--mnist", "m", "--fashion-mnist", "f", "--adult", "a", "--out", "runs")
    out = launch("reproduce.py", *data, "--on", "tpu", "--tpu", "pod", "--zone", "z", "--dry-run")
    commands = list(map(shlex.split, out.splitlines()))
    assert all({"--worker=all", "--zone=z"} < set(command) for command in commands)
    configs = [word[9:] for c in commands for word in shlex.split(c[-1]) if word[:9] == "--config="]
    assert [(LAUNCH.parent / name).exists() for name in configs] == [True] * 3


def test_an_own_config_is_copied_to_the_pod_and_nested_brackets_are_one_value(tmp_path):
    words = (tmp_path / "mine.py", "target.values=((0,1),(2,3)),(4,5)", "--copy", "models.py")
    out = launch("sweep.py", "tpu", *words, "--out", "r", "--tpu", "p", "--zone", "z", "--dry-run")
    _, copy, _, *runs = map(shlex.split, out.splitlines())
    assert {str(tmp_path / "mine.py"), "models.py"} < set(copy)
    assert [shlex.split(run[-1])[-4:-2] for run in runs] == [
        ["--config=mine.py", f"--config.target.values={values}"]
        for values in ("((0,1),(2,3))", "(4,5)")
    ]


def test_a_sweep_is_gathered_over_its_seeds(tmp_path):
    for i, (seed, m, power) in enumerate([(0, 8, 0.1), (1, 8, 0.3), (0, 64, 0.9), (1, 64, None)]):
        (tmp_path / str(i)).mkdir()
        write_json(tmp_path / f"{i}/config.json", "config", {"seed": seed, "m": m, "steps": 5})
        if power:
            write_json(tmp_path / f"{i}/results.json", "results", {"table": {"power": power}})
    assert launch("gather.py", tmp_path).split() == [
        "m=64",
        "m=8",
        "table/power",
        *["0.9", "±", "0", "0.2", "±", "0.14"],
    ]
    assert pd.read_csv(tmp_path / "table.csv").shape == (3, 3)
    assert (tmp_path / "plot.png").exists()
