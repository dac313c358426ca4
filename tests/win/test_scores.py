import dataclasses

import numpy as np
import pytest
import threadpoolctl

import hebbjax
from hebbjax import InputError
from hebbjax.training.workdir import checkpoints
from hebbjax.win import trainer
from hebbjax.win.evaluation import baselines, scores
from hebbjax.win.evaluation.metrics import Scorer
from hebbjax.win.games.timeline import make_timeline
from tests.win import duels

GAMES = duels.random_games(range(60))


@pytest.fixture(autouse=True)
def made_up_replays(monkeypatch):
    monkeypatch.setattr(checkpoints, "save_step", lambda *_: None)  # No test here resumes.
    for module in (trainer, scores):
        monkeypatch.setattr(module, "read_decided_games", lambda games: games)


def small_config(name="default"):
    config = hebbjax.get_win_config(name)
    config.held_out_share = 0.4
    config.win.steps //= 10
    config.encoder.update(widths=(16,), k=2, steps=20)
    return config


@pytest.mark.parametrize("name", ["default", "paper"])
def test_training_learns_and_holds_out_whole_pairs(tmp_path, name):
    hebbjax.win_train(GAMES, tmp_path, small_config(name))
    held = trainer.load_test_games(tmp_path)
    assert len(held) == 2 * len({game.timeline.opponents for game in held}) == 24
    result = hebbjax.win_evaluate(tmp_path)
    assert result["trained_on"] == 0
    assert result["scores"]["model"]["log_loss"]["value"] < 0.67
    assert hebbjax.win_evaluate(tmp_path, GAMES)["trained_on"] == 36
    with pytest.raises(InputError, match="its data differs"):
        hebbjax.win_train(GAMES[1:], tmp_path, small_config(name))
    with pytest.raises(InputError, match="holds a win predictor"):
        hebbjax.evaluate(tmp_path)


def test_the_hebbian_code_keeps_symmetry_and_causality(tmp_path):
    config = small_config()
    config.code = True
    model, game = hebbjax.win_train(GAMES[:8], tmp_path, config), duels.random_replay(99)
    assert np.any(model.params["win"][-16:])
    whole, swapped, early = (
        model.predict(make_timeline(g)) for g in (game, duels.swap(game), duels.cut(game, 2_000))
    )
    np.testing.assert_array_equal(swapped, 1 - whole)
    np.testing.assert_array_equal(early, whole[: len(early)])


@threadpoolctl.threadpool_limits.wrap(1)  # On data this small, threads only wait for each other.
def test_cross_validation_keeps_pairs_apart(monkeypatch):
    splits, retrain = [], scores._retrain
    monkeypatch.setattr(baselines, "_MOST_TREES", 20)
    monkeypatch.setattr(baselines, "_PENALTIES", (0.015, 0.15))
    monkeypatch.setattr(baselines, "_INNER_FOLDS", 2)
    monkeypatch.setattr(scores, "_retrain", lambda s, c: splits.extend(s) or retrain(s, c))
    result = hebbjax.win_evaluate(replays=GAMES, folds=2)
    assert result["games"] == 60
    assert set(result["comparisons"]) == {
        kind + inputs
        for kind in ("logistic regression", "boosted trees")
        for inputs in ("", ", same inputs")
    }
    assert all(scores["log_loss"]["value"] < 0.67 for scores in result["scores"].values())
    assert hebbjax.win_evaluate(replays=GAMES[:32], hold_out=GAMES[:3])["games"] == 3
    for train, test in splits:
        assert not {g.timeline.opponents for g in train} & {g.timeline.opponents for g in test}


def test_too_few_games_are_named(tmp_path):
    with pytest.raises(InputError, match="too few to hold some out"):
        hebbjax.win_train(GAMES[:2], tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match="folds must be from 2"):
        hebbjax.win_evaluate(replays=GAMES[:4], folds=3)


def test_scores_by_hand():
    games = [dataclasses.replace(GAMES[0].timeline, winner=w) for w in (1, 1, 1, 2, 2)]
    scores = Scorer(games).score([np.full(30, p) for p in (0.8, 0.8, 0.8, 0.2, 0.8)])
    assert scores["accuracy"]["value"] == pytest.approx(0.8)
    assert scores["log_loss"]["value"] == pytest.approx(-(4 * np.log(0.8) + np.log(0.2)) / 5)
    assert scores["calibration_error"] == pytest.approx(0)
    assert scores["accuracy"]["interval"][0] <= 0.6  # Five games, however many samples.
    assert [row["minute"] for row in scores["by_minute"]] == [0, 1, 2, 3]
