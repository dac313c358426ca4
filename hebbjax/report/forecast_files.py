"""Writing a forecast as a table, a recording, a picture or an animation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy import polars

from hebbjax.data import Recording, save_recording
from hebbjax.errors import InputError
from hebbjax.evaluation.prediction import Prediction, predict_at
from hebbjax.files import atomic_path
from hebbjax.training.loading import load_forecast_model
lazy from hebbjax.report.forecast_pictures import save_animation, save_picture

_DATA = (".csv", ".parquet", ".npz")
_DRAWINGS = (".png", ".pdf", ".gif")


def write_forecast(
    workdir: str | Path,
    recordings: Sequence[Recording],
    paths: Sequence[str | Path],
    *,
    frame: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> str:
    """Forecasts once, writes a file of each path's kind, and says what it did.

    Without `frame`, the forecast starts at the recording's end, or `steps` earlier if it is to
    be drawn, so that there is truth to draw it over.
    """
    files = [Path(path).expanduser() for path in paths]
    for path in files:
        if path.suffix.lower() not in _DATA + _DRAWINGS:
            raise InputError(f"{path}: the name must end in one of {', '.join(_DATA + _DRAWINGS)}")
    if len(recordings) != 1:
        raise InputError(f"a forecast is of one recording, and --data names {len(recordings)}")
    model = load_forecast_model(Path(workdir).expanduser())
    recording = model.space.admit(recordings[0], keep_last=True)
    steps = model.config.data.horizon if steps is None else steps
    if frame is None:
        drawn = any(path.suffix.lower() in _DRAWINGS for path in files)
        frame = len(recording) - 1 - (min(steps, len(recording) // 2) if drawn else 0)
    prediction = predict_at(model, recording, frame, steps, seed)
    for path in files:
        with atomic_path(path, overwrite=overwrite) as partial:
            _write(prediction, partial)
    seconds = recording.start + recording.ticks[frame] * (recording.spacing or 0)
    when = f", at {seconds:.6g} s," if recording.spacing else ""
    return (
        f"Forecast {steps} frames after frame {frame % len(recording)}{when} of {recording.name} "
        f"(origin: {recording.origin}): {', '.join(map(str, files))}"
    )


def _write(prediction: Prediction, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in _DRAWINGS:
        (save_animation if suffix == ".gif" else save_picture)(prediction, path)
    elif suffix == ".npz":
        save_recording(prediction.forecast, path)
    else:
        _write_table(prediction.forecast, prediction.history, path)


def _write_table(forecast: Recording, history: Recording, path: Path) -> None:
    ticks = np.repeat(forecast.ticks, forecast.counts)
    columns: dict[str, np.ndarray] = {"step": ticks - forecast.ticks[0] + 1}
    if forecast.spacing:
        columns["seconds"] = np.round(forecast.start + ticks * forecast.spacing, 6)
    axes = "xyz" if forecast.dim <= 3 else [f"x{axis}" for axis in range(forecast.dim)]
    columns |= dict(zip(axes, forecast.points.T, strict=False))
    if forecast.ids is not None:  # Not a table's own ids, which the reader may have renumbered.
        origins = history.frames(-1)[0][forecast.ids].T
        columns |= {f"last_{axis}": values for axis, values in zip(axes, origins, strict=False)}
    table = polars.DataFrame(columns)
    table = table.with_columns(forecast_from=polars.lit(history.origin))
    if path.suffix.lower() == ".csv":
        table.write_csv(path)
    else:
        table.write_parquet(path)
