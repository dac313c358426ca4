"""Opening a work directory of any kind."""

from pathlib import Path

from hebbjax.training.workdir import predicts_wins
lazy from hebbjax.models.model import Model
lazy from hebbjax.training.loading import load_forecast_model, locate
lazy from hebbjax.win.model import WinModel, load_win_model


def load(workdir: str | Path | None = None) -> Model | WinModel:
    """The model that `train` or `win_train` left in `workdir`, on the default device.

    Without `workdir`, it is the forecaster that comes with hebbjax, which takes two-dimensional
    points in any unit and at any spacing.
    """
    workdir = locate(workdir)
    return (load_win_model if predicts_wins(workdir) else load_forecast_model)(workdir)
