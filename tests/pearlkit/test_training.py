import json
import os
import signal
from typing import NamedTuple

import numpy as np
import pytest

from pearlkit.errors import UserError
from pearlkit.stopping import Terminated
from pearlkit.training import train


class Info(NamedTuple):
    loss: float
    index: float


def step(i, state):
    return {"x": 0.9 * state["x"] + i}, Info(loss=state["x"].sum(), index=i)


def test_a_nan_names_its_step_and_the_run_resumes_as_if_unbroken(tmp_path_factory):
    def failing(i, state):
        return step(i, {"x": state["x"] * np.nan} if i == 57 else state)

    start, whole, broken = {"x": np.ones(2)}, *map(tmp_path_factory.mktemp, "ab")
    expected = train(step, start, 101, whole)
    with pytest.raises(UserError, match="step 58"):
        train(failing, start, 101, broken)
    seen = []
    resumed = train(lambda i, state: seen.append(i) or step(i, state), start, 101, broken)
    np.testing.assert_equal(resumed, expected)
    assert seen == list(range(55, 101))
    rows = [json.loads(line) for line in (broken / "metrics.jsonl").read_text().splitlines()]
    assert [(row["step"], row["index"]) for row in (rows[0], rows[-1])] == [(5, 2), (101, 100)]


def test_sigterm_saves_the_very_step_and_the_run_resumes_as_if_unbroken(tmp_path_factory):
    def preempted(i, state):
        if i == 57:
            os.kill(os.getpid(), signal.SIGTERM)
        return step(i, state)

    start, whole, broken = {"x": np.ones(2)}, *map(tmp_path_factory.mktemp, "ab")
    with pytest.raises(Terminated):
        train(preempted, start, 101, broken)
    seen = []
    resumed = train(lambda i, state: seen.append(i) or step(i, state), start, 101, broken)
    np.testing.assert_equal(resumed, train(step, start, 101, whole))
    assert seen == list(range(58, 101))


def test_a_nan_that_no_loss_has_shown_yet_is_not_saved(tmp_path):
    def failing(i, state):
        state, info = step(i, state)
        return {"x": state["x"] * (np.nan if i == 3 else 1)}, info

    with pytest.raises(UserError, match="step 4"):
        train(failing, {"x": np.ones(2)}, 10, tmp_path)
    assert np.isfinite(train(step, {"x": np.ones(2)}, 10, tmp_path)[0]["x"]).all()


def test_the_curves_go_to_tensorboard(tmp_path):
    train(step, {"x": np.ones(2)}, 3, tmp_path)
    events = b"".join(path.read_bytes() for path in (tmp_path / "tensorboard").iterdir())
    assert (events.count(b"loss"), events.count(b"index")) == (3, 3)
