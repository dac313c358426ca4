"""Each PyTorch version of a workload, ready to be timed."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import torch
from torch import Tensor

from hebbjax.benchmark.pytorch import dense, kernels, stages
from hebbjax.errors import InputError
from hebbjax.training.stages.stage import Stage

type Call = Callable[[], Any]

_WARM_UPS = 3


def kernel_peers(workload: str, k: int, arguments: Any) -> dict[str, Call]:
    """Calls that return what the JAX kernel does. `arguments` are NumPy arrays."""
    device = _prepare(allow_tf32=False)
    tensors = jax.tree.map(lambda array: torch.tensor(array, device=device), arguments)
    wrappers: dict[str, Callable[..., Any]] = {"epoch": _epoch, "chamfer": _with_gradient}
    calls: dict[str, Call] = {}
    for spelling, function in _spellings(workload, k).items():
        # Spelled out for fusion, it is hopeless without the compiler.
        for compiled in (True,) if spelling == "fused" else (False, True):
            core = torch.compile(function, dynamic=False) if compiled else function
            call = functools.partial(wrappers[workload], core) if workload in wrappers else core
            calls[_label(spelling, compiled)] = functools.partial(call, *tensors)
    return _ready(calls, device)


def stage_peers(stage: Stage, steps: int) -> dict[str, Call]:
    """Calls that each train on for `steps` steps, and return their mean loss."""
    device = _prepare(allow_tf32=True)
    versions = {
        _label("fused" if fused else "operators", compiled): {"compiled": compiled, "fused": fused}
        for compiled, fused in ((False, False), (True, False), (True, True))
    }
    calls = {name: stages.build(stage, steps, device, **how) for name, how in versions.items()}
    return _ready(calls, device)


def _spellings(workload: str, k: int) -> dict[str, Callable[..., Any]]:
    name = {"kwta": "k_winners", "step": "hebbian_step", "epoch": "hebbian_step"}.get(
        workload, workload
    )
    options = {} if workload == "chamfer" else {"k": k}
    spellings: dict[str, Callable[..., Any]] = {
        spelling: functools.partial(getattr(kernels, name), fused=spelling == "fused", **options)
        for spelling in ("operators", "fused")
    }
    if hasattr(dense, name):
        spellings["dense"] = functools.partial(getattr(dense, name), **options)
    return spellings


def _label(spelling: str, compiled: bool) -> str:
    return f"torch {spelling}{' compiled' * compiled}"


def _epoch(
    step: Callable[..., Any], weights: list[Tensor], points: Tensor, mask: Tensor, order: Tensor
) -> list[Tensor]:
    """It is handed padded sets and its batches, and reports no objective. Ours does all three."""
    for batch in order:
        weights, _ = step(weights, points[batch], mask[batch])
    return weights


def _with_gradient(loss: Callable[..., Tensor], a: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    value = loss(a.requires_grad_(), *rest)
    return value.detach(), torch.autograd.grad(value, a)[0]


def _prepare(*, allow_tf32: bool) -> str:
    """Returns PyTorch's name for the device that JAX uses."""
    device = {"gpu": "cuda"}.get(jax.default_backend(), jax.default_backend())
    if device != "cpu" and not (device == "cuda" and torch.cuda.is_available()):
        raise InputError(f"this PyTorch cannot use the {device} device; pass --notorch")
    torch.compiler.reset()  # Past a few shapes, PyTorch stops compiling and runs eagerly.
    torch.manual_seed(0)
    # As ours: the kernels ask for full precision, and the stages take a GPU's default.
    torch.set_float32_matmul_precision("high" if allow_tf32 and device == "cuda" else "highest")
    return device


def _ready(calls: dict[str, Call], device: str) -> dict[str, Call]:
    """On a GPU, each call also runs as a CUDA graph, and all wait for their results."""
    if device == "cpu":
        return calls
    graphs = {f"{label} graph": _graphed(call) for label, call in calls.items()}
    return {label: functools.partial(_finished, call) for label, call in (calls | graphs).items()}


def _graphed(call: Call) -> Call:
    """Records `call` at first use, and from then on replays its launches as one."""

    @functools.cache
    def record() -> tuple[torch.cuda.CUDAGraph, Any]:
        # Compiling and first allocations must come before the recording, on a stream of their own.
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                call()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph):
            return graph, call()

    def replay() -> Any:
        graph, output = record()
        graph.replay()
        return output

    return replay


def _finished(call: Call) -> Any:
    output = call()
    torch.cuda.synchronize()
    return output
