"""Timing whole commands, with their start-up and compiling."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hebbjax.benchmark.workloads import Report
from hebbjax.errors import InputError

_COMMANDS = (
    "--help",
    "simulate --out=game.npz --frames=600 --units=80",
    "predict --data=game.npz",
    "evaluate --data=game.npz",
    "train --data=game.npz --workdir=run --config=quick",
    "evaluate --workdir=run",
)


def time_commands() -> list[Report]:
    """Runs each in a new process: with an empty compile cache, and again with a full one."""
    results: list[Report] = [{"command": f"hebbjax {command}"} for command in _COMMANDS]
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"HEBBJAX_CACHE": scratch}
        env.pop("JAX_COMPILATION_CACHE_DIR", None)
        for column in ("first_s", "cached_s"):
            (folder := Path(scratch, column)).mkdir()
            for result, command in zip(results, _COMMANDS, strict=True):
                argv = [sys.executable, "-m", "hebbjax", *command.split()]
                start = time.perf_counter()
                done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
                if done.returncode:
                    raise InputError(f"hebbjax {command} failed: {done.stderr.strip()}")
                result[column] = time.perf_counter() - start
    return results
