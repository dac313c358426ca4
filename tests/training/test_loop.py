import dataclasses
import errno
import json
import resource
import signal

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from ml_collections import ConfigDict
from tensorboardX.record_writer import RecordWriter

from hebbjax import InputError
from hebbjax.training import loop, progress
from hebbjax.training.stages import descent
from hebbjax.training.stages.stage import Stage
from hebbjax.training.workdir import checkpoints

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
    stage = Stage(
        name="toy",
        learner=Counter(),
        params={"x": jnp.float32(0)},
        optimizer_state=(),
        data=(),
        steps=95,
        epoch_steps=10,
    )
    return dataclasses.replace(stage, **changes)


@pytest.fixture(autouse=True)
def any_folder_is_a_work_directory(monkeypatch):
    monkeypatch.setattr(progress, "check_in_place", lambda workdir: None)


def logged(workdir):
    return [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("changes", "kept", "last_step"),
    [({}, 30, 95), ({"keep_best": False}, 95, 95), ({"patience": 2}, 30, 50), ({"steps": 0}, 0, 0)],
)
def test_what_is_kept_and_when_it_stops(tmp_path, changes, kept, last_step):
    assert loop.run_stage(counting_stage(**changes), tmp_path, KEY) == {"x": kept}
    assert logged(tmp_path)[-1]["step"] == last_step


def noisy_stage(**changes):
    stage = Noisy(0.5).stage("toy", ConfigDict({"steps": 95, "epoch_steps": 10}), ())
    return dataclasses.replace(stage, **changes)


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_first_and_the_resumed_run_ends_as_an_unbroken_one(tmp_path, number, error):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    expected = loop.run_stage(noisy_stage(), tmp_path / "whole", KEY)
    interrupted = noisy_stage(
        stream=lambda epoch: signal.raise_signal(number) if epoch == 3 else ()
    )
    with pytest.raises(error):
        loop.run_stage(interrupted, tmp_path / "broken", KEY)
    assert progress.Progress(noisy_stage(), tmp_path / "broken").step == 30
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert loop.run_stage(noisy_stage(), tmp_path / "broken", KEY) == expected
    assert logged(tmp_path / "broken") == logged(tmp_path / "whole")


def test_runs_together_match_runs_alone_wherever_each_resumes_or_stops(tmp_path):
    stages = [noisy_stage(params={"x": jnp.float32(x)}, patience=2) for x in (0, 30, -40)]
    keys = list(jax.random.split(KEY, 3))
    alone, together = ([tmp_path / f"{name}{run}" for run in range(3)] for name in "at")
    expected = list(map(loop.run_stage, stages, alone, keys, strict=True))
    loop.run_stage(dataclasses.replace(stages[2], steps=20), together[2], keys[2])
    got = loop.run_together(stages, together, keys)
    np.testing.assert_allclose([p["x"] for p in got], [p["x"] for p in expected], rtol=1e-5)
    steps = [[[record["step"] for record in logged(w)] for w in runs] for runs in (alone, together)]
    assert steps[0] == steps[1]
    assert len(set(map(len, steps[0]))) > 1


def test_a_checkpoint_that_cannot_be_written_is_named_and_harms_none(tmp_path):
    checkpoints.save_step(tmp_path, 1, {"x": np.zeros(3)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            checkpoints.save_step(tmp_path, 2, {"x": np.random.default_rng(0).random(2**20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["1"]
    assert not checkpoints.restore_latest(tmp_path, {"x": np.ones(3)})["x"].any()


def test_a_full_disk_under_the_event_file_stops_the_run(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(RecordWriter, "flush", fail)
    with pytest.raises(OSError, match="No space left"):
        loop.run_stage(counting_stage(), tmp_path, KEY)


def test_one_flipped_bit_is_noticed(tmp_path):
    checkpoints.save(tmp_path / "c", {"x": np.random.default_rng(0).random((256, 128), np.float32)})
    largest = max((tmp_path / "c").rglob("*"), key=lambda path: path.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[len(content) // 2] ^= 1
    largest.write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        checkpoints.restore(tmp_path / "c")


def test_a_non_finite_loss_stops_the_run(tmp_path):
    stage = counting_stage(learner=Diverging())
    with pytest.raises(InputError, match="toy diverged by step 20"):
        loop.run_stage(stage, tmp_path, KEY)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, caplog):
    for step in (1, 2, 3):
        checkpoints.save_step(tmp_path, step, {"x": step})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["2", "3"]
    for path in (tmp_path / "3").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:9])
    assert checkpoints.restore_latest(tmp_path, {"x": 0}) == {"x": 2}
    assert "is damaged" in caplog.text
