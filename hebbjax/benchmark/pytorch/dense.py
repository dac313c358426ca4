"""The encoder as most people would write it in PyTorch: a product, `topk` and a scatter a layer."""

from collections.abc import Iterator

import torch
from torch import Tensor

LEAST_DRIVE = 1e-30
_LEARNING_RATE = 0.01


def encode(weights: list[Tensor], points: Tensor, mask: Tensor, *, k: int) -> Tensor:
    *_, (_, _, outputs) = _forward(weights, points, mask, k)
    return outputs.amax(1)


def hebbian_step(
    weights: list[Tensor], points: Tensor, mask: Tensor, *, k: int
) -> tuple[list[Tensor], list[Tensor]]:
    sizes = mask.sum(1, keepdim=True)
    updated, activities = [], []
    passes = _forward(weights, points, mask, k)
    for matrix, (inputs, distances, outputs) in zip(weights, passes, strict=True):
        firings = (outputs > 0).sum(1)
        nearest = distances.masked_fill(~mask[..., None], torch.inf).min(1).indices
        share = gain(firings, sizes, k)
        pulls = inputs.take_along_dim(nearest[..., None], 1) - matrix
        updated.append(matrix + (share[..., None] * pulls).sum(0))
        activities.append(firings / sizes)
    return updated, activities


def gain(firings: Tensor, sizes: Tensor, k: int) -> Tensor:
    """How far each set pulls each neuron toward its nearest point, by equation 4."""
    batch, neurons = firings.shape
    return torch.sign(k * sizes - firings * neurons) * _LEARNING_RATE / (sizes * batch)


def _forward(
    weights: list[Tensor], points: Tensor, mask: Tensor, k: int
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Each layer's inputs, distances and outputs."""
    x = points.where(mask[..., None], 0)
    for matrix in weights:
        drives = x @ matrix.T
        distances = x.square().sum(2, keepdim=True) + matrix.square().sum(1) - 2 * drives
        winners = distances.topk(k, dim=2, largest=False, sorted=False).indices
        kept = drives.gather(2, winners).relu() / drives.amax(2, keepdim=True).clamp_min(
            LEAST_DRIVE
        )
        outputs = torch.zeros_like(drives).scatter_(2, winners, kept)
        yield x, distances, outputs
        x = outputs
