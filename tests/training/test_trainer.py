import dataclasses
import json
import shutil

import filelock
import jax
import numpy as np
import pytest

import hebbjax
from hebbjax import InputError


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_every_stage_learns_and_leaves_its_records(paper_run):
    records = [json.loads(line) for line in (paper_run / "metrics.jsonl").read_text().splitlines()]
    for stage, score in (("encoder", "objective"), ("decoder", "loss"), ("lstm", "loss")):
        scores = [record[f"validation_{score}"] for record in records if record["stage"] == stage]
        assert min(scores) < scores[0]
        assert list((paper_run / "checkpoints" / stage).iterdir())
        assert list((paper_run / "tensorboard" / stage).iterdir())


def test_a_finished_run_is_left_alone(paper_run, skirmish, tiny_config):
    before = snapshot(paper_run)
    hebbjax.train(skirmish, paper_run, tiny_config())
    other = tiny_config()
    other.seed = 1
    with pytest.raises(InputError, match=r"another run \(its config.seed is 0, not 1\)"):
        hebbjax.train(skirmish, paper_run, other)
    with pytest.raises(InputError, match="its data differs"):
        hebbjax.train(skirmish.select(slice(150)), paper_run, tiny_config())
    with pytest.raises(InputError, match="its learning rule differs"):
        hebbjax.train(skirmish, paper_run, tiny_config(), rule=lambda r: -r.weights)
    assert snapshot(paper_run) == before


def test_a_folder_of_other_files_is_left_alone(tmp_path, skirmish, tiny_config):
    (tmp_path / "notes.txt").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="holds other files"):
        hebbjax.train(skirmish, tmp_path, tiny_config())
    assert snapshot(tmp_path) == before


def test_two_processes_cannot_share_a_work_directory(tmp_path, skirmish, tiny_config):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another process"):
        hebbjax.train(skirmish, tmp_path, tiny_config())


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("encoder.k", 9, "k is 9, above the narrowest layer's width, 8"),
        ("encoder.k", 0, "must be positive"),
        ("encoder.widths", (8, 15), "must be even"),
        ("decoder.learning_rate", float("nan"), "must be positive"),
        ("data.split", "random", "must be one of"),
        ("encoder.winners", "all", "a Hebbian rule needs winners"),
        ("encoder.data_share", 1.5, "at most 1"),
        ("convlstm.kernel", 4, "must be odd"),
        ("data.horizon", 100, "too few frames"),
    ],
)
def test_a_bad_setting_is_named_before_anything_is_written(
    tmp_path, skirmish, tiny_config, setting, value, message
):
    config = tiny_config()
    config.update_from_flattened_dict({setting: value})
    with pytest.raises(InputError, match=message):
        hebbjax.train(skirmish, tmp_path / "run", config)
    assert not (tmp_path / "run").exists()


def test_a_custom_rule_trains_the_encoder(tmp_path, skirmish, tiny_config):
    config = tiny_config()
    config.decoder.steps = config.lstm.steps = 0
    hebbjax.train(skirmish, tmp_path, config, rule=lambda response: 0 * response.weights)
    records = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    objectives = [r["validation_objective"] for r in records if r["stage"] == "encoder"]
    assert len(objectives) == 5
    assert len(set(objectives)) == 1


def test_a_moved_run_loads_by_a_relative_path(paper_run, tmp_path, monkeypatch, skirmish):
    shutil.copytree(paper_run, tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    moved, original = (hebbjax.load(p).predict(skirmish.frames(0, 9)) for p in ("moved", paper_run))
    np.testing.assert_array_equal(moved, original)


def test_a_damaged_model_is_rebuilt(paper_run, skirmish, tiny_config, tmp_path, caplog):
    workdir = shutil.copytree(paper_run, tmp_path / "run")
    shutil.rmtree(workdir / "model" / "d")
    rebuilt = hebbjax.train(skirmish, workdir, tiny_config())
    assert "model is damaged" in caplog.text
    jax.tree.map(np.testing.assert_array_equal, rebuilt.params, hebbjax.load(paper_run).params)


def test_what_cannot_be_loaded_is_named(paper_run, tmp_path):
    with pytest.raises(InputError, match="not a work directory"):
        hebbjax.load(tmp_path)
    shutil.copy(paper_run / "run.json", tmp_path)
    with pytest.raises(InputError, match="has not finished"):
        hebbjax.load(tmp_path)
    (tmp_path / "model").mkdir()
    with pytest.raises(InputError, match="is damaged"):
        hebbjax.load(tmp_path)
    (tmp_path / "run.json").write_text('{"hebbjax_workdir": 99}')
    with pytest.raises(InputError, match="upgrade hebbjax"):
        hebbjax.load(tmp_path)


def test_a_second_export_of_a_game_is_not_used_to_test_it(paper_run, skirmish, tiny_config):
    unlabelled = dataclasses.replace(skirmish, name="copy", ids=None, origin="table")
    hebbjax.train([unlabelled, skirmish], paper_run, tiny_config())  # The same, finished run.
    assert hebbjax.evaluate(paper_run, unlabelled)["data"][0]["trained_on"]
