"""The forecaster that comes with hebbjax, as users call it."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import hebbjax
from hebbjax import InputError, Recording
from hebbjax.models.forecaster import network, scene
from hebbjax.models.model import Request


@pytest.fixture(scope="module")
def model():
    return hebbjax.load()


@pytest.fixture(scope="module")
def history(skirmish):
    return skirmish.select(slice(100, 130))


def by_frame(recording, values):
    return [values[recording.rows(t)] for t in range(len(recording))]


@pytest.mark.parametrize("labelled", [False, True])
def test_predict_is_a_stream_shown_the_same_frames(model, history, labelled):
    names = np.array(history.type_names)[history.types]
    given = {"ids": history.ids, "owners": history.owners, "types": names} if labelled else {}
    labels, live = {name: by_frame(history, x) for name, x in given.items()}, model.stream()
    for t, frame in enumerate(history.frames()):
        live.observe(frame, **{name: values[t] for name, values in labels.items()})
        live.predict(30)  # Forecasting, even past the horizon, must leave no trace.
    np.testing.assert_array_equal(live.predict(7), model.predict(history.frames(), 7, **labels))
    futures = model.sample(history.frames(), 7, 3, seed=1, **labels)
    np.testing.assert_array_equal(live.sample(7, 3, seed=1), futures)


def test_later_frames_never_change_an_earlier_forecast(model, history):
    points = history.points.copy()
    points[history.offsets[20] :] *= 50
    changed, requests = dataclasses.replace(history, points=points), [Request(19, [0] * 4)]
    for recording in (history, changed):
        (answer,) = model.forecast_along(recording, requests)
        np.testing.assert_array_equal(answer.frames, model.predict(history.select(slice(20)), 4))


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 5e6), (1e-3, 0), (37.0, -1e4)])
def test_order_shift_and_unit_change_nothing(model, history, with_ids, scale, shift):
    rng, frames, ids = np.random.default_rng(0), history.frames(), by_frame(history, history.ids)
    orders = [rng.permutation(len(frame)) for frame in frames]
    moved = [scale * frame[order] + shift for frame, order in zip(frames, orders, strict=True)]
    moved_ids = [own[order] for own, order in zip(ids, orders, strict=True)]
    expected = np.array(model.predict(frames, ids=ids if with_ids else None))[:, orders[-1]]
    forecast = np.array(model.predict(moved, ids=moved_ids if with_ids else None))
    np.testing.assert_allclose((forecast - shift) / scale, expected, atol=1e-3)


@pytest.mark.parametrize("sizes", [[1], [7], [2, 2], [5, 0, 9], [3] * 40, [4, 0], [9, 70, 70]])
@pytest.mark.parametrize("stacked", [False, True])
def test_any_history_gives_a_forecast(model, sizes, stacked):
    rng = np.random.default_rng(0)
    frames = [50 + (not stacked) * rng.normal(size=(size, 2)) for size in sizes]
    futures = model.sample(frames, steps=9, samples=23)
    assert futures.shape == (23, 9, sizes[-1], 2)
    assert np.isfinite(futures).all()


def test_a_follower_turns_where_earlier_walkers_did(model):
    route = np.array([[t, 0] for t in range(15)] + [[15, t] for t in range(15)], float)
    frames = [route[t % 10 :: 10] for t in range(84)]
    remembered, fresh = (model.predict(past, 6)[-1][1] for past in (frames, frames[-3:]))
    assert np.linalg.norm(remembered - route[13 + 6]) < 1.5
    assert np.linalg.norm(fresh - route[13 + 6]) > 3


def test_futures_are_distinct_and_follow_the_seed(model, history):
    futures = model.sample(history, samples=30)
    assert pdist(futures[:, -1, 0]).min() > 0
    np.testing.assert_array_equal(model.sample(history, samples=30), futures)
    assert not np.array_equal(model.sample(history, samples=30, seed=1), futures)


def test_nothing_compiles_after_the_warm_up(model, skirmish):
    live = model.stream(points=64)
    compiled = scene.observe._cache_size(), network.forecast._cache_size()
    for t in range(40, 50):
        rows = skirmish.rows(t)
        live.observe(skirmish.points[rows][: t - 40], ids=None if t % 2 else range(t - 40))
        live.predict(4 * t - 159), live.sample(t - 39, t - 39)
    assert (scene.observe._cache_size(), network.forecast._cache_size()) == compiled


def test_types_may_be_names_or_numbers(model, history):
    names = by_frame(history, np.array(history.type_names)[history.types])
    numbered = model.predict(history.frames(), types=by_frame(history, history.types))
    np.testing.assert_array_equal(model.predict(history.frames(), types=names), numbered)


def steady(frames=40):
    starts, steps = np.random.default_rng(0).normal(size=(2, 12, 2))
    return 20 * starts + steps * np.arange(frames)[:, None, None]


def assert_forecast_well(forecast, truth):
    misses, moves = (np.linalg.norm(x - truth[-1], axis=1) for x in (forecast[-1], truth[0]))
    assert np.all(misses < 0.5 * moves + 0.2)


def test_ids_bridge_a_missed_point_and_a_missing_frame(model):
    frames, ids = steady(), [range(12)] * 30
    missed = [*frames[:28], frames[28, 3:], frames[29]], [*ids[:28], range(3, 12), ids[29]]
    assert_forecast_well(model.predict(missed[0], 5, ids=missed[1]), frames[29:35])
    gap = Recording.from_frames(frames[:30], ids=ids).select(np.arange(30) != 28)
    assert_forecast_well(model.predict(gap, 5), frames[29:35])


def test_one_wild_position_is_soon_forgotten(model):
    frames = steady()
    frames[25, 0] = 9_999
    assert_forecast_well(model.predict(frames[:30], 5, ids=[range(12)] * 30), frames[29:35])


def test_ids_that_never_recur_are_ignored(model):
    frames, ids = steady()[:20], np.arange(240).reshape(20, 12)
    np.testing.assert_array_equal(model.predict(frames, ids=list(ids)), model.predict(frames))


def test_a_far_point_in_the_first_frame_costs_no_precision(model):
    frames = 5e6 + steady() / 20
    forecast = model.predict([np.vstack([frames[0], [0, 0]]), *frames[1:30]], 5)
    assert_forecast_well(20 * np.array(forecast), 20 * frames[29:35])


def test_a_tight_flock_flies_on(model):
    offsets = np.random.default_rng(0).normal(0, 0.1, (8, 2))
    frames = offsets + np.arange(40)[:, None, None] * [1, 0]
    assert_forecast_well(model.predict(frames[:30], 10, ids=[range(8)] * 30), frames[29:])


def test_a_long_gap_ends_the_tracks(model):
    frames = [[[t, 0]] for t in range(10)] + [[[9, 50]]]
    walker = Recording.from_frames(frames, ids=[[1]] * 11, ticks=[*range(10), 60])
    assert np.abs(model.predict(walker, 1)[0] - [9, 50]).max() < 2


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({"points": [[1, 2, 3]]}, "takes 2-D points, not 3-D"),
        ({"points": [[np.nan, 0]]}, "not finite"),
        ({"points": [[0, 0], [1, 1]], "ids": [4, 4]}, "id 4 twice"),
        ({"points": [[0, 0], [1, 1]], "owners": [1]}, "2 points but owners"),
    ],
)
def test_a_bad_frame_is_named_and_leaves_the_stream_as_it_was(model, history, frame, message):
    live = model.watched(history)
    with pytest.raises(InputError, match=message):
        live.observe(**frame)
    np.testing.assert_array_equal(live.predict(), model.predict(history))


def test_it_beats_every_baseline_on_people_that_it_never_saw(real_data):
    options = hebbjax.data.TableOptions(columns="frame,id,x,y", spacing=0.4)
    (walkers,) = hebbjax.read_recordings(real_data / "eth_ucy/crowds_zara03.txt", options)
    result = hebbjax.evaluate(data=walkers.select(slice(200)))
    assert [each["wins"] for each in result["comparisons"] if each["steps"] == 5] == [True] * 3
    assert result["individuals"]["model"]["min_ade"] < result["individuals"]["model"]["ade"]
