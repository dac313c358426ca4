"""Each PyTorch version of a workload, ready to be timed."""

import functools
from collections.abc import Callable

import jax
import torch
from jaxtyping import PyTree
from torch import Tensor

from hebbjax.benchmark.pytorch import dense, kernels, stages
from hebbjax.errors import InputError
from hebbjax.training.stages.stage import Stage

type Call = Callable[[], PyTree]

_WARM_UPS = 3
_FUNCTIONS = {"kwta": "k_winners", "step": "hebbian_step", "epoch": "hebbian_step"}
# The form of each version, and whether it is compiled. The fused form is too slow otherwise.
_VERSIONS = {
    "torch operators": ("operators", False),
    "torch operators compiled": ("operators", True),
    "torch fused compiled": ("fused", True),
    "torch dense": ("dense", False),
    "torch dense compiled": ("dense", True),
}


def kernel_peers(workload: str, k: int, arguments: PyTree) -> dict[str, Call]:
    """Calls that return what the JAX kernel does. `arguments` are NumPy arrays."""
    device = _prepare(allow_tf32=False)
    tensors = jax.tree.map(lambda array: torch.tensor(array, device=device), arguments)
    name, options = _FUNCTIONS.get(workload, workload), {} if workload == "chamfer" else {"k": k}
    wrappers: dict[str, Callable] = {"epoch": _epoch, "chamfer": _with_gradient}
    calls: dict[str, Call] = {}
    for label, (form, compiled) in _VERSIONS.items():
        if function := getattr(dense if form == "dense" else kernels, name, None):
            fused = {} if form == "dense" else {"fused": form == "fused"}
            function = functools.partial(function, **fused, **options)
            core = torch.compile(function, dynamic=False) if compiled else function
            call = functools.partial(wrappers[workload], core) if workload in wrappers else core
            calls[label] = functools.partial(call, *tensors)
    return _ready(calls, device)


def stage_peers(stage: Stage, steps: int) -> dict[str, Call]:
    """Calls that each train on for `steps` steps, and return their mean loss."""
    device = _prepare(allow_tf32=True)
    calls = {
        label: stages.build(stage, steps, device, compiled=compiled, fused=form == "fused")
        for label, (form, compiled) in _VERSIONS.items()
        if form != "dense"
    }
    return _ready(calls, device)


def _epoch(
    step: Callable, weights: list[Tensor], points: Tensor, mask: Tensor, order: Tensor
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
    def record() -> tuple[torch.cuda.CUDAGraph, PyTree]:
        # Compiling and first allocations must come before the recording, on a stream of their own.
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                call()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph):
            return graph, call()

    def replay() -> PyTree:
        graph, output = record()
        graph.replay()
        return output

    return replay


def _finished(call: Call) -> PyTree:
    output = call()
    torch.cuda.synchronize()
    return output
