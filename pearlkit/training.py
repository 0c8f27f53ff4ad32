"""The resumable training loop: a progress bar, a log, and a checkpoint to resume from."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import jax
import numpy as np

from pearlkit.devices import on_any_process
from pearlkit.errors import UserError
from pearlkit.stopping import Terminated, on_sigterm
from pearlkit.store import formats
from pearlkit.store.curves import write_curves
from pearlkit.store.files import whole_file
from pearlkit.terminal import track

State = TypeVar("State")
Log = list[dict[str, float]]

_LOG_ROWS = 25
_AGREEING = 10  # Several processes ask each other whether to stop once in so many steps.


def train(
    step: Callable[[int, State], tuple[State, Any]],
    state: State,
    steps: int,
    folder: Path,
    validate: Callable[[State], Mapping[str, float]] = lambda state: {},
) -> tuple[State, Log]:
    """Run `step` up to step number `steps`, from `folder`'s checkpoint if it has one.

    `step(i, state)` returns the next state and a named tuple of scalars. Its randomness must depend
    on `i` alone, so that a resumed run ends as an unbroken one would. Each row of `metrics.jsonl`
    holds the means of those scalars since the last row, and what `validate` says of the state.
    On SIGTERM it saves the step that it has reached, and raises `Terminated`.
    """
    checkpoint = folder / "checkpoint.safetensors"
    log: Log = []
    pending: Log = []  # The scalars of each step since the last row.
    if checkpoint.exists():
        document, arrays = formats.read_arrays(checkpoint, "checkpoint")
        with formats.reading(checkpoint, "checkpoint"):
            state = formats.unflatten(checkpoint, arrays, state)
            log, pending = document["log"], document["pending"]
        _write_log(folder, log, since=0)
    elif first := validate(state):
        log.append({"step": 0, **first})
    done, shown = (int(log[-1]["step"]) if log else 0) + len(pending), 0
    signals: list[bool] = []
    with on_sigterm(lambda: signals.append(True)):
        for i in track(range(done, steps), "Training"):
            state, info = step(i, state)
            pending.append(info._asdict())
            due = len(pending) == math.ceil(steps / _LOG_ROWS) or i + 1 == steps
            asked = jax.process_count() == 1 or i % _AGREEING == 0
            stop = asked and on_any_process(bool(signals))
            if due or stop:
                pending, arrays = _checked(pending, formats.flatten(state), last_step=i + 1)
                if due:
                    means = {name: fmean(row[name] for row in pending) for name in pending[0]}
                    log, pending = [*log, {"step": i + 1, **means, **validate(state)}], []
                formats.write_arrays(
                    checkpoint, "checkpoint", {"log": log, "pending": pending}, arrays
                )
                _write_log(folder, log, shown)
                shown = len(log)
            if stop:
                break
    if on_any_process(bool(signals)):
        raise Terminated
    return state, log


def _checked(rows: Log, arrays: dict[str, Any], last_step: int) -> tuple[Log, dict[str, Any]]:
    """Both on the host. A NaN stops the run here, before it can replace a good checkpoint."""
    rows, arrays = jax.device_get((rows, arrays))
    finite = [all(map(math.isfinite, row.values())) for row in rows]
    finite[-1] &= not any(np.isnan(array).any() for array in arrays.values())
    if not all(finite):
        step = last_step - len(rows) + 1 + finite.index(False)
        raise UserError(
            f"The loss is not finite at step {step}. Any checkpoint is from before that. Lower the "
            "learning rate, and name a new folder."
        )
    return [{name: float(value) for name, value in row.items()} for row in rows], arrays


def _write_log(folder: Path, log: Log, since: int) -> None:
    with whole_file(folder / "metrics.jsonl") as file:
        file.writelines(f"{json.dumps(row)}\n".encode() for row in log)
    write_curves(folder, log, since)
