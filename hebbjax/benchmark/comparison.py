"""Timing the kernels, stages, forecasts and commands, beside PyTorch where it is installed."""

import functools
import importlib.metadata
import importlib.util
import itertools
import statistics
import time
from collections.abc import Callable, Sequence

import jax
import numpy as np
import tabulate
import tqdm
from jaxtyping import PyTree

from hebbjax.benchmark import workloads
from hebbjax.benchmark.command_times import time_commands
from hebbjax.benchmark.workloads import KERNELS, STEPS, WORKLOADS, Report, Shape, cases
from hebbjax.errors import InputError
from hebbjax.evaluation.timing import device_name, median_seconds
from hebbjax.training.dry_run import stepper
lazy from hebbjax.benchmark.pytorch.peers import kernel_peers, stage_peers

_RUNS = 5
_SECONDS_PER_RUN = 0.2
_PAUSE_SECONDS = 0.02
_TOLERANCE, _EPOCH_TOLERANCE = 0.05, 0.2
_STAGES_WITH_PEERS = ("decoder", "lstm", "convlstm")
# A peer that takes this long, and this many times as long as the best, is timed only once.
_SLOW_SECONDS, _FAR_BEHIND = 0.5, 1.3

type _Calls = dict[str, Callable[[], PyTree]]


def run_benchmark(
    names: Sequence[str] = WORKLOADS, *, with_torch: bool = True, **axes: Sequence[int]
) -> Report:
    """Times the named workloads on the default device.

    Args:
        names: Any of `WORKLOADS`.
        with_torch: Whether to time PyTorch too, if it is installed.
        **axes: Values to try for fields of `Shape`, as `cases` takes them.
    """
    chosen = cases(names, axes)
    with_torch = with_torch and importlib.util.find_spec("torch") is not None
    libraries = ["jax", "torch"] if with_torch else ["jax"]
    # First, since this process would otherwise be holding the accelerator.
    commands = time_commands() if "commands" in names else []
    jax.config.update("jax_enable_compilation_cache", False)  # Compile times are measured.
    progress = tqdm.tqdm(chosen, desc="benchmark", unit="case", disable=None, leave=False)
    return {
        "device": device_name(),
        "versions": {name: importlib.metadata.version(name) for name in libraries},
        "results": [_time_case(name, shape, with_torch) for name, shape in progress],
        "commands": commands,
    }


def format_benchmark(benchmark: Report) -> str:
    """The results as a Markdown table, with the fastest of the PyTorch versions."""

    def shown(timing: dict[str, float]) -> str:
        return f"{timing['ms']:.2f} ({timing['compile_s']:.1f} s)"

    rows, notes = [], []
    for result in benchmark["results"]:
        row, timings = {key: result[key] for key in ("workload", *Shape._fields)}, result["timings"]
        row["jax ms"] = shown(timings["jax"])
        if best := result.get("best_peer"):
            row["torch ms"], row["version"] = shown(timings[best]), best.removeprefix("torch ")
            row["speed-up"] = f"{result['speedup']:.2f}"
        rows.append(row)
        notes += result["left_out"]
    versions = ", ".join(f"{name} {version}" for name, version in benchmark["versions"].items())
    table = tabulate.tabulate(rows, "keys", "github", disable_numparse=True, stralign="right")
    commands = tabulate.tabulate(benchmark["commands"], "keys", "github", floatfmt=".2f")
    heading = f"{benchmark['device']}; {versions}. A stage is per step; compiling in brackets."
    return "\n\n".join(filter(None, [heading, table, "\n".join(notes), commands]))


def _time_case(name: str, shape: Shape, with_torch: bool) -> Report:
    calls, arguments = _calls(name, shape, with_torch)
    first_seconds, outputs, left_out = {}, {}, []
    jax.clear_caches()
    for label, call in calls.items():
        start = time.perf_counter()
        try:
            outputs[label] = call()
        except RuntimeError as error:  # Such as `torch.compile` without a C++ compiler.
            failure = f"{label} cannot run {name}: {str(error).partition('\n')[0]}"
            # Not every operator can be recorded in a CUDA graph.
            if not label.endswith("graph"):
                raise InputError(failure) from error
            left_out.append(failure)
            continue
        first_seconds[label] = time.perf_counter() - start
        # For a stage, each library draws its own batches. The tests compare them on the same ones.
        if label != "jax" and name in KERNELS:
            _check_agreement(label, name, outputs["jax"], outputs[label], arguments)
    runs = _take_turns({label: calls[label] for label in outputs})
    seconds = {label: statistics.median(times) for label, times in runs.items()}
    per_step = 1e3 / STEPS.get(name, 1)
    timings = {
        label: {
            "ms": per_step * seconds[label],
            "runs_ms": [per_step * run for run in runs[label]],
            "compile_s": max(0.0, first_seconds[label] - seconds[label]),
        }
        for label in runs
    }
    result = {"workload": name, **shape._asdict(), "timings": timings, "left_out": left_out}
    if best := min(list(seconds)[1:], key=seconds.__getitem__, default=None):
        result |= {"best_peer": best, "speedup": seconds[best] / seconds["jax"]}
    return result


def _take_turns(calls: _Calls) -> dict[str, list[float]]:
    """Each call's seconds in each run. In turn, so that a busy machine slows them all alike."""
    runs: dict[str, list[float]] = {label: [] for label in calls}
    for _ in range(_RUNS):
        for label, call in calls.items():
            time.sleep(_PAUSE_SECONDS)  # The last call's threads spin for a while.
            runs[label].append(median_seconds(call, _SECONDS_PER_RUN))
        peers = {label: min(runs[label]) for label in calls if label != "jax"}
        limit = max(_SLOW_SECONDS, _FAR_BEHIND * min(peers.values(), default=0))
        calls = {label: call for label, call in calls.items() if peers.get(label, 0) <= limit}
    return runs


def _calls(name: str, shape: Shape, with_torch: bool) -> tuple[_Calls, PyTree]:
    """What each version runs, ours first, and a kernel's arguments."""
    if name in KERNELS:
        function, arguments, peer_arguments = workloads.build_kernel(name, shape)
        ours = {"jax": lambda: jax.block_until_ready(function(*arguments))}
        peers = kernel_peers(name, shape.k, peer_arguments) if with_torch else {}
        return ours | peers, peer_arguments
    if name not in STEPS:
        return {"jax": workloads.build_forecast(name, shape)}, None
    stage, steps = workloads.build_stage(name, shape), STEPS[name]
    peers = stage_peers(stage, steps) if with_torch and name in _STAGES_WITH_PEERS else {}
    return {"jax": functools.partial(stepper(stage), steps)} | peers, None


def _check_agreement(label: str, name: str, ours: PyTree, theirs: PyTree, inputs: PyTree) -> None:
    """Near-ties may fall either way, so agreement is judged on the whole of each result."""
    ours, theirs = (
        [np.asarray(a.cpu() if hasattr(a, "cpu") else a, float) for a in jax.tree.leaves(tree)]
        for tree in (ours, theirs)
    )
    # A step changes the weights so little that any rule would pass: compare the changes.
    before = inputs[0] if name in ("step", "epoch") else []
    tolerance = _EPOCH_TOLERANCE if name == "epoch" else _TOLERANCE
    for mine, other, start in itertools.zip_longest(ours, theirs, before, fillvalue=0):
        error = np.abs(mine - other).sum() / np.abs(mine - start).sum()
        if not error <= tolerance:  # NaN included.
            raise RuntimeError(f"{label} and JAX disagree on {name}, by {error:.1%}")
