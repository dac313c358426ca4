"""The ConvLSTM and its training step in PyTorch, for the benchmark to compare against."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from jaxtyping import PyTree
from torch import Tensor
from torch.nn import functional


def adam(weights: list[Tensor], learning_rate: float) -> Callable[[Tensor], Tensor]:
    """A function that takes one step down the loss it is given, and returns that loss."""
    leaves = [weight.requires_grad_() for weight in weights]
    optimizer = torch.optim.Adam(leaves, learning_rate, fused=True, capturable=leaves[0].is_cuda)

    def descend(loss: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return descend


def build(
    params: PyTree, learning_rate: float, *, compiled: bool, channels_last: bool
) -> Callable[[Tensor, Sequence[bool]], Tensor]:
    """A function that takes one Adam step and returns the loss before it.

    It starts from a copy of `ConvLSTM`'s `params`. Its arguments are windows of shape (batch,
    time + 1, size, size), and whether each of the first `time` frames is observed.
    """
    layout = torch.channels_last if channels_last else torch.contiguous_format
    weights = []
    for layer in (params["params"]["gates"], params["params"]["output"]):
        kernel = torch.tensor(np.asarray(layer["kernel"])).permute(3, 2, 0, 1)
        weights += [kernel.clone(memory_format=layout), torch.tensor(np.asarray(layer["bias"]))]
    descend = adam(weights, learning_rate)
    # Compiling the whole window would unroll it, and leave the same convolutions to do the work.
    advance = torch.compile(_advance, dynamic=False) if compiled else _advance

    def step(windows: Tensor, observed: Sequence[bool]) -> Tensor:
        batch, _, height, width = windows.shape
        blank = windows.new_zeros(batch, weights[2].shape[1], height, width)
        cell, hidden = (blank.clone(memory_format=layout) for _ in range(2))
        predicted, outputs = blank[:, :1], []
        for time, seen in enumerate(observed):
            image = windows[:, time, None] if seen else predicted
            x = torch.cat([image, hidden], dim=1).contiguous(memory_format=layout)
            cell, hidden, logits = advance(weights, x, cell)
            predicted = logits.sigmoid()
            outputs.append(logits)
        logits = torch.cat(outputs, 1)
        return descend(functional.binary_cross_entropy_with_logits(logits, windows[:, 1:]))

    return step


def _advance(weights: list[Tensor], x: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The gates are input, forget, candidate and output."""
    i, f, g, o = functional.conv2d(x, *weights[:2], padding="same").chunk(4, dim=1)
    cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
    hidden = o.sigmoid() * cell.tanh()
    return cell, hidden, functional.conv2d(hidden, *weights[2:], padding="same")
