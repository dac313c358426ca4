"""Hebbian codes and forecasts for moving point sets."""

# Lazy, so that `hebbjax --help` and the data tools start without JAX.
lazy from hebbjax.data import Recording, read_recordings, simulate
lazy from hebbjax.errors import InputError
lazy from hebbjax.evaluation.forecasts import evaluate
lazy from hebbjax.evaluation.win_prediction import win_predict
lazy from hebbjax.evaluation.win_scores import win_evaluate
lazy from hebbjax.kernels import chamfer, encode, hebbian_step, init_weights
lazy from hebbjax.report.reproduction import reproduce
lazy from hebbjax.training.configs import get_config
lazy from hebbjax.training.loading import load
lazy from hebbjax.training.sharing import share
lazy from hebbjax.training.sweep_configs import get_sweep_config
lazy from hebbjax.training.trainer import train, train_seeds
lazy from hebbjax.training.win_configs import get_win_config
lazy from hebbjax.training.win_trainer import win_train

__all__ = [
    "InputError",
    "Recording",
    "chamfer",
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
    "share",
    "simulate",
    "train",
    "train_seeds",
    "win_evaluate",
    "win_predict",
    "win_train",
]
