"""Writing a forecast as a table, a recording, a picture or an animation."""

from collections.abc import Sequence
from pathlib import Path

from hebbjax.data import Recording, save_recording
from hebbjax.errors import InputError
from hebbjax.evaluation.prediction import Prediction, predict_at
from hebbjax.files import atomic_path, printable
from hebbjax.training.loading import load_forecast_model, locate
lazy from hebbjax.report.figures import picture_path, write_figure
lazy from hebbjax.report.forecast_pictures import draw_memory, save_animation, save_picture
lazy from hebbjax.report.forecast_tables import save_table

_DATA = (".csv", ".parquet", ".npz")
_DRAWINGS = (".png", ".pdf", ".gif")
_DRAWN_SAMPLES = 8


def write_forecast(
    workdir: str | Path | None,
    recordings: Sequence[Recording],
    paths: Sequence[str | Path] = (),
    *,
    frame: int | None = None,
    steps: int | None = None,
    samples: int = 0,
    memory: str | Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> str:
    """Forecasts once, writes a file of each path's kind, and says what it did.

    Args:
        workdir: The run, or None for the forecaster that comes with hebbjax.
        paths: Without any, NAME.forecast.csv is written here, unless `memory` is.
        frame: The last that the model sees. By default it is the recording's last, or `steps`
            earlier if the forecast is to be drawn, so that there is truth to draw it over.
        samples: How many other futures a table holds. Drawings show a few in any case.
        memory: Where to draw what the memory has learned.
    """
    if len(recordings) != 1:
        raise InputError(f"a forecast is of one recording, and --data names {len(recordings)}")
    default = [] if memory else [f"{Path(recordings[0].name).name}.forecast.csv"]
    files = [Path(path).expanduser() for path in paths or default]
    for path in files:
        if path.suffix.lower() not in _DATA + _DRAWINGS:
            raise InputError(f"{path}: the name must end in one of {', '.join(_DATA + _DRAWINGS)}")
        if samples and path.suffix.lower() == ".npz":
            raise InputError(f"{path}: a recording cannot hold --samples; write .csv or .parquet")
    memory_files = [picture_path(memory)] if memory else []
    model = load_forecast_model(locate(workdir))
    if (samples or memory) and not model.streams:
        raise InputError(f"--samples and --memory need the forecaster, not {model.config.model}")
    recording = model.space.admit(recordings[0], keep_last=True)
    steps = model.config.data.horizon if steps is None else steps
    drawn = any(path.suffix.lower() in _DRAWINGS for path in files)
    if frame is None:
        frame = len(recording) - 1 - drawn * min(steps, len(recording) // 2)
    prediction = predict_at(model, recording, frame, steps, seed, samples or drawn * _DRAWN_SAMPLES)
    for path in files:
        with atomic_path(path, overwrite=overwrite) as partial:
            _write(prediction, partial, with_futures=samples > 0)
    for path in memory_files:
        write_figure(draw_memory(prediction), path, overwrite)
    seconds = recording.start + recording.ticks[frame] * (recording.spacing or 0)
    when = f", at {seconds:.6g} s," if recording.spacing else ""
    return printable(
        f"Forecast {steps} frames after frame {frame % len(recording)}{when} of {recording.name} "
        f"(origin: {recording.origin}): {', '.join(map(str, files + memory_files))}"
    )


def _write(prediction: Prediction, path: Path, with_futures: bool) -> None:
    suffix = path.suffix.lower()
    if suffix in _DRAWINGS:
        (save_animation if suffix == ".gif" else save_picture)(prediction, path)
    elif suffix == ".npz":
        save_recording(prediction.forecast, path)
    else:
        save_table(prediction if with_futures else prediction._replace(futures=None), path)
