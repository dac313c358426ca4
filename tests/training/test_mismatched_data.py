"""Data that repeats the training data, or is on another scale."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import hebbjax
from hebbjax import InputError, Recording
from hebbjax.data.stored import open_recordings
from hebbjax.training import workdir
from hebbjax.training.runs import Run

COPIES = {
    "unlabelled": lambda game: game.unlabelled(),
    "float32": lambda game: dataclasses.replace(game, points=game.points.astype(np.float32)),
    "reordered": lambda game: Recording.from_frames(
        [frame[::-1] for frame in game.frames()], spacing=game.spacing
    ),
    "rounded": lambda game: dataclasses.replace(game, points=game.points.round(2)),
    "excerpt": lambda game: game.select(slice(31, 120)),
    "thinned": lambda game: game.select(slice(1, None)).resample(2 * game.spacing),
}


def walkers(frames=120, seed=0, scale=1.0, **labels):
    """Eight points that circle at their own speeds."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0.03, 0.06, 8) * np.arange(frames)[:, None] + rng.uniform(0, 6, 8)
    points = 30 * rng.random((8, 2)) + 3 * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return Recording.from_frames(scale * points, **labels)


def plan(config, *recordings, **held_out):
    parts = {name: open_recordings(data) for name, data in held_out.items()}
    return Run.plan(open_recordings(recordings), config, **parts)


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_of_the_training_game_is_recognised(copy, skirmish, paper_run, tiny_config):
    other = hebbjax.simulate(frames=60, max_units=40, seed=1)
    assert workdir.trained_on(paper_run, open_recordings([copy(skirmish), other])) == [True, False]
    assert len(plan(tiny_config(), skirmish, copy(skirmish)).description["data"]) == 1
    with pytest.raises(InputError, match="has the same positions"):
        plan(tiny_config(), skirmish, test=copy(skirmish))


def test_of_two_excerpts_that_overlap_no_frame_is_lost_or_used_twice(skirmish, tiny_config):
    run = plan(tiny_config(), skirmish.select(slice(120)), skirmish.select(slice(90, None)))
    assert [data["frames"] for data in run.description["data"]] == [120, 80]


def test_balls_that_cross_the_same_pixels_are_no_copies(tiny_config):
    balls = map(Recording.from_frames, np.random.default_rng(0).integers(9, size=(3, 200, 1, 2)))
    assert [d["frames"] for d in plan(tiny_config(), *balls).description["data"]] == [200] * 3


def test_a_short_coarse_file_does_not_thin_the_rest(tiny_config):
    long, short = walkers(200, spacing=0.04), walkers(3, 1, spacing=0.4, name="short")
    with pytest.raises(InputError, match=r"short has only 3 frames.*spacing=0\.4"):
        plan(config := tiny_config(), long, short)
    config.data.spacing = 0.4
    assert plan(config, walkers(900, spacing=0.04), short).space.spacing == 0.4


def test_centimetres_beside_unlabelled_metres_are_refused(tiny_config):
    with pytest.raises(InputError, match="convert them to one unit"):
        plan(tiny_config(), walkers(), walkers(seed=1, scale=100, unit="cm"))
    assert plan(tiny_config(), walkers(), walkers(seed=1, scale=2, unit="m")).space.unit == "m"


def test_coarser_frames_are_refused_by_a_model_that_knows_no_spacing(tiny_config):
    space, coarse = plan(tiny_config(), walkers()).space, walkers(200, seed=1).frames()[::5]
    assert len(space.admit(walkers(seed=1))) == 120
    with pytest.raises(InputError, match="bring it to the frame spacing"):
        space.admit(Recording.from_frames(coarse))


@pytest.mark.parametrize("scale", [100, 0.01])
def test_another_unit_is_forecast_well_or_refused(scale, skirmish, forecaster_run, paper_run):
    frames = [scale * frame for frame in skirmish.frames(100)]
    past, truth = frames[:15], frames[15]

    def miss(points):
        return np.linalg.norm(points[:, None] - truth, axis=2).min(axis=1).mean()

    assert miss(hebbjax.load(forecaster_run).predict(past, 1)[0]) < miss(past[-1])
    with pytest.raises(InputError, match="convert it to the model's unit"):
        hebbjax.load(paper_run).predict(past, 1)


def test_distances_are_not_given_in_a_unit_that_the_data_does_not_name(skirmish, forecaster_run):
    larger = dataclasses.replace(skirmish, points=100 * skirmish.points, unit="")
    result = hebbjax.evaluate(forecaster_run, larger.select(slice(150, 170)))
    assert result["unit"] == ""
    assert result["comparisons"][0]["wins"]
    assert result["reconstruction_loss"] is None


def test_only_a_trained_decoder_reconstructs_and_only_near_its_data(skirmish, paper_run):
    frames, untrained = skirmish.frames(0, 2), hebbjax.load(paper_run)
    untrained.config.decoder.steps = 0
    with pytest.raises(InputError, match="cannot reconstruct"):
        untrained.reconstruct(frames)
    with pytest.raises(InputError, match="unit of length and origin"):
        hebbjax.load(paper_run).reconstruct([frame + 5_000 for frame in frames])


def test_a_data_frame_is_forecast_like_its_recording(skirmish, forecaster_run):
    game, model = skirmish.select(slice(100, 110)), hebbjax.load(forecaster_run)
    seconds = np.repeat(game.ticks, game.counts) * game.spacing
    table = pd.DataFrame({"time": seconds, "id": game.ids, "x": game.points[:, 0]})
    table["y"] = game.points[:, 1]
    expected = model.predict(dataclasses.replace(game, owners=None, types=None))
    np.testing.assert_allclose(np.sort(model.predict(table), 1), np.sort(expected, 1), atol=1e-3)


def test_a_tensor_that_requires_a_gradient_is_named():
    torch = pytest.importorskip("torch")
    with pytest.raises(InputError, match="requires grad"):
        Recording.from_frames([torch.ones(3, 2, requires_grad=True)])
