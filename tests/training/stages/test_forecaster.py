import dataclasses

import numpy as np
import pytest

import hebbjax
from hebbjax import InputError, Recording
from hebbjax.data.stored import Stored
from hebbjax.models.forecaster.network import build_blender
from hebbjax.training.stages.examples import make_examples


@pytest.mark.parametrize("positions_only", [False, True])
def test_a_trained_run_beats_the_baselines_on_later_time(forecaster_run, positions_only):
    result = hebbjax.evaluate(forecaster_run, positions_only=positions_only)
    assert [comparison["wins"] for comparison in result["comparisons"]] == [True] * 3
    assert set(result["individuals"]["by_type"]) <= set(
        hebbjax.load(forecaster_run).space.type_names
    )


def test_a_steady_walkers_target_is_its_last_step_in_every_view(tiny_config):
    config, velocities = tiny_config("default"), np.array([[3, 4], [-1, 2]])
    frames = [[0, 0], [0, 900]] + velocities * np.arange(30)[:, None, None]
    walkers = Stored.of(Recording.from_frames(frames, ids=[[1, 2]] * 30))
    motion, is_reversed, paths = make_examples([walkers], build_blender(config, 2), config, 500)
    has_step = np.asarray(motion.features[:, 0] > 0)
    np.testing.assert_allclose(paths[has_step, 0], motion.steps[has_step, 0], atol=1e-2)
    assert set(is_reversed.tolist()) == {False, True}
    assert np.isnan(paths[:, -1]).any()


def test_labels_that_training_lacked_are_ignored(forecaster_run, skirmish):
    model, history = hebbjax.load(forecaster_run), skirmish.select(slice(100, 115))
    unlabelled = dataclasses.replace(model, space=dataclasses.replace(model.space, labels=()))
    ids_only = dataclasses.replace(history, owners=None, types=None)
    np.testing.assert_array_equal(unlabelled.predict(history), unlabelled.predict(ids_only))
    assert not np.array_equal(model.predict(history), model.predict(ids_only))


def test_mixed_data_needs_a_model_without_an_encoder(skirmish, tmp_path):
    config = hebbjax.get_config()
    config.data.mixed = True
    with pytest.raises(InputError, match="use --config=mixed"):
        hebbjax.train(skirmish, tmp_path, config)
