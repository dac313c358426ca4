"""Pure functions over padded, masked point sets."""

from hebbjax.kernels._chamfer import chamfer, chamfer_per_point
from hebbjax.kernels._convolution import Convolution, direct_convolution, tiled_convolution
from hebbjax.kernels._devices import BATCH_AXIS, across_devices
from hebbjax.kernels._encoder import Weights, encode, encode_dense, init_weights, k_winners
from hebbjax.kernels._hebbian import (
    Response,
    Rule,
    activity_rule,
    hebbian_step,
    instar_rule,
    objective,
    respond,
)
from hebbjax.kernels._settling import SettlingState, init_from_data, settling_step
from hebbjax.kernels.equations import Winners

__all__ = [
    "BATCH_AXIS",
    "Convolution",
    "Response",
    "Rule",
    "SettlingState",
    "Weights",
    "Winners",
    "across_devices",
    "activity_rule",
    "chamfer",
    "chamfer_per_point",
    "direct_convolution",
    "encode",
    "encode_dense",
    "hebbian_step",
    "init_from_data",
    "init_weights",
    "instar_rule",
    "k_winners",
    "objective",
    "respond",
    "settling_step",
    "tiled_convolution",
]
