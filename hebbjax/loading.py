"""Opening a work directory of any kind."""

from pathlib import Path

from hebbjax.training.workdir import predicts_wins
lazy from hebbjax.models.model import Model
lazy from hebbjax.training.loading import load_forecast_model
lazy from hebbjax.win.model import WinModel, load_win_model


def load(workdir: str | Path) -> Model | WinModel:
    """The model that `train` or `win_train` left in `workdir`, on the default device."""
    workdir = Path(workdir).expanduser()
    return (load_win_model if predicts_wins(workdir) else load_forecast_model)(workdir)
