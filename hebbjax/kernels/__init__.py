"""Pure functions over padded, masked point sets."""

from hebbjax.kernels._chamfer import chamfer, chamfer_per_point
from hebbjax.kernels._convolution import Convolution, direct_convolution, tiled_convolution
from hebbjax.kernels._cpu.arrays import short_sum
from hebbjax.kernels._devices import BATCH_AXIS, across_devices
from hebbjax.kernels._encoder import Weights, encode, encode_dense, init_weights, k_winners
from hebbjax.kernels._hebbian import (
    hebbian_step,
    init_from_data,
    init_state,
    objective,
    rule_step,
    settling_step,
)
from hebbjax.kernels._response import Response, respond
from hebbjax.kernels.equations import Winners
from hebbjax.kernels.rules import Rule, RuleLike, activity_rule, as_rule, instar_rule

__all__ = [
    "BATCH_AXIS",
    "Convolution",
    "Response",
    "Rule",
    "RuleLike",
    "Weights",
    "Winners",
    "across_devices",
    "activity_rule",
    "as_rule",
    "chamfer",
    "chamfer_per_point",
    "direct_convolution",
    "encode",
    "encode_dense",
    "hebbian_step",
    "init_from_data",
    "init_state",
    "init_weights",
    "instar_rule",
    "k_winners",
    "objective",
    "respond",
    "rule_step",
    "settling_step",
    "short_sum",
    "tiled_convolution",
]
