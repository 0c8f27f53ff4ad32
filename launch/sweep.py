"""Run a config for every combination of some fields: here, as a Slurm array or on a Cloud TPU VM.

    python launch/sweep.py local configs/shapes.py seed=0,1,2 steps=200,400 --out runs/a
    python launch/sweep.py slurm configs/shapes.py seed=0,1 --out runs/b --sbatch=--gpus-per-node=1
    python launch/sweep.py tpu configs/shapes.py seed=0,1,2 --out runs/c --tpu NAME --zone ZONE

Each run gets a folder under --out. The same command again skips the finished runs and resumes the
others. --dry-run prints the commands, and neither runs nor writes anything.
"""

import argparse
import itertools
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

ROOT = Path(__file__).resolve().parents[1]
REMOTE = "pearlkit"  # Under the TPU user's home.
_STOPPED = (130, 143)  # By Ctrl-C or SIGTERM.
_INSTALL = ".venv/bin/pip install -e '.[tpu,tune]'"
_PACKAGE = ("pearl", "pearlkit", "pkernel", "setup.cfg", "pyproject.toml", "README.md", "LICENSE")


class Run(NamedTuple):
    flags: list[str]
    folder: Path

    def command(self, *program: str) -> list[str]:
        return [*program, *self.flags, "--skip_finished", f"--workdir={self.folder}"]


class Command(NamedTuple):
    words: list[str]
    needed: bool = True  # Whether the later ones depend on it.


def runs_of(config: str, fields: list[str], out: Path) -> list[Run]:
    """Commas part a field's values, except within brackets."""
    choices = []
    for field in fields:
        name, equals, values = field.partition("=")
        if not (equals and values):
            sys.exit(f"Write {field!r} as FIELD=VALUE or FIELD=VALUE,VALUE.")
        choices.append([f"{name}={value}" for value in _parted(values)])
    runs = []
    for chosen in itertools.product(*choices):
        varied = (each for each, own in zip(chosen, choices, strict=True) if len(own) > 1)
        name = ",".join(quote(each, safe="=") for each in varied) or "run"
        runs.append(
            Run([f"--config={config}", *(f"--config.{each}" for each in chosen)], out / name)
        )
    return runs


def _parted(values: str) -> list[str]:
    parts, depth = [""], 0
    for letter in values:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += letter
    return parts


def local(runs: list[Run], options: argparse.Namespace) -> list[Command]:
    return [Command(run.command(sys.executable, str(ROOT / "main.py")), False) for run in runs]


def slurm(runs: list[Run], options: argparse.Namespace) -> list[Command]:
    """`srun` hands on SIGTERM, and a run that is requeued resumes."""
    program = ["srun", sys.executable, str(ROOT / "main.py")]
    if options.nodes * options.tasks > 1:
        program += ["--distributed"]
    cases = "".join(f"{i}) {shlex.join(run.command(*program))};;\n" for i, run in enumerate(runs))
    flags = [f"--array=0-{len(runs) - 1}", f"--nodes={options.nodes}"]
    flags += [f"--ntasks-per-node={options.tasks}", "--requeue", "--signal=TERM@120"]
    flags += ["--open-mode=append", f"--output={options.out}/%A_%a.log"]
    script = f'case "$SLURM_ARRAY_TASK_ID" in\n{cases}esac'
    return [
        Command(["mkdir", "-p", str(options.out)]),
        Command(["sbatch", *flags, *options.sbatch, f"--wrap={script}"]),
    ]


def tpu(runs: list[Run], options: argparse.Namespace) -> list[Command]:
    """On all workers of a VM or a pod that exists. Data must be at the same path on each."""
    if not (options.tpu and options.zone):
        sys.exit("Name the TPU VM with --tpu and --zone.")
    gcloud = ["gcloud", "compute", "tpus", "tpu-vm"]
    where = [f"--zone={options.zone}", "--worker=all"]
    copied = [str(ROOT / name) for name in (*_PACKAGE, "main.py", "configs")]
    copied += [*dict.fromkeys(filter(None, map(_own_config, runs))), *options.copy]

    def ssh(line: str, needed: bool = True) -> Command:
        return Command([*gcloud, "ssh", options.tpu, *where, f"--command={line}"], needed)

    starts = (_there(run).command(".venv/bin/python", "main.py", "--distributed") for run in runs)
    return [
        ssh(f"mkdir -p {REMOTE}"),
        Command([*gcloud, "scp", "--recurse", *copied, f"{options.tpu}:{REMOTE}", *where]),
        ssh(f"cd {REMOTE} && {options.python} -m venv .venv && {_INSTALL}"),
        *(ssh(f"cd {REMOTE} && {shlex.join(words)}", needed=False) for words in starts),
    ]


def _own_config(run: Run) -> str | None:
    """The run's config, unless it is among ours, which are copied anyway."""
    config = Path(run.flags[0].removeprefix("--config="))
    return None if (ROOT / config).is_relative_to(ROOT / "configs") else str(config)


def _there(run: Run) -> Run:
    """The run, with the path that its config has once it is copied."""
    config = Path(run.flags[0].removeprefix("--config="))
    path = config.name if _own_config(run) else (ROOT / config).relative_to(ROOT)
    return run._replace(flags=[f"--config={path}", *run.flags[1:]])


def execute(commands: list[Command], dry_run: bool) -> None:
    failed = 0
    for words, needed in commands:
        print(shlex.join(words), flush=True)
        try:
            status = 0 if dry_run else subprocess.call(words)
        except FileNotFoundError:
            sys.exit(f"{words[0]} is not on the PATH. Install it, or add --dry-run.")
        if status and (needed or status in _STOPPED):
            sys.exit(status)
        failed += bool(status)
    if failed:
        sys.exit(f"Runs that failed: {failed}. Their messages are above.")


PLACES = {"local": local, "slurm": slurm, "tpu": tpu}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("--nodes", type=int, default=1, help="for each run on Slurm")
    parser.add_argument("--tasks", type=int, default=1, help="on each node; JAX gives each one GPU")
    parser.add_argument("--sbatch", action="append", default=[], help="as --sbatch=--time=2:00:00")
    parser.add_argument("--tpu", metavar="NAME")
    parser.add_argument("--zone")
    parser.add_argument("--copy", action="append", default=[], help="another path for the TPU VM")
    parser.add_argument("--python", default="python3.11", help="on the TPU VM")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("place", choices=PLACES)
    parser.add_argument("config")
    parser.add_argument("fields", nargs="*", metavar="FIELD=VALUE,VALUE")
    add_flags(parser)
    options = parser.parse_intermixed_args()
    execute(
        PLACES[options.place](runs_of(options.config, options.fields, options.out), options),
        options.dry_run,
    )
