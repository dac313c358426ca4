import dataclasses
import json

import jax
import jax.numpy as jnp
import pytest
from ml_collections import ConfigDict

from hebbjax import InputError
from hebbjax.training import descent, loop

KEY = jax.random.key(0)


@dataclasses.dataclass(frozen=True)
class Counter:
    """Its parameter counts the steps, and its score is best at 30."""

    def update(self, params, state, data, key):
        return {"x": params["x"] + 1}, state, params["x"]

    def validate(self, params, data):
        return {"loss": 1 + abs(params["x"] - 30)}


class Diverging(Counter):
    def validate(self, params, data):
        return {"loss": jnp.log(15 - params["x"])}


class Noisy(descent.AdamLearner):
    validate = Counter.validate

    def init(self, data):
        return {"x": jnp.float32(0)}

    def loss(self, params, data, key):
        return (params["x"] - 30 * jax.random.uniform(key)) ** 2


def counting_stage(**changes):
    stage = loop.Stage(
        name="toy",
        learner=Counter(),
        params={"x": jnp.float32(0)},
        optimizer_state=(),
        data=(),
        steps=95,
        epoch_steps=10,
    )
    return dataclasses.replace(stage, **changes)


def logged(workdir):
    return [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("changes", "kept", "last_step"),
    [({}, 30, 95), ({"keep_best": False}, 95, 95), ({"patience": 2}, 30, 50), ({"steps": 0}, 0, 0)],
)
def test_what_is_kept_and_when_it_stops(tmp_path, changes, kept, last_step):
    assert loop.run_stage(counting_stage(**changes), tmp_path, KEY) == {"x": kept}
    assert logged(tmp_path)[-1]["step"] == last_step


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    stage = Noisy(0.1).stage("toy", ConfigDict({"steps": 95, "epoch_steps": 10}), ())
    expected = loop.run_stage(stage, tmp_path / "whole", KEY)
    save_step = loop.checkpoints.save_step

    def save_until_interrupted(folder, step, tree):
        if step > 20:
            raise KeyboardInterrupt
        save_step(folder, step, tree)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(loop.checkpoints, "save_step", save_until_interrupted)
        loop.run_stage(stage, tmp_path / "broken", KEY)
    assert loop.run_stage(stage, tmp_path / "broken", KEY) == expected
    assert logged(tmp_path / "broken") == logged(tmp_path / "whole")


def test_a_non_finite_loss_stops_the_run(tmp_path):
    stage = counting_stage(learner=Diverging())
    with pytest.raises(InputError, match="toy diverged by step 20"):
        loop.run_stage(stage, tmp_path, KEY)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, caplog):
    for step in (1, 2, 3):
        loop.checkpoints.save_step(tmp_path, step, {"x": step})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["2", "3"]
    for path in (tmp_path / "3").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:9])
    assert loop.checkpoints.restore_latest(tmp_path, {"x": 0}) == {"x": 2}
    assert "is damaged" in caplog.text
