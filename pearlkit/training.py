"""The one training loop: a progress bar, a log, and a checkpoint to resume from."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from pearlkit.errors import UserError
from pearlkit.store import formats
from pearlkit.store.curves import write_curves
from pearlkit.store.files import whole_file
from pearlkit.terminal import track

State = TypeVar("State")
Log = list[dict[str, float]]

_LOG_ROWS = 25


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
    """
    checkpoint = folder / "checkpoint.safetensors"
    log: Log = []
    if checkpoint.exists():
        document, arrays = formats.read_arrays(checkpoint, "checkpoint")
        state, log = formats.unflatten(checkpoint, arrays, state), document["log"]
        _write_log(folder, log)
    elif first := validate(state):
        log.append({"step": 0, **first})
    done = int(log[-1]["step"]) if log else 0
    infos, shown = [], 0
    for i in track(range(done, steps), "Training"):
        state, info = step(i, state)
        infos.append(info._asdict())
        if len(infos) == math.ceil(steps / _LOG_ROWS) or i + 1 == steps:
            log.append({"step": i + 1, **_means(infos, last_step=i + 1), **validate(state)})
            formats.write_arrays(checkpoint, "checkpoint", {"log": log}, formats.flatten(state))
            _write_log(folder, log)
            write_curves(folder, log, shown)
            infos, shown = [], len(log)
    return state, log


def _means(infos: list[dict[str, jax.Array]], last_step: int) -> dict[str, float]:
    names = list(infos[0])
    values = np.array([[info[name] for name in names] for info in jax.device_get(infos)])
    finite = np.isfinite(values).all(axis=1)
    if not finite.all():
        step = last_step - len(infos) + 1 + int(finite.argmin())
        raise UserError(f"The loss is not finite at step {step}. Lower the learning rate.")
    return dict(zip(names, values.mean(axis=0).tolist(), strict=True))


def _write_log(folder: Path, log: Log) -> None:
    with whole_file(folder / "metrics.jsonl") as file:
        file.writelines(f"{json.dumps(row)}\n".encode() for row in log)
