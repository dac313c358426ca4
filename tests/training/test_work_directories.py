"""Training on, moving and sharing a run."""

import shutil
import socket

import jax
import numpy as np
import pytest

import hebbjax
from hebbjax import InputError
from hebbjax.training import progress
from hebbjax.training.workdir.metrics_log import read_log


def assert_same(model, other):
    jax.tree.map(np.testing.assert_array_equal, model.params, other.params)


@pytest.mark.thorough
def test_more_steps_end_as_a_new_run_would_and_the_old_model_stays(
    skirmish, tiny_config, paper_run, tmp_path
):
    short = tiny_config()
    short.decoder.steps, short.lstm.steps = 100, 50
    before = hebbjax.train(skirmish, tmp_path, short)
    assert_same(hebbjax.train(skirmish, tmp_path, tiny_config()), hebbjax.load(paper_run))
    assert read_log(tmp_path) == read_log(paper_run)
    assert_same(hebbjax.load(tmp_path / "earlier" / "0"), before)
    assert hebbjax.evaluate(tmp_path / "earlier" / "0")["windows"]
    with pytest.raises(InputError, match=r"config\.decoder\.steps is 200, not 100"):
        hebbjax.train(skirmish, tmp_path, short)


def test_more_steps_with_another_change_are_another_run(skirmish, tiny_config, paper_run):
    config = tiny_config()
    config.lstm.steps, config.seed = 300, 1
    with pytest.raises(InputError, match="holds another run"):
        hebbjax.train(skirmish, paper_run, config)


def test_a_moved_run_stops_at_once_and_resumes_in_its_new_place(
    skirmish, tiny_config, paper_run, tmp_path, monkeypatch
):
    old, new, add_epoch = tmp_path / "old", tmp_path / "new", progress.Progress.add_epoch

    def move_first(self, step, *rest):
        if step == 100:
            old.rename(new)
        add_epoch(self, step, *rest)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="was moved or removed"):
        patch.setattr(progress.Progress, "add_epoch", move_first)
        hebbjax.train(skirmish, old, tiny_config())
    assert not old.exists()
    assert_same(hebbjax.train(skirmish, new, tiny_config()), hebbjax.load(paper_run))


def test_a_shared_run_works_and_names_nothing_private(skirmish, paper_run, run_hebbjax, tmp_path):
    for cell in ("cells/seed-0/a", "cells/seed-0/b"):
        shutil.copytree(paper_run, tmp_path / "sweep" / cell)
    run_hebbjax("share", "--workdir=sweep", "--out=public", cwd=tmp_path)
    copy = tmp_path / "public/cells/seed-0/b"
    assert {path.name for path in copy.iterdir()} == {"metrics.jsonl", "model", "run.json"}
    content = b"".join(p.name.encode() + p.read_bytes() for p in copy.rglob("*") if p.is_file())
    for private in (skirmish.name, skirmish.digest(), socket.gethostname(), paper_run.parent.name):
        assert private.encode() not in content
    assert_same(hebbjax.load(copy), hebbjax.load(paper_run))
    assert hebbjax.evaluate(copy, skirmish.select(slice(12)))["data"][0]["trained_on"] is None
    with pytest.raises(InputError, match="holds other files"):
        hebbjax.share(paper_run, tmp_path / "public")


@pytest.mark.parametrize("name", [pytest.param("default", marks=pytest.mark.thorough), "convlstm"])
def test_64_bit_mode_trains_and_evaluates(name, skirmish, tiny_config, tmp_path):
    config = tiny_config(name)
    config.forecaster.example_points, config.forecaster.views = 500, 1
    for stage in ("encoder", "decoder", "lstm", "forecaster", "convlstm"):
        config[stage].steps = 2
    with jax.enable_x64():
        hebbjax.train(skirmish, tmp_path, config)
        result = hebbjax.evaluate(tmp_path, skirmish.select(slice(12)))
    assert 0 < result["forecast"]["model"]["loss"] < np.inf
