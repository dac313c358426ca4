"""The training stages and forecasts that the benchmark times, on seeded random data."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from hebbjax.benchmark.workloads import Shape
from hebbjax.data import Recording
from hebbjax.data.sc2.replay.events import ACTIONS
from hebbjax.data.stored import Stored
from hebbjax.training import loading
from hebbjax.training.configs import get_config
from hebbjax.training.loop import run_epoch
from hebbjax.training.runs import Run, run_stages
from hebbjax.training.stages.stage import Stage
from hebbjax.win.configs import get_win_config
from hebbjax.win.games.timeline import STATS, STINT, Timeline
from hebbjax.win.loading import load_win_model
from hebbjax.win.stages import Samples, WinData, win_stage

STEPS = {
    "settling": 20,
    "self_supervised": 10,
    "decoder": 20,
    "lstm": 5,
    "forecaster": 5,
    "convlstm": 1,
    "win": 250,
    "win_paper": 250,
}
"""How many steps of each stage one timed call takes."""

FORECASTS = {"predict": "forecaster", "predict_paper": "lstm", "predict_convlstm": "convlstm"}
"""Each forecast, and the last stage of the model that makes it."""

# The config that each workload is from, and the name of its stage there.
_SOURCES = {
    "settling": ("default", "encoder"),
    "self_supervised": ("self_supervised", "encoder"),
    "decoder": ("paper", "decoder"),
    "lstm": ("paper", "lstm"),
    "forecaster": ("default", "forecaster"),
    "convlstm": ("convlstm", "convlstm"),
}
# The config of each win predictor, and how many inputs it has.
_WIN_SOURCES = {"win": ("default", 184), "win_paper": ("paper", 5)}
_FRAMES = 400
_WIN_SAMPLES = 40_000


def build_stage(name: str, shape: Shape) -> Stage:
    """The stage as training would start it, after earlier stages that are left untrained."""
    if name in _WIN_SOURCES:
        config, inputs = _WIN_SOURCES[name]
        x = np.random.default_rng(0).standard_normal((_WIN_SAMPLES, inputs), np.float32)
        samples = Samples(*jax.device_put((x, (x[:, 0] > 0).astype(np.float32))))
        return win_stage(get_win_config(config), WinData(samples, samples, 400), jax.random.key(0))
    return _untrained(name, shape)[1][_SOURCES[name][1]]


def stepper(stage: Stage, steps: int) -> Callable[[], float]:
    """Each call trains on for `steps` steps, and returns their mean loss."""
    live = jax.tree.map(jax.numpy.array, (stage.params, stage.optimizer_state))
    key = jax.random.key(0)

    def call() -> float:
        nonlocal live
        live, loss = run_epoch(stage.learner, live, stage.data, key, 0, steps)
        return float(loss)

    return call


def build_forecast(name: str, shape: Shape) -> Callable[[], Any]:
    """`model.predict` of 25 frames from the positions in 25, or a 15-minute game's win chances."""
    if name == "predict_win":
        loops = 160 * np.arange(126)
        stats, actions = (np.ones((len(loops), 2, len(names))) for names in (STATS, ACTIONS))
        game = Timeline(loops, stats, actions, np.zeros(4_000, STINT), ("scv",), ("", ""), 1, "")
        return functools.partial(load_win_model().predict, game)
    run, stages = _untrained(FORECASTS[name], shape)
    params = jax.device_put({name: stage.params for name, stage in stages.items()})
    model = loading.build_model(run.config, run.space, params)
    return functools.partial(model.predict, run.split.test[0].load().frames(0, 25), 25)


def _untrained(last_stage: str, shape: Shape) -> tuple[Run, dict[str, Stage]]:
    run, stages = Run.plan([Stored.of(_drifting_sets(shape))], _config(last_stage, shape)), {}

    def note(built: list[Stage], _: Any) -> list[Any]:
        stages[built[0].name] = built[0]
        return [built[0].params]

    run_stages([run], note)
    return run, stages


def _config(stage: str, shape: Shape) -> ConfigDict:
    """By default, the forecaster has its own batch and the ConvLSTM one 64 by 64 window."""
    config = get_config(_SOURCES[stage][0])
    config.encoder.update(widths=shape.widths, k=shape.k, batch_size=shape.batch)
    config.decoder.batch_size = config.lstm.batch_size = shape.batch
    config.forecaster.update(batch_size=-(-shape.batch // 2), example_points=20 * shape.points)
    config.convlstm.update(batch_size=-(-shape.batch // 16), size=max(2, shape.width // 4))
    return config


def _drifting_sets(shape: Shape) -> Recording:
    """Like the kernels' sets, they hold between two thirds and all of `shape.points`."""
    rng = np.random.default_rng(0)
    starts, moves = rng.random((shape.points, 2)), rng.normal(0, 1e-3, (_FRAMES, shape.points, 2))
    tracks = starts + moves.cumsum(axis=0)
    sizes = np.linspace(-(-2 * shape.points // 3), shape.points, _FRAMES).round().astype(int)
    return Recording.from_frames([frame[:size] for frame, size in zip(tracks, sizes, strict=True)])
