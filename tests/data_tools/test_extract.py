import os
import subprocess
import sys
import time

import pytest

from hebbjax.data import read_recordings


@pytest.fixture(autouse=True)
def _no_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SC2PATH", "absent")


def test_a_batch_survives_bad_files_and_resumes(run_hebbjax, real_data, tmp_path):
    replay = (real_data / "replays" / "assorted" / "c0d1a58ab45184c2.SC2Replay").read_bytes()
    (tmp_path / "game.SC2Replay").write_bytes(replay)
    (tmp_path / "cut.SC2Replay").write_bytes(replay[:5000])
    command = ("extract", "--replays=.", "--out=out", "--workers=1", "--spacing=0.5")
    first = run_hebbjax(*command).stdout
    assert "cut.SC2Replay: left out, because it is truncated" in first
    assert "game.SC2Replay: game.npz, reconstructed" in first
    (game,) = read_recordings("out")
    assert (game.name, game.origin, game.spacing) == ("game", "reconstructed", 0.5)
    assert "0 made, 1 already there (1 reconstructed), 1 left out" in run_hebbjax(*command).stdout


def test_it_fails_when_nothing_is_made(run_hebbjax, tmp_path):
    (tmp_path / "notes.txt").write_text("no replay")
    result = run_hebbjax("extract", "--replays=notes.txt", "--out=out", status=1)
    assert "notes.txt: left out, because it is not a StarCraft II replay" in result.stdout
    assert "--replays" in run_hebbjax("extract", status=1).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
@pytest.mark.parametrize("command", ["extract --out=out", "win-train --workdir=out"])
def test_sigterm_leaves_no_child_and_no_partial_file(tmp_path, command):
    # The worker stays busy for ever once it is asked to read a replay.
    (tmp_path / "sitecustomize.py").write_text(
        "import pathlib, sys, time\n"
        "def hold(event, arguments):\n"
        "    if event == 'open' and str(arguments[0]).endswith('.SC2Replay'):\n"
        "        pathlib.Path('busy').touch()\n"
        "        time.sleep(600)\n"
        "sys.addaudithook(hold)\n"
    )
    (tmp_path / "a.SC2Replay").touch()
    process = subprocess.Popen(
        [sys.executable, "-m", "hebbjax", *command.split(), "--replays=a.SC2Replay"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    while process.poll() is None and not (tmp_path / "busy").exists():
        time.sleep(0.02)
    process.terminate()
    said, _ = process.communicate(timeout=60)  # The pipe closes when the last child has gone.
    assert process.returncode == 143, said
    assert b"Traceback" not in said and b"Warning" not in said
    assert not list(tmp_path.rglob("*.partial.*"))
