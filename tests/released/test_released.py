"""Files that earlier releases wrote still open, and give the forecasts that they gave then.

Each numbered folder holds work directories of that format version, trained on game.npz or, for
win predictors, scored on duel.npz. Add a folder with each new version, and never change a sample.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import hebbjax
from hebbjax.data import load_recording, storage
from hebbjax.training import workdir
lazy from hebbjax.win.games.timeline import load_timeline

HERE = Path(__file__).parent


def runs_with(result):
    runs = sorted(path.parent for path in HERE.glob(f"[0-9]*/*/{result}"))
    return pytest.mark.parametrize("run", runs, ids=lambda run: str(run.relative_to(HERE)))


def test_every_format_version_is_here():
    assert {int(path.name) for path in HERE.glob("[0-9]*")} == {
        *range(1, workdir.FORMAT_VERSION + 1)
    }
    assert storage.FORMAT_VERSION == 1


def test_every_sample_has_a_result_to_be_checked_against():
    for run in HERE.glob("[0-9]*/*/"):
        assert (run / "forecast.npy").exists() or (run / "chances.npy").exists(), run


def test_the_recording_opens_whole():
    (data,) = workdir.read_run(HERE / "1" / "paper")["data"]
    assert load_recording(HERE / "game.npz").digest() == data["digest"]


@runs_with("chances.npy")
def test_a_win_predictor_gives_the_same_chances(run):
    chances = hebbjax.load(run).predict(load_timeline(HERE / "duel.npz"))
    np.testing.assert_allclose(chances, np.load(run / "chances.npy"), atol=1e-5)


@pytest.mark.parametrize(("version", "fade"), [(3, 0.0), (4, 240.0)])
def test_only_a_win_predictor_from_before_the_fade_has_none(tmp_path, version, fade):
    run = json.loads((HERE / "4/win/run.json").read_text()) | {"hebbjax_workdir": version}
    (tmp_path / "run.json").write_text(json.dumps(run))
    assert workdir.read_config(tmp_path).win.fade_seconds == fade


@runs_with("forecast.npy")
def test_a_work_directory_gives_the_same_forecast(run):
    forecast = hebbjax.load(run).predict(load_recording(HERE / "game.npz"), 3)
    np.testing.assert_allclose(forecast, np.load(run / "forecast.npy"), atol=1e-2)


def test_a_finished_version_1_run_is_still_the_same_run(tiny_config):
    run, config = HERE / "1" / "paper", tiny_config()
    config.decoder.widths = (8,)
    before = sorted(run.rglob("*"))
    hebbjax.train(load_recording(HERE / "game.npz"), run, config)
    assert sorted(run.rglob("*")) == before
    assert hebbjax.evaluate(run)["data"][0]["name"] == load_recording(HERE / "game.npz").name


def test_a_counting_layer_gives_the_same_codes():
    run, frames = HERE / "3" / "default", load_recording(HERE / "game.npz").frames(0, 3)
    np.testing.assert_allclose(hebbjax.load(run).encode(frames), np.load(run / "codes.npy"))
