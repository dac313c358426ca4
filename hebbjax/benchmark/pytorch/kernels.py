"""The kernels in PyTorch, on sparse inputs.

They get the same saving as ours: hidden layers read only the k non-zero inputs of each point.
No one form is fastest everywhere, so each function takes `fused`. False calls PyTorch's own
operators (`topk`, `embedding_bag`, `cdist`); True spells the work out for the compiler to fuse.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hebbjax.benchmark.pytorch.dense import LEAST_DRIVE, gain


class _LayerPass(NamedTuple):
    columns: Tensor | None
    values: Tensor
    distances: Tensor
    winners: Tensor
    outputs: Tensor


def k_winners(distances: Tensor, *, k: int, fused: bool) -> Tensor:
    if not fused:
        return distances.topk(k, dim=-1, largest=False).indices
    neurons = torch.arange(distances.shape[-1], device=distances.device)
    winners = []
    for _ in range(k):
        winners.append(_argmin(distances, -1).unsqueeze(-1))
        distances = torch.where(neurons == winners[-1], torch.inf, distances)
    return torch.cat(winners, dim=-1)


def encode(weights: list[Tensor], points: Tensor, mask: Tensor, *, k: int, fused: bool) -> Tensor:
    *_, last = _forward(weights, points, mask, k, fused, scale_last=True)
    codes = points.new_zeros(len(points), len(weights[-1]))
    return codes.scatter_reduce_(1, last.winners.flatten(1), last.outputs.flatten(1), "amax")


def hebbian_step(
    weights: list[Tensor], points: Tensor, mask: Tensor, *, k: int, fused: bool
) -> tuple[list[Tensor], list[Tensor]]:
    sizes = mask.sum(1, keepdim=True)
    penalty = torch.where(mask, 0.0, torch.inf)[..., None]
    updated, activities = [], []
    passes = _forward(weights, points, mask, k, fused, scale_last=False)
    for matrix, layer in zip(weights, passes, strict=True):
        fired = (layer.outputs > 0).float().flatten(1)
        firings = points.new_zeros(len(points), len(matrix))
        firings.scatter_add_(1, layer.winners.flatten(1), fired)
        share = gain(firings, sizes, k)
        distances = layer.distances + penalty
        nearest = _argmin(distances, 1) if fused else distances.min(1).indices
        pulls = layer.values.take_along_dim(nearest[..., None], 1) * share[..., None]
        kept = matrix * (1 - share.sum(0))[:, None]
        if layer.columns is None:
            updated.append(kept + pulls.sum(0))
        else:
            columns = layer.columns.take_along_dim(nearest[..., None], 1)
            by_neuron = (array.transpose(0, 1).flatten(1) for array in (columns, pulls))
            updated.append(kept.scatter_add_(1, *by_neuron))
        activities.append(firings / sizes)
    return updated, activities


def chamfer(a: Tensor, b: Tensor, a_mask: Tensor, b_mask: Tensor, *, fused: bool) -> Tensor:
    """The summed loss. In the unit square, smooth L1 and Euclid agree on the nearest point."""
    with torch.no_grad():
        far_a, far_b = a.where(a_mask[..., None], 1e3), b.where(b_mask[..., None], -1e3)
        if fused:
            table = sum((far_a[:, :, None, i] - far_b[:, None, :, i]) ** 2 for i in range(2))
            in_b, in_a = _argmin(table, 2), _argmin(table, 1)
        else:
            table = torch.cdist(far_a, far_b)
            in_b, in_a = table.min(2).indices, table.min(1).indices

    def one_way(points: Tensor, mask: Tensor, others: Tensor, nearest: Tensor) -> Tensor:
        neighbours = others.take_along_dim(nearest[..., None], 1)
        losses = functional.smooth_l1_loss(points, neighbours, reduction="none").sum(2)
        return ((losses * mask).sum(1) / mask.sum(1)).sum()

    return one_way(a, a_mask, b, in_b) + one_way(b, b_mask, a, in_a)


def _argmin(table: Tensor, dim: int) -> Tensor:
    """`table.argmin(dim)` as two plain minima, which the compiler vectorises."""
    shape = [-1 if axis == dim % table.ndim else 1 for axis in range(table.ndim)]
    index = torch.arange(table.shape[dim], dtype=torch.int32, device=table.device).view(shape)
    is_least = table == table.amin(dim, keepdim=True)
    return torch.where(is_least, index, table.shape[dim] - 1).amin(dim).long()


def _forward(
    weights: list[Tensor], points: Tensor, mask: Tensor, k: int, fused: bool, scale_last: bool
) -> Iterator[_LayerPass]:
    columns, values = None, points.where(mask[..., None], 0)
    for depth, matrix in enumerate(weights, 1):
        by_input = matrix.T.contiguous()
        if columns is None:
            drives = values @ by_input
        elif fused:
            drives = sum(by_input[columns[..., i]] * values[..., i, None] for i in range(k))
        else:
            drives = functional.embedding_bag(
                columns.flatten(0, 1), by_input, per_sample_weights=values.flatten(0, 1), mode="sum"
            ).unflatten(0, mask.shape)
        norms = values.square().sum(2, keepdim=True) + matrix.square().sum(1)
        distances = norms.sub_(drives, alpha=2)
        winners = k_winners(distances, k=k, fused=fused)
        outputs = drives.gather(2, winners).relu_() * mask[..., None]
        if scale_last or depth < len(weights):
            outputs = outputs / drives.amax(2, keepdim=True).clamp_min(LEAST_DRIVE)
        yield _LayerPass(columns, values, distances, winners, outputs)
        columns, values = winners, outputs
