"""What each workload would ask of a GPU, from XLA's own GPU compiler on a machine without one."""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
import tabulate
import tqdm
from jax.experimental import topologies
from jaxtyping import PyTree

from hebbjax.benchmark import workloads
from hebbjax.benchmark.workloads import KERNELS, STEPS, WORKLOADS, Report, Shape, cases
from hebbjax.errors import InputError
from hebbjax.training.loop import counted_epoch

# Each card as XLA's GpuTargetConfigProto describes it.
_CARDS = {
    "h100": """
        platform_name: "CUDA"
        device_description_str: "NVIDIA H100 80GB HBM3"
        dnn_version_info { major: 9 minor: 8 }
        gpu_device_info {
            cuda_compute_capability { major: 9 }
            core_count: 132
            fpus_per_core: 128
            clock_rate_ghz: 1.98
            threads_per_warp: 32
            threads_per_block_limit: 1024
            threads_per_core_limit: 2048
            block_dim_limit_x: 2147483647
            block_dim_limit_y: 65535
            block_dim_limit_z: 65535
            registers_per_block_limit: 65536
            registers_per_core_limit: 65536
            shared_memory_per_block: 49152
            shared_memory_per_block_optin: 232448
            shared_memory_per_core: 233472
            l2_cache_size: 52428800
            device_memory_size: 84978434048
            memory_bandwidth: 3352320000000
        }
    """
}
_FULL_SIZE_CONV_LSTM = Shape(batch=64, width=1024)

_COMPUTATION = re.compile(
    r"^(?P<entry>ENTRY )?%(?P<name>\S+) [^\n]*\{$(?P<body>.*?)^\}", re.M | re.S
)
_OPERATION = re.compile(r"^\s*(?:ROOT )?%\S+ = .*? ([a-z][\w-]*)\((.*)$", re.M)
_LAUNCHING = {"fusion", "fusion-start", "custom-call", "copy", "copy-start", "sort"}

# A jitted function, its arguments and its keywords.
type _Call = tuple[Any, tuple, dict]


class Counts(NamedTuple):
    """Kernels launched, and how often the host waits for the device to decide a loop or branch."""

    launches: int = 0
    host_waits: int = 0


def compile_for(card: str, names: Sequence[str] = WORKLOADS, **axes: Sequence[int]) -> Report:
    """Counts for the named workloads, at shapes as in `cases`. A stage or epoch counts one step."""
    chosen = cases(names, axes)
    if "convlstm" in names and not any(axes.values()):
        chosen.insert(chosen.index(("convlstm", Shape())) + 1, ("convlstm", _FULL_SIZE_CONV_LSTM))
    device = _device(card)
    progress = tqdm.tqdm(chosen, desc=card, unit="case", disable=None, leave=False)
    return {
        "device": device.device_kind,
        "versions": {"jax": jax.__version__},
        "results": [_count_case(name, shape, device) for name, shape in progress],
    }


def format_counts(counts: Report) -> str:
    """The results as a Markdown table."""
    heading = (
        f"Compiled for {counts['device']} by jax {counts['versions']['jax']}, and not run: these "
        "are counts, not timings. An epoch or a stage is per step. A forecast also waits for "
        "the results of its compiled calls, which is not counted."
    )
    return f"{heading}\n\n{tabulate.tabulate(counts['results'], 'keys', 'github', floatfmt='.1f')}"


def count_operations(program: str) -> Counts:
    """Reads optimised HLO. A loop's body counts once a trip, or once if its trips are unknown."""
    computations = list(_COMPUTATION.finditer(program))
    bodies = {found["name"]: found["body"] for found in computations}

    def count(name: str) -> Counts:
        launches = host_waits = 0
        for operation, rest in _OPERATION.findall(bodies[name]):
            times, called = 1, []
            if operation in _LAUNCHING:
                launches += 1
                host_waits += "callback" in rest.partition("metadata=")[0]
            elif operation == "while":
                trips = re.search(r'"known_trip_count":\{"n":"(\d+)"', rest)
                times, called = int(trips[1]) if trips else 1, re.findall(r"body=%([\w.-]+)", rest)
                host_waits += trips is None
            elif operation in ("call", "async-start", "conditional"):
                called = [n for n in re.findall(r"%([\w.-]+)", rest) if n in bodies]
                host_waits += operation == "conditional"
            for inner in map(count, called):
                launches += times * inner.launches
                host_waits += times * inner.host_waits
        return Counts(launches, host_waits)

    return count(next(found["name"] for found in computations if found["entry"]))


def _device(card: str) -> jax.Device:
    if card not in _CARDS:
        raise InputError(f"cannot compile for {card!r}; choose from {', '.join(_CARDS)}")
    jax.config.update("jax_platforms", "cpu")  # The CUDA plugin would look for a real card.
    jax.config.update("jax_enable_compilation_cache", False)  # Only a card can load from it.
    try:
        topology = topologies.get_topology_desc(
            card, "cuda", target_config=_CARDS[card], topology="1x1x1"
        )
    except RuntimeError as error:
        raise InputError(
            'compiling for a GPU needs JAX\'s CUDA plugin, but no GPU: pip install "jax[cuda13]"'
        ) from error
    return topology.devices[0]


def _count_case(name: str, shape: Shape, device: jax.Device) -> Report:
    calls, steps = _compiled_calls(name, shape)
    sharding = jax.sharding.make_single_device_sharding(device)

    def on_card(leaf: PyTree) -> PyTree:
        if not isinstance(leaf, jax.Array | np.ndarray):
            return leaf
        return jax.ShapeDtypeStruct(leaf.shape, jax.typeof(leaf).dtype, sharding=sharding)

    counts, peaks = [], []
    programs: dict[str, Any] = {}  # A stream calls one program for every frame.
    for function, *given in calls:
        arguments, options = jax.tree.map(on_card, given)
        lowered = function.lower(*arguments, **options)
        text = lowered.as_text()
        compiled = programs[text] = programs.get(text) or lowered.compile()
        counts.append(count_operations(compiled.as_text()))
        memory = compiled.memory_analysis()
        given_and_made = memory.argument_size_in_bytes + memory.output_size_in_bytes
        peaks.append(memory.temp_size_in_bytes + given_and_made - memory.alias_size_in_bytes)
    launches, host_waits = map(sum, zip(*counts, strict=True))
    return {
        "workload": name,
        **shape._asdict(),
        "launches": round(launches / steps),
        "host_waits": -(-host_waits // steps),
        "memory_mb": max(peaks) / 1e6,
    }


def _compiled_calls(name: str, shape: Shape) -> tuple[list[_Call], int]:
    """The jitted calls that a workload makes, and how many steps they take."""
    if name in KERNELS:
        function, arguments, _ = workloads.build_kernel(name, shape)
        if name == "epoch":
            return [(counted_epoch, arguments, {})], shape.epoch_steps
        return [(function, arguments, {})], 1
    if name not in STEPS:
        return _record_calls(workloads.build_forecast(name, shape)), 1
    stage = workloads.build_stage(name, shape)
    live, steps = (stage.params, stage.optimizer_state), stage.epoch_steps
    arguments = stage.learner, live, stage.data, jax.random.key(0), 0, steps
    return [(counted_epoch, arguments, {})], steps


def _record_calls(forecast: Callable[[], object]) -> list[_Call]:
    """Runs a forecast on the CPU, and notes each jitted function that its Python code calls."""
    calls = []

    def record(function: Callable, /, *arguments: PyTree, **options: PyTree) -> PyTree:
        if not any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(arguments)):
            calls.append((function, arguments, options))
        return function(*arguments, **options)

    names = [n for n in sys.modules if n == "hebbjax.kernels" or n.startswith("hebbjax.models.")]
    with contextlib.ExitStack() as stack:
        for module in map(sys.modules.__getitem__, names):
            for name, value in vars(module).items():
                if isinstance(value, jax.stages.Wrapped):
                    recorded = functools.partial(record, value)
                    stack.enter_context(mock.patch.object(module, name, recorded))
        forecast()
    return calls
