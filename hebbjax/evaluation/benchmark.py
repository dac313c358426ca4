"""Timing the kernels, stages, forecasts and commands, beside PyTorch where it is installed."""

import dataclasses
import functools
import importlib.metadata
import importlib.util
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
import tabulate
import tqdm

from hebbjax.errors import InputError
from hebbjax.evaluation import stage_workloads, workloads
from hebbjax.evaluation.command_times import time_commands
from hebbjax.evaluation.timing import device_name, median_seconds
from hebbjax.evaluation.workloads import KERNELS, Shape

WORKLOADS = (
    *KERNELS,
    *stage_workloads.STEPS,
    *stage_workloads.FORECASTS,
    "predict_win",
    "commands",
)

_DEFAULT_SHAPES = (Shape(), Shape(16, 64, 256, 1), Shape(64, 400, 256, 7), Shape(32, 128, 1024, 3))
_TORCH_VERSIONS = {
    "torch eager": {"compiled": False, "fused": False},
    "torch compiled": {"compiled": True, "fused": False},
    "torch compiled fused": {"compiled": True, "fused": True},
}
_ROUNDS = 7
_SLOW_ROUNDS = 2
_SLOW_SECONDS = 0.5
_STAGES_WITH_PEERS = ("decoder", "lstm", "convlstm")
_SECONDS_PER_ROUND = 0.1
_PAUSE_SECONDS = 0.02


@dataclasses.dataclass
class _Contender:
    call: Callable[[], Any]
    first_call_seconds: float = 0.0
    rounds: list[float] = dataclasses.field(default_factory=list)


def run_benchmark(
    names: Sequence[str] = WORKLOADS, *, with_torch: bool = True, **axes: Sequence[int]
) -> dict[str, Any]:
    """Times the named workloads on the default device.

    Args:
        names: Any of `WORKLOADS`.
        with_torch: Whether to time PyTorch too, if it is installed.
        **axes: Values to try for fields of `Shape`, in every combination. Without any, the
            kernels get a few shapes from small to large, and the rest get the paper's.
    """
    cases = list(_cases(names, {axis: values for axis, values in axes.items() if values}))
    with_torch = with_torch and importlib.util.find_spec("torch") is not None
    libraries = ["jax", "torch"] if with_torch else ["jax"]
    # First, since this process would otherwise be holding the accelerator.
    commands = time_commands() if "commands" in names else []
    jax.config.update("jax_enable_compilation_cache", False)  # Compile times are measured.
    progress = tqdm.tqdm(cases, desc="benchmark", unit="case", disable=None, leave=False)
    return {
        "device": device_name(),
        "versions": {name: importlib.metadata.version(name) for name in libraries},
        "results": [_time_case(name, shape, with_torch) for name, shape in progress],
        "commands": commands,
    }


def format_benchmark(benchmark: dict[str, Any]) -> str:
    """The results as a Markdown table."""
    rows = []
    for result in benchmark["results"]:
        row = {key: result[key] for key in ("workload", *Shape._fields)}
        row |= {
            f"{name} ms": f"{timing['ms']:.2f} ({timing['compile_s']:.1f} s)"
            for name, timing in result["timings"].items()
        }
        rows.append(row | ({"speed-up": f"{result['speedup']:.2f}"} if "speedup" in result else {}))
    versions = ", ".join(f"{name} {version}" for name, version in benchmark["versions"].items())
    table = tabulate.tabulate(rows, "keys", "github", disable_numparse=True, stralign="right")
    commands = tabulate.tabulate(benchmark["commands"], "keys", "github", floatfmt=".2f")
    heading = f"{benchmark['device']}; {versions}. A stage is per step; compiling in brackets."
    return "\n\n".join(filter(None, [heading, table, commands]))


def _cases(names: Sequence[str], axes: dict[str, Sequence[int]]) -> Iterator[tuple[str, Shape]]:
    if unknown := sorted(set(names) - set(WORKLOADS)):
        raise InputError(f"unknown workload {unknown[0]!r}; choose from {', '.join(WORKLOADS)}")
    grid = [Shape(**dict(zip(axes, at, strict=True))) for at in itertools.product(*axes.values())]
    for shape in grid:
        if min(shape) < 1 or shape.k > shape.widths[0]:
            raise InputError(f"sizes must be positive, and k at most width / 8; got {shape}")
    for name in names:
        is_small_kernel = name in KERNELS and name != "epoch"
        if name != "commands":
            yield from (
                (name, s) for s in (_DEFAULT_SHAPES if is_small_kernel and not axes else grid)
            )


def _time_case(name: str, shape: Shape, with_torch: bool) -> dict[str, Any]:
    calls, arguments = _calls(name, shape, with_torch)
    contenders, outputs = {label: _Contender(call) for label, call in calls.items()}, {}
    jax.clear_caches()
    for label, contender in contenders.items():
        start = time.perf_counter()
        try:
            outputs[label] = contender.call()
        except RuntimeError as error:  # Such as `torch.compile` without a C++ compiler.
            reason = str(error).partition("\n")[0]
            raise InputError(f"{label} cannot run {name}: {reason}") from error
        contender.first_call_seconds = time.perf_counter() - start
        # For a stage, each library draws its own batches. The tests compare them on the same ones.
        if label != "jax" and name in KERNELS:
            _check_agreement(label, name, outputs["jax"], outputs[label], arguments)
    # Each contender's best round counts. Taking turns gives all the same chance of a quiet one.
    for number in range(_ROUNDS):
        if number < _SLOW_ROUNDS or min(contenders["jax"].rounds) < _SLOW_SECONDS:
            for contender in contenders.values():
                time.sleep(_PAUSE_SECONDS)  # The last contender's threads spin for a while.
                contender.rounds.append(median_seconds(contender.call, _SECONDS_PER_ROUND))
    timings = {
        label: {
            "ms": 1e3 * min(c.rounds) / stage_workloads.STEPS.get(name, 1),
            "compile_s": max(0.0, c.first_call_seconds - min(c.rounds)),
        }
        for label, c in contenders.items()
    }
    result = {"workload": name, **shape._asdict(), "timings": timings}
    if peers := [timing["ms"] for label, timing in timings.items() if label != "jax"]:
        result["speedup"] = min(peers) / timings["jax"]["ms"]
    return result


def _calls(name: str, shape: Shape, with_torch: bool) -> tuple[dict[str, Callable[[], Any]], Any]:
    """What each contender runs, and a kernel's arguments."""
    if name in KERNELS:
        function, arguments = workloads.build(name, shape)
        on_device = jax.device_put(arguments)
        ours = {"jax": lambda: jax.block_until_ready(function(*on_device))}
        return ours | (_torch_kernels(name, shape.k, arguments) if with_torch else {}), arguments
    if name not in stage_workloads.STEPS:
        return {"jax": stage_workloads.build_forecast(name, shape)}, None
    stage = stage_workloads.build_stage(name, shape)
    calls = {"jax": stage_workloads.stepper(stage)}
    if with_torch and name in _STAGES_WITH_PEERS:
        from hebbjax.evaluation import torch_stages

        steps, device = stage_workloads.STEPS[name], _prepare_torch()
        for label, options in _TORCH_VERSIONS.items():
            calls[label] = torch_stages.build(stage, steps, device, **options)
    return calls, None


def _prepare_torch() -> str:
    """Returns PyTorch's name for the device that JAX uses."""
    import torch

    device = {"gpu": "cuda"}.get(jax.default_backend(), jax.default_backend())
    if device != "cpu" and not (device == "cuda" and torch.cuda.is_available()):
        raise InputError(f"this PyTorch cannot use the {device} device; pass --notorch")
    torch.compiler.reset()  # Past a few shapes, PyTorch stops compiling and runs eagerly.
    torch.manual_seed(0)
    return device


def _torch_kernels(name: str, k: int, arguments: Any) -> dict[str, Callable[[], Any]]:
    import torch

    from hebbjax.evaluation import torch_peer

    device = _prepare_torch()
    tensors = jax.tree.map(lambda array: torch.tensor(array, device=device), arguments)

    def call(function: Callable[..., Any]) -> Any:
        output = function(*tensors)
        if device == "cuda":
            torch.cuda.synchronize()
        return output

    return {
        label: functools.partial(call, torch_peer.build(name, k, **options))
        for label, options in _TORCH_VERSIONS.items()
    }


def _check_agreement(label: str, name: str, ours: Any, theirs: Any, arguments: Any) -> None:
    """Near-ties may fall either way, so agreement is judged on the whole of each result."""
    ours, theirs = (
        [np.asarray(a.cpu() if hasattr(a, "cpu") else a, float) for a in jax.tree.leaves(tree)]
        for tree in (ours, theirs)
    )
    # A step changes the weights so little that any rule would pass: compare the changes.
    before = arguments[0] if name in ("step", "epoch") else []
    tolerance = 0.2 if name == "epoch" else 0.05
    for mine, other, start in itertools.zip_longest(ours, theirs, before, fillvalue=0):
        error = np.abs(mine - other).sum() / np.abs(mine - start).sum()
        if error > tolerance or np.isnan(other).any():
            raise RuntimeError(f"{label} and JAX disagree on {name}, by {error:.1%}")
