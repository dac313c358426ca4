"""The training stages in PyTorch, for the benchmark to compare against.

They get our savings: codes computed once, batches by bands of size with no padding through the
decoder, shared noise, neighbours found without a gradient, a few decoded frames a window, and the
LSTM's dense layers taken out of its loop, which lets PyTorch use its fused LSTM for the roll-out.
"""

from collections.abc import Callable

import jax
import numpy as np
import torch
from jaxtyping import PyTree
from torch import Tensor
from torch.nn import functional

from hebbjax.benchmark.pytorch import conv_lstm, kernels
from hebbjax.training.stages.conv_lstm import ConvLstmLearner
from hebbjax.training.stages.decoding import DecoderLearner, LstmLearner
from hebbjax.training.stages.stage import Stage


def build(
    stage: Stage, steps: int, device: str, *, compiled: bool, fused: bool
) -> Callable[[], Tensor]:
    """Each call trains on for `steps` steps, from the stage's start, and returns their mean loss.

    For the ConvLSTM, `fused` chooses the channels-last layout.
    """
    learner = stage.learner
    assert isinstance(learner, DecoderLearner | LstmLearner | ConvLstmLearner)
    data, bands = stage.data, len(stage.data.sampler.capacities)

    def tensors(tree: PyTree) -> PyTree:
        return jax.tree.map(lambda array: torch.tensor(np.asarray(array), device=device), tree)

    items, edges = tensors(data.sampler.by_size).long(), torch.arange(bands, device=device)
    count = int(data.sampler.count)

    def mean_loss(step: Callable[[Tensor], Tensor]) -> Tensor:
        places = ((edges * count + torch.randint_like(edges, count)) // bands for _ in range(steps))
        return torch.stack([step(items[place]) for place in places]).mean()

    if isinstance(learner, ConvLstmLearner):
        frames = np.arange(len(data.train.counts))
        images = tensors(jax.jit(learner.images)(data.train, frames))
        window = torch.arange(learner.length, device=device)
        observed = (window[:-1] < learner.observe).tolist()
        with torch.device(device):
            advance = conv_lstm.build(
                stage.params, learner.learning_rate, compiled=compiled, channels_last=fused
            )
        return lambda: mean_loss(lambda batch: advance(images[batch[:, None] + window], observed))
    params = tensors(stage.params["params"])
    descend = conv_lstm.adam(jax.tree.leaves(params), learner.learning_rate)
    loss = _loss(stage, params, tensors, compiled, fused)
    return lambda: mean_loss(lambda batch: descend(loss(batch)))


def _loss(
    stage: Stage, params: PyTree, tensors: Callable[[PyTree], PyTree], compiled: bool, fused: bool
) -> Callable[[Tensor], Tensor]:
    table, learner = stage.data.train, stage.learner
    lstm = learner if isinstance(learner, LstmLearner) else None
    codes, (truths, masks) = tensors((table.codes, table.padded(np.arange(len(table.counts)))))
    decoder = tensors(stage.data.given["params"]) if lstm else params
    draws = np.repeat(stage.data.sampler.capacities, lstm.decoded_frames if lstm else 1)
    most = int(draws.max())
    owners, places = tensors(np.nonzero(np.arange(most) < draws[:, None]))
    layers = [decoder[name] for name in sorted(decoder)]

    def decoding_loss(codes: Tensor, targets: Tensor) -> Tensor:
        mean, log_variance = codes.chunk(2, dim=1)
        noise = torch.randn(most, mean.shape[1], device=mean.device).index_select(0, places)
        std = (0.5 * log_variance).exp()
        x = torch.addcmul(mean.index_select(0, owners), std.index_select(0, owners), noise)
        for depth, layer in enumerate(layers):
            x = torch.addmm(layer["bias"], x.relu_() if depth else x, layer["kernel"])
        drawn = x.new_zeros(len(codes), *truths.shape[1:]).index_put((owners, places), x)
        mask = masks[targets]
        return kernels.chamfer(drawn, truths[targets], mask, mask, fused=fused) / len(codes)

    loss = torch.compile(decoding_loss, dynamic=False) if compiled else decoding_loss
    if not lstm:
        return lambda frames: loss(codes[frames], frames)

    def lstm_loss(starts: Tensor) -> Tensor:
        observed = codes[starts[:, None] + torch.arange(lstm.observe, device=codes.device)]
        hidden = _roll(params, observed, lstm.length - 1)
        shape = len(starts), lstm.decoded_frames
        steps = torch.randint(hidden.shape[1], shape, device=codes.device)
        picked = hidden.take_along_dim(steps[..., None], 1).flatten(0, 1)
        return loss(_dense(params["write"], picked), (starts[:, None] + steps + 1).flatten())

    return lstm_loss


def _dense(layer: dict[str, Tensor], x: Tensor) -> Tensor:
    return functional.linear(x, layer["kernel"].T, layer["bias"])


def _roll(params: PyTree, codes: Tensor, steps: int) -> Tensor:
    """The hidden state at each step, while reading `codes` and then its own predictions."""
    of_input, of_state, bias = (
        torch.cat([params["cell"][source + gate][name] for gate in "ifgo"], dim=-1)
        for source, name in (("i", "kernel"), ("h", "kernel"), ("h", "bias"))
    )

    def run(x: Tensor, state: PyTree, of_input: Tensor, of_state: Tensor) -> PyTree:
        weights = [of_input.T.contiguous(), of_state.T.contiguous(), bias, torch.zeros_like(bias)]
        return torch.lstm(x, state, weights, True, 1, 0.0, True, False, True)

    blank = codes.new_zeros(1, len(codes), len(of_state))
    early, *state = run(_dense(params["read"], codes), (blank, blank), of_input, of_state)
    fed_back = of_state + params["write"]["kernel"] @ params["read"]["kernel"] @ of_input
    idle = _dense(params["read"], params["write"]["bias"][None]) @ of_input
    late = run(codes.new_ones(len(codes), steps - codes.shape[1], 1), state, idle, fed_back)[0]
    return torch.cat([early, late], dim=1)
