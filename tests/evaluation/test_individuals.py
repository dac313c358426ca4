import numpy as np
import pytest

import hebbjax
from hebbjax import Recording
from hebbjax.data import TableOptions
from hebbjax.data.windows import window_starts
from hebbjax.evaluation import baselines
from hebbjax.evaluation.individuals import RunErrors, Truth

SCENES = {
    "biwi_eth": (364, 1.075, 2.282),
    "biwi_hotel": (1_197, 0.319, 0.614),
    "students00*": (24_334, 0.524, 1.165),
    "crowds_zara01": (2_356, 0.427, 0.952),
    "crowds_zara02": (5_910, 0.324, 0.724),
}


@pytest.mark.parametrize("scene", SCENES)
def test_the_published_run_counts_and_constant_velocity_on_eth_ucy(real_data, scene):
    options, errors = TableOptions(columns="frame,id,x,y", spacing=0.4), RunErrors()
    for recording in hebbjax.read_recordings(f"{real_data}/eth_ucy/{scene}.txt", options):
        truth, frames = Truth(recording, 8, 12), window_starts(recording, 20) + 7
        for frame, step in baselines.last_steps(recording, frames, 1.0).items():
            paths, is_run = truth.after(frame)
            forecast = baselines.go_on(recording.points[recording.rows(frame)], step, 12, 1)
            distances = np.linalg.norm(forecast - paths, axis=2)[:, is_run]
            errors.add({"constant": distances}, None, np.full(is_run.sum(), ""))
    summary = errors.summary()
    found = summary["runs"], summary["constant"]["ade"], summary["constant"]["fde"]
    assert found == pytest.approx(SCENES[scene], abs=5e-4)


def test_each_error_takes_its_own_best_future_and_types_are_told_apart():
    errors, sampled = RunErrors(), np.array([[[0, 5], [4, 5]], [[3, 1], [3, 1]]])
    errors.add({"model": np.array([[1, 2], [3, 4]])}, sampled, np.array(["scv", "probe"]))
    summary = errors.summary()
    assert summary["model"] == {"ade": 2.5, "fde": 3.5, "min_ade": 1.5, "min_fde": 2}
    assert summary["by_type"]["scv"]["model"] == {"ade": 2, "fde": 3, "min_ade": 2, "min_fde": 3}


def test_the_damping_of_points_that_slow_down_is_found(paper_run):
    frames = [[[200 - 150 * 0.8**t, 50]] for t in range(14)]
    result = hebbjax.evaluate(paper_run, Recording.from_frames(frames, spacing=0.2, ids=[[1]] * 14))
    assert result["dampings"] == [0.8]
    assert result["individuals"]["damped_velocity"]["fde"] == pytest.approx(0, abs=1e-9)
