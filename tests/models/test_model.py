import collections

import numpy as np
import pytest

import hebbjax
from hebbjax import InputError


@pytest.fixture(scope="module")
def model(paper_run):
    return hebbjax.load(paper_run)


@pytest.mark.parametrize("sizes", [[7], [5, 0, 9], [3] * 40, [4, 0], [300]])
def test_any_history_gives_a_forecast_the_size_of_its_last_frame(model, sizes):
    frames = [np.random.default_rng(0).uniform(20, 200, (size, 2)) for size in sizes]
    forecast = model.predict(frames, steps=3)
    assert [frame.shape for frame in forecast] == [(sizes[-1], 2)] * 3
    assert np.isfinite(forecast).all()


def test_counts_and_seed(model, skirmish):
    frames = skirmish.frames(0, 6)
    assert list(map(len, model.predict(frames, 3, counts=[2, 0, 99]))) == [2, 0, 99]
    np.testing.assert_array_equal(model.predict(frames, seed=1), model.predict(frames, seed=1))
    assert not np.allclose(model.predict(frames, seed=1), model.predict(frames, seed=2))


def test_a_longer_forecast_begins_with_the_shorter_one(model, skirmish):
    short, long = (model.predict(skirmish.frames(0, 6), steps) for steps in (2, 70))
    np.testing.assert_allclose(long[:2], short, atol=1e-3)


def test_codes_are_the_kernels_and_reconstructions_are_in_data_units(model, skirmish):
    frames = skirmish.frames(0, 40)
    points = model.space.to_model(frames[-1])[None]
    code = hebbjax.encode(model.weights, points, np.ones(points.shape[:2], bool), k=2)
    np.testing.assert_allclose(model.encode(frames)[-1:], code, atol=1e-6)
    drawn = model.reconstruct(frames)
    assert list(map(len, drawn)) == list(map(len, frames))
    np.testing.assert_allclose(
        np.concatenate(drawn).mean(0), np.concatenate(frames).mean(0), atol=40
    )


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([], {}, "no frames"),
        ([[[1, np.nan]]], {}, "not finite"),
        ([[[1, 2, 3]]], {}, "takes 2-D points"),
        ([[[1, 2]]], {"steps": 0}, "steps must be"),
        ([[[1, 2]]], {"counts": [1]}, "counts must be 5"),
        ([[[1, 2]]], {"ids": [[1], [1]]}, "2 lists of ids for 1 frames"),
    ],
)
def test_bad_arguments_are_named(model, frames, options, message):
    with pytest.raises(InputError, match=message):
        model.predict(frames, **options)


def test_a_recording_or_a_deque_serves_as_frames(model, skirmish):
    expected = model.predict(skirmish.frames(0, 9))
    np.testing.assert_array_equal(model.predict(skirmish.select(slice(9))), expected)
    np.testing.assert_array_equal(model.predict(collections.deque(skirmish.frames(0, 9))), expected)


def test_labels_beside_a_recording_and_masked_rows_are_not_ignored(paper_run, skirmish):
    model = hebbjax.load(paper_run)
    with pytest.raises(hebbjax.InputError, match="brings its own ids"):
        model.predict(skirmish, ids=[[1]])
    with pytest.raises(hebbjax.InputError, match="frame 0 has masked values"):
        model.predict([np.ma.masked_equal([[1.0, 2.0], [0.0, 0.0]], 0)])
