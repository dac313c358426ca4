import dataclasses

import numpy as np
import pytest

import hebbjax
from hebbjax import InputError
from hebbjax.data import save_recording
from hebbjax.data.stored import open_recordings
from hebbjax.training import workdir
from hebbjax.training.runs import Run
from tests.conftest import TINY_SETTINGS


@pytest.fixture(scope="module")
def games(skirmish):
    parts = {"a": slice(100), "b": slice(100, 150), "c": slice(150, None)}
    return [dataclasses.replace(skirmish.select(part), name=name) for name, part in parts.items()]


def names(run):
    return [[recording.name for recording in part] for part in run.split]


def test_named_parts_are_held_out_and_the_other_comes_from_the_data(games, tiny_config, tmp_path):
    a, b, c = open_recordings(games)
    both = Run.plan([c], tiny_config(), validation=[a], test=[b])
    test_only = Run.plan([c, a], tiny_config(), test=[b])
    assert names(both) == [["c"], ["a"], ["b"]]
    assert names(test_only)[2] == ["b"]
    assert {name for part in names(test_only)[:2] for name in part} == {"a", "c"}
    with workdir.claim(tmp_path, both.description):
        workdir.check_available(tmp_path, both.description)
        with pytest.raises(InputError, match="test or validation data differs"):
            workdir.check_available(tmp_path, test_only.description)


def test_training_data_cannot_be_test_data(games, tiny_config, tmp_path):
    with pytest.raises(InputError, match="a is held out, but has the same positions"):
        hebbjax.train(games[:2], tmp_path, tiny_config(), test=games[0].unlabelled())


def test_the_command_takes_them_and_an_untrained_run_will_not_forecast(
    games, run_hebbjax, tmp_path
):
    for game in games:
        save_recording(game, tmp_path / f"{game.name}.npz")
    settings = TINY_SETTINGS | {"encoder.steps": 0, "decoder.steps": 0, "lstm.steps": 0}
    flags = [f"--config.{name}={value}" for name, value in settings.items()]
    places = "--data=c.npz", "--validation=b.npz", "--test=a.npz", "--workdir=run"
    output = run_hebbjax("train", "--config=paper", *places, *flags, cwd=tmp_path).stdout
    assert "test: a (100 frames" in output
    with pytest.raises(InputError, match=r"config\.decoder\.steps=0, so it cannot forecast"):
        hebbjax.load(tmp_path / "run").predict(games[0])


def test_gaps_that_starve_training_are_named(skirmish, tiny_config, tmp_path):
    with pytest.raises(InputError, match="broken by 39 gaps"):
        hebbjax.train(skirmish.select(np.arange(200) % 5 > 0), tmp_path, tiny_config())


def test_a_dict_is_no_config(skirmish, tmp_path):
    with pytest.raises(InputError, match="get_config"):
        hebbjax.train(skirmish, tmp_path, {"seed": 1})
