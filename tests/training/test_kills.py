"""HEBBJAX_KILLS=20 makes this the thorough test that docs/scale.md reports."""

import contextlib
import os
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import hebbjax
from hebbjax.data import save_recording
from hebbjax.training.workdir.metrics_log import read_log
from tests.conftest import TINY_SETTINGS

KILLS = int(os.environ.get("HEBBJAX_KILLS", 2))
# With a checkpoint after every short epoch, most kills land in the middle of a write.
EAGER = "from hebbjax.training import progress as p; p._SECONDS_BETWEEN_CHECKPOINTS = 0"


@pytest.mark.thorough
def test_a_run_killed_at_random_moments_ends_with_the_same_bits(skirmish, tmp_path):
    save_recording(skirmish, tmp_path / "game.npz")
    settings = TINY_SETTINGS | {f"{s}.epoch_steps": 10 for s in ("encoder", "decoder", "lstm")}
    settings |= {"lstm.patience": 0}

    def start(name, setup=""):
        program = f"from hebbjax import cli; cli._use_compile_cache(); {setup}\ncli.main()"
        flags = [f"--config.{setting}={value}" for setting, value in settings.items()]
        command = ["train", "--config=paper", "--data=game.npz", f"--workdir={name}", *flags]
        return subprocess.Popen([sys.executable, "-c", program, *command], cwd=tmp_path)

    assert start("whole").wait() == 0
    rng, log = np.random.default_rng(0), read_log(tmp_path / "whole")
    for epochs in np.sort(rng.integers(len(log) - 5, size=KILLS)):
        process, started = start("killed", EAGER), time.time_ns()
        while process.poll() is None and not is_logging(tmp_path / "killed", epochs, started):
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        assert process.wait() < 0
    assert start("killed").wait() == 0
    whole, killed = (hebbjax.load(tmp_path / name).params for name in ("whole", "killed"))
    jax.tree.map(np.testing.assert_array_equal, killed, whole)
    assert read_log(tmp_path / "killed") == log


def is_logging(workdir, epochs, since):
    with contextlib.suppress(FileNotFoundError):
        is_fresh = (workdir / "metrics.jsonl").stat().st_mtime_ns > since
        return is_fresh and len(read_log(workdir)) >= epochs
    return False
