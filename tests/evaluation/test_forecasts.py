import dataclasses
import json

import numpy as np
import pytest

import hebbjax
from hebbjax import InputError, Recording
from hebbjax.data.space import Space
from hebbjax.evaluation import forecasts
from hebbjax.evaluation.metrics import set_errors
from hebbjax.report.scores import format_evaluation


def test_errors_by_hand():
    origin, far = np.zeros((1, 2)), np.array([[30.0, 40.0]])
    errors = set_errors([origin, origin], [far, far[:0]], Space((0, 0), 10, "m", None))
    np.testing.assert_allclose(errors["loss"], [12, np.nan], rtol=1e-6)
    np.testing.assert_allclose(errors["distance"], [50, np.nan], rtol=1e-6)


def test_the_baseline_on_a_steady_walker(paper_run):
    walker = Recording.from_frames(
        [[[50 + 3 * t, 50 + 4 * t]] for t in range(12)], spacing=0.2, ids=[[7]] * 12
    )
    result = hebbjax.evaluate(paper_run, walker)
    baseline, distances = result["forecast"]["last_frame"], 5 * np.arange(1, 5)
    assert result["windows"] == 3
    np.testing.assert_allclose(baseline["distance_by_step"], distances, rtol=1e-4)
    np.testing.assert_allclose(baseline["loss_by_step"], (distances / 255) ** 2, rtol=1e-4)
    np.testing.assert_allclose(baseline["displacement_by_step"], distances)
    assert result["forecast"]["model"]["displacement"] is None
    steps = result["paper_task"]["last_frame"]["distance_by_step"]
    np.testing.assert_allclose(steps, [5] * 5 + list(distances), rtol=1e-4)
    np.testing.assert_allclose(result["forecast"]["constant_velocity"]["loss"], 0, atol=1e-12)
    assert "LOSES to" in format_evaluation(result)


def test_held_out_frames_are_the_default_and_training_frames_are_flagged(paper_run, skirmish):
    result = hebbjax.evaluate(paper_run)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert [(d["frames"], d["trained_on"]) for d in result["data"]] == [(10, False)] * 2
    assert "origin: simulated" in format_evaluation(result)
    assert "this flatters it" in format_evaluation(hebbjax.evaluate(paper_run, skirmish))


def test_data_that_does_not_fit_is_named(paper_run, skirmish):
    with pytest.raises(InputError, match="too few frames"):
        hebbjax.evaluate(paper_run, skirmish.select(slice(9)))
    with pytest.raises(InputError, match=r"0\.3 s.*0\.2 s"):
        hebbjax.evaluate(paper_run, dataclasses.replace(skirmish, spacing=0.3))


@pytest.mark.parametrize("spread", [0.3, 4])
def test_errors_are_the_kernels_chamfer_loss_near_and_far(spread):
    a, b = np.random.default_rng(0).normal(0, spread, (2, 1, 30, 3))
    mask = np.ones((1, 30), bool)
    errors = set_errors(list(a), list(b), Space((0, 0, 0), 1, "m", None))
    np.testing.assert_allclose(errors["loss"], hebbjax.chamfer(a, b, mask, mask), rtol=1e-5)


def test_a_loss_on_another_metric_is_reported_beside_a_win(paper_run):
    def errors(loss, displacement):
        values = {"loss": loss, "distance": loss, "displacement": displacement}
        return {metric: np.full((3, 2), value) for metric, value in values.items()}

    methods = {"model": errors(1.0, 4.0), "last_frame": errors(2.0, 5.0)}
    methods |= {"constant_velocity": errors(2.0, 2.0), "damped_velocity": errors(2.0, 4.0)}
    comparisons = forecasts._compare(methods, 1)
    assert [each["also_worse"] for each in comparisons] == [{}, {"displacement": 2}, {}]
    text = format_evaluation(hebbjax.evaluate(paper_run) | {"comparisons": comparisons})
    assert "LOSES on displacement, by 2 times" in text
