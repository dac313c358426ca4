"""Hebbian codes and forecasts for moving point sets."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hebbjax.data import Recording, read_recordings, simulate
    from hebbjax.errors import InputError
    from hebbjax.evaluation.forecasts import evaluate
    from hebbjax.evaluation.win_prediction import win_predict
    from hebbjax.evaluation.win_scores import win_evaluate
    from hebbjax.kernels import chamfer, encode, hebbian_step, init_weights
    from hebbjax.report.reproduction import reproduce
    from hebbjax.training.configs import get_config
    from hebbjax.training.loading import load
    from hebbjax.training.sweep_configs import get_sweep_config
    from hebbjax.training.trainer import train, train_seeds
    from hebbjax.training.win_configs import get_win_config
    from hebbjax.training.win_trainer import win_train

# Imported on first use, so that `hebbjax --help` and the data tools start without JAX.
_HOMES = {
    "InputError": "errors",
    "Recording": "data",
    "chamfer": "kernels",
    "encode": "kernels",
    "evaluate": "evaluation.forecasts",
    "get_config": "training.configs",
    "get_sweep_config": "training.sweep_configs",
    "get_win_config": "training.win_configs",
    "hebbian_step": "kernels",
    "init_weights": "kernels",
    "load": "training.loading",
    "read_recordings": "data",
    "reproduce": "report.reproduction",
    "simulate": "data",
    "train": "training.trainer",
    "train_seeds": "training.trainer",
    "win_evaluate": "evaluation.win_scores",
    "win_predict": "evaluation.win_prediction",
    "win_train": "training.win_trainer",
}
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
    "simulate",
    "train",
    "train_seeds",
    "win_evaluate",
    "win_predict",
    "win_train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hebbjax' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hebbjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
