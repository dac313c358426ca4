"""Hebbian codes and forecasts for moving point sets."""

# Lazy, so that `hebbjax --help` and the data tools start without JAX.
lazy import hebbjax.rules as rules
lazy from hebbjax.data import Recording, read_recordings, simulate
lazy from hebbjax.errors import InputError
lazy from hebbjax.evaluation.encoders import compare
lazy from hebbjax.evaluation.forecasts import evaluate
lazy from hebbjax.kernels import chamfer, encode, hebbian_step, init_weights
lazy from hebbjax.loading import load
lazy from hebbjax.models.hebbian_encoder import HebbianEncoder
lazy from hebbjax.reproduction.configs import get_sweep_config
lazy from hebbjax.reproduction.reproduce import reproduce
lazy from hebbjax.set_encoder import SetEncoder
lazy from hebbjax.training.configs import get_config
lazy from hebbjax.training.trainer import train, train_seeds
lazy from hebbjax.training.workdir.sharing import share
lazy from hebbjax.win.configs import get_win_config
lazy from hebbjax.win.evaluation.scores import win_evaluate
lazy from hebbjax.win.prediction import win_predict
lazy from hebbjax.win.trainer import win_train

__all__ = [
    "HebbianEncoder",
    "InputError",
    "Recording",
    "SetEncoder",
    "chamfer",
    "compare",
    "encode",
    "evaluate",
    "get_config",
    "get_sweep_config",
    "get_win_config",
    "hebbian_step",
    "init_weights",
    "load",
    "read_recordings",
    "reproduce",
    "rules",
    "share",
    "simulate",
    "train",
    "train_seeds",
    "win_evaluate",
    "win_predict",
    "win_train",
]
