"""The work that the benchmark measures, on seeded random data, and the shapes that it runs at."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, PyTree

from hebbjax import kernels
from hebbjax.data import Recording
from hebbjax.data.recording import offsets_of
from hebbjax.data.sc2.replay.events import ACTIONS
from hebbjax.data.stored import Stored
from hebbjax.errors import InputError
from hebbjax.models.forecaster.model import Forecaster
from hebbjax.models.model import PointSets
from hebbjax.training import loading
from hebbjax.training.configs import get_config
from hebbjax.training.dry_run import untrained_stages
from hebbjax.training.loop import run_epoch
from hebbjax.training.runs import Run
from hebbjax.training.stages.batches import FrameTable, Sampler, StageData
from hebbjax.training.stages.encoder import HebbianLearner
from hebbjax.training.stages.stage import Stage
lazy from hebbjax.win.configs import get_win_config
lazy from hebbjax.win.games.timeline import SEGMENT, STATS, Timeline
lazy from hebbjax.win.model import load_win_model
lazy from hebbjax.win.stages import Samples, WinData, win_stage

type Report = dict[str, Any]
"""Plain JSON: the "device", library "versions" and a row of "results" a case, or one such row."""

KERNELS = ("kwta", "encode", "step", "epoch", "chamfer")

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

FORECASTS = {"predict_paper": "lstm", "predict_convlstm": "convlstm"}
"""The other models' forecasts, and the last stage of each."""

WORKLOADS = (*KERNELS, *STEPS, "stream", "predict", *FORECASTS, "predict_win", "commands")

EPOCH_SETS = 8_800
"""The paper's training frames."""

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
_FRAMES, _STREAMED_FRAMES = 400, 50
_WIN_SAMPLES, _WIN_GAMES = 40_000, 400
_GAME_LOOPS, _GAME_SEGMENTS = np.arange(0, 20_001, 160), 4_000


class Shape(NamedTuple):
    """The defaults are the paper's. The layers have width / 8, width / 2 and width neurons."""

    batch: int = 16
    points: int = 192
    width: int = 256
    k: int = 5

    @property
    def widths(self) -> tuple[int, int, int]:
        return self.width // 8, self.width // 2, self.width

    @property
    def epoch_sets(self) -> int:
        """The paper's number, or fewer large sets that hold as many points in all."""
        return max(self.batch, min(EPOCH_SETS, EPOCH_SETS * Shape().points // self.points))

    @property
    def epoch_steps(self) -> int:
        return self.epoch_sets // self.batch


class Kernel(NamedTuple):
    """A function as a user would call it, its arguments, and those of its PyTorch peers."""

    function: Callable[..., PyTree]
    arguments: tuple[PyTree, ...]
    peer_arguments: tuple[PyTree, ...]


def cases(names: Sequence[str], axes: Mapping[str, Sequence[int]]) -> list[tuple[str, Shape]]:
    """Each workload but "commands", at every combination of the values for fields of `Shape`.

    Without any values, the kernels get a few shapes from small to large, and the rest the paper's.
    """
    if unknown := sorted(set(names) - set(WORKLOADS)):
        raise InputError(f"unknown workload {unknown[0]!r}; choose from {', '.join(WORKLOADS)}")
    axes = {axis: values for axis, values in axes.items() if values}
    grid = [Shape(**dict(zip(axes, at, strict=True))) for at in itertools.product(*axes.values())]
    for shape in grid:
        if min(shape) < 1 or shape.k > shape.widths[0]:
            raise InputError(f"sizes must be positive, and k at most width / 8; got {shape}")
    sizes = [Shape(), Shape(16, 64, 256, 1), Shape(64, 400, 256, 7), Shape(32, 128, 1024, 3)]
    shapes = {name: sizes for name in KERNELS if name != "epoch" and not axes}
    return [(name, s) for name in names if name != "commands" for s in shapes.get(name, grid)]


def build_kernel(workload: str, shape: Shape) -> Kernel:
    rng = np.random.default_rng(0)

    def sets(count: int) -> tuple[Float[np.ndarray, "n points 2"], Bool[np.ndarray, "n points"]]:
        sizes = rng.integers(-(-2 * shape.points // 3), shape.points + 1, (count, 1))
        return rng.random((count, shape.points, 2), np.float32), np.arange(shape.points) < sizes

    def kernel(function: Callable[..., PyTree], *arguments: PyTree, **options: int) -> Kernel:
        jitted = jax.jit(functools.partial(function, **options))
        return Kernel(jitted, jax.device_put(arguments), arguments)

    if workload == "kwta":
        distances = rng.random((shape.batch, shape.points, shape.width), np.float32)
        return kernel(kernels.k_winners, distances, k=shape.k)
    if workload == "chamfer":
        (a, a_mask), (b, b_mask) = sets(shape.batch), sets(shape.batch)
        loss = jax.value_and_grad(lambda *pairs: kernels.chamfer(*pairs).sum())
        return kernel(loss, a, b, a_mask, b_mask)
    weights = jax.device_get(kernels.init_weights((2, *shape.widths), key=jax.random.key(0)))
    if workload == "epoch":
        return _epoch(shape, weights, *sets(shape.epoch_sets))
    function = {"encode": kernels.encode, "step": kernels.hebbian_step}[workload]
    return kernel(function, weights, *sets(shape.batch), k=shape.k)


def _epoch(
    shape: Shape,
    weights: kernels.Weights,
    points: Float[np.ndarray, "sets points 2"],
    mask: Bool[np.ndarray, "sets points"],
) -> Kernel:
    """An epoch of `--config=paper`'s first stage, through the training loop's own function."""
    sizes, key = mask.sum(axis=1), jax.random.key(0)
    table = FrameTable(points[mask], offsets_of(sizes).astype(np.int32), shape.points)
    sampler = Sampler.of(np.arange(len(sizes)), sizes, shape.batch)
    data = StageData(table, sampler, table, np.zeros(1, np.int32), key)
    learner = HebbianLearner(shape.k, "distance", kernels.as_rule("activity"), 0.01)

    def epoch(learner: HebbianLearner, live: PyTree, *rest: PyTree) -> kernels.Weights:
        (weights, _), _ = run_epoch(learner, jax.tree.map(jnp.array, live), *rest)
        return weights

    draw = jax.vmap(lambda step: sampler.draw(jax.random.fold_in(key, step)))
    order = np.asarray(draw(np.arange(shape.epoch_steps)), np.int64)
    arrays = jax.device_put(((weights, [()] * len(weights)), data, key))
    return Kernel(epoch, (learner, *arrays, 0, shape.epoch_steps), (weights, points, mask, order))


def build_stage(name: str, shape: Shape) -> Stage:
    """The stage as training would start it, after earlier stages that are left untrained."""
    if name in _WIN_SOURCES:
        config, inputs = _WIN_SOURCES[name]
        x = np.random.default_rng(0).standard_normal((_WIN_SAMPLES, inputs), np.float32)
        samples = Samples(*jax.device_put((x, (x[:, 0] > 0).astype(np.float32))))
        data = WinData(samples, samples, _WIN_GAMES)
        return win_stage(get_win_config(config), data, jax.random.key(0))
    return untrained_stages(_plan(name, shape))[_SOURCES[name][1]]


def build_forecast(name: str, shape: Shape) -> Callable[[], object]:
    """`model.predict` of 25 frames from the positions in 25, or a 15-minute game's win chances.

    A call of "stream" observes one more frame, and forecasts 25.
    """
    if name == "stream":
        return _stream(_drifting_sets(shape).frames(-_STREAMED_FRAMES))
    if name == "predict":
        return functools.partial(_shipped().predict, _drifting_sets(shape).frames(-25), 25)
    if name == "predict_win":
        stats, actions = (np.ones((len(_GAME_LOOPS), 2, len(names))) for names in (STATS, ACTIONS))
        segments = np.zeros(_GAME_SEGMENTS, SEGMENT)
        game = Timeline(_GAME_LOOPS, stats, actions, segments, ("scv",), ("", ""), 1, "")
        return functools.partial(load_win_model().predict, game)
    run = _plan(FORECASTS[name], shape)
    params = jax.device_put({name: stage.params for name, stage in untrained_stages(run).items()})
    model = loading.build_model(run.config, run.space, params)
    return functools.partial(model.predict, run.split.test[0].load().frames(0, 25), 25)


def _stream(frames: PointSets) -> Callable[[], PointSets]:
    live, there_and_back = _shipped().stream(), itertools.cycle(frames + frames[::-1])

    def step() -> PointSets:
        live.observe(next(there_and_back))
        return live.predict(25)

    return step


def _shipped() -> Forecaster:
    return cast(Forecaster, loading.load_forecast_model(loading.PRETRAINED))


def _plan(stage: str, shape: Shape) -> Run:
    """By default, the forecaster has its own batch and the ConvLSTM one 64 by 64 window."""
    config = get_config(_SOURCES[stage][0])
    config.encoder.update(widths=shape.widths, k=shape.k, batch_size=shape.batch)
    config.decoder.batch_size = config.lstm.batch_size = shape.batch
    config.forecaster.update(batch_size=-(-shape.batch // 2), example_points=20 * shape.points)
    config.convlstm.update(batch_size=-(-shape.batch // 16), size=max(2, shape.width // 4))
    return Run.plan([Stored.of(_drifting_sets(shape))], config)


def _drifting_sets(shape: Shape) -> Recording:
    """Like the kernels' sets, they hold between two thirds and all of `shape.points`."""
    rng = np.random.default_rng(0)
    starts, moves = rng.random((shape.points, 2)), rng.normal(0, 1e-3, (_FRAMES, shape.points, 2))
    tracks = starts + moves.cumsum(axis=0)
    sizes = np.linspace(-(-2 * shape.points // 3), shape.points, _FRAMES).round().astype(int)
    return Recording.from_frames([frame[:size] for frame, size in zip(tracks, sizes, strict=True)])
