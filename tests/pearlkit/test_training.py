import json
from typing import NamedTuple

import numpy as np
import pytest

from pearlkit.errors import UserError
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
