import dataclasses

import numpy as np
import pytest

import hebbjax
from hebbjax import InputError, Recording
from hebbjax.data.space import Space
from hebbjax.models.trails import model as trails
from hebbjax.models.trails.motion import describe_motion, recent


@pytest.fixture(scope="module")
def trails_run(tmp_path_factory, skirmish, tiny_config):
    workdir, config = tmp_path_factory.mktemp("trails"), tiny_config("trails")
    config.decoder.steps, config.forecaster.code = 0, "backprop"
    hebbjax.train(skirmish, workdir, config)
    return workdir


@pytest.fixture(scope="module")
def model(trails_run):
    return hebbjax.load(trails_run)


def labels(recording, values):
    return [values[recording.rows(t)] for t in range(len(recording))]


def test_it_beats_the_baselines_on_later_time(trails_run):
    for positions_only in (False, True):
        result = hebbjax.evaluate(trails_run, positions_only=positions_only)
        assert [c["wins"] for c in result["comparisons"]] == [True] * 3
        errors = result["forecast"]
        assert errors["model"]["displacement"] < errors["last_frame"]["displacement"]


@pytest.mark.parametrize("sizes", [[1], [7], [2, 2], [5, 0, 9], [3] * 40, [4, 0]])
@pytest.mark.parametrize("stacked", [False, True])
def test_any_history_gives_a_forecast_past_the_horizon(model, sizes, stacked):
    rng = np.random.default_rng(0)
    frames = [50 + (not stacked) * rng.normal(size=(size, 2)) for size in sizes]
    forecast = model.predict(frames, steps=9)
    assert [frame.shape for frame in forecast] == [(sizes[-1], 2)] * 9
    assert np.isfinite(forecast).all()


def test_rows_follow_the_last_frames_in_any_order(model, skirmish):
    history = skirmish.select(slice(100, 115))
    frames, ids = history.frames(), labels(history, history.ids)
    expected = np.array(model.predict(frames, ids=ids))
    flipped = model.predict([f[::-1] for f in frames], ids=[i[::-1] for i in ids])
    np.testing.assert_allclose(np.array(flipped)[:, ::-1], expected, atol=0.05)
    assert np.abs(expected[0] - frames[-1]).max() < 3 * model.space.stride


def test_nothing_depends_on_counts_or_seed_and_unknown_types_are_harmless(model, skirmish):
    frames = skirmish.frames(100, 115)
    expected = model.predict(frames, 3)
    np.testing.assert_array_equal(model.predict(frames, 3, seed=5, counts=[1, 2, 3]), expected)
    np.testing.assert_array_equal(model.predict(frames, 11)[:3], expected)
    types = [["unheard of"] * len(frame) for frame in frames]
    assert np.isfinite(model.predict(frames, 3, types=types)).all()


def test_a_change_in_the_number_of_points_does_not_recompile(model, skirmish):
    model.predict([frame[:10] for frame in skirmish.frames(100, 115)])
    compiled = trails._displace._cache_size()
    model.predict([frame[:13] for frame in skirmish.frames(100, 104)], steps=7)
    assert trails._displace._cache_size() == compiled


def test_motion_is_the_same_wherever_the_scene_is_and_whichever_way_it_faces():
    points = np.random.default_rng(0).normal(size=(12, 20, 2)).cumsum(axis=0)
    history = Recording.from_frames(points, ids=[range(20)] * 12)
    turned = dataclasses.replace(
        history, points=history.points @ [[0.6, 0.8], [-0.8, 0.6]] + 512_700
    )
    space = Space((0, 0), 1, "", None)
    here, there = (describe_motion(h, space, 4, ids_are_true=True) for h in (history, turned))
    for name in set(here._fields) - {"axes"}:
        np.testing.assert_allclose(getattr(here, name), getattr(there, name), atol=1e-4)


def test_a_follower_finds_its_leaders_turn():
    route = [[t, 0] for t in range(6)] + [[5, t] for t in range(1, 6)]
    frames = [[route[t + 6], route[t]] if t >= 0 else [route[t + 6]] for t in range(-6, 5)]
    history = Recording.from_frames(frames, ids=[range(len(frame)) for frame in frames])
    motion = describe_motion(history, Space((0, 0), 1, "", None), 3, ids_are_true=True)
    np.testing.assert_allclose(
        motion.trails[1, 0] @ motion.axes[1], [[1, 0], [1, 1], [1, 2]], atol=0.06
    )


def test_crowded_scenes_get_less_history():
    lengths = [len(recent(Recording.from_frames(np.zeros((30, n, 2))))) for n in (50, 400, 4000)]
    assert lengths == [30, 20, 8]


def test_backpropagation_trains_a_copy_of_the_encoder(model):
    assert not np.allclose(model.params["forecaster"]["encoder"][1], model.weights[1])


def test_types_as_numbers_are_refused_by_a_model_that_knows_names(model, skirmish):
    frames = skirmish.frames(0, 3)
    with pytest.raises(InputError, match="types are numbers"):
        model.predict(frames, types=[[7] * len(frame) for frame in frames])


def test_a_finer_recording_is_forecast_from_its_very_last_frame(model):
    frames = [[[50 + 0.3 * t, 50]] * (1 + (t == 9)) for t in range(10)]
    forecast = model.predict(Recording.from_frames(frames, spacing=0.1))
    np.testing.assert_array_equal(forecast, model.predict(frames[1::2]))


def test_labels_that_training_lacked_are_ignored(model, skirmish):
    unlabelled = dataclasses.replace(model, space=dataclasses.replace(model.space, labels=()))
    history = skirmish.select(slice(100, 115))
    ids_only = dataclasses.replace(history, owners=None, types=None)
    np.testing.assert_array_equal(unlabelled.predict(history), unlabelled.predict(ids_only))
    assert not np.array_equal(model.predict(history), model.predict(ids_only))
