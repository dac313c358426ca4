"""A forecast as a table, with one row for each point at each step."""

from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from hebbjax.evaluation.prediction import Prediction
from hebbjax.report.tables import write_table


def save_table(prediction: Prediction, path: Path) -> None:
    """With other futures, a `sample` column numbers them, and the single forecast is sample 0."""
    history, forecast, _, futures, _ = prediction
    ticks = np.repeat(forecast.ticks, forecast.counts)
    table = pl.DataFrame({"step": ticks - forecast.ticks[0] + 1})
    if forecast.spacing:
        table = table.with_columns(seconds=np.round(forecast.start + ticks * forecast.spacing, 6))
    labels = {
        "id": (forecast.ids, forecast.id_names),
        "owner": (forecast.owners, forecast.owner_names),
        "type": (forecast.types, forecast.type_names),
    }
    table = table.with_columns(
        **{name: _as_given(*label) for name, label in labels.items() if label[0] is not None},
        **_positions(forecast.points),
    )
    if forecast.ids is not None:
        last = np.tile(history.frames(-1)[0], (len(forecast), 1))
        table = table.with_columns(**_positions(last, "last_"))
    if futures is not None:
        others = (table.with_columns(**_positions(np.concatenate(x))) for x in futures)
        table = pl.concat(
            t.select(pl.lit(n).alias("sample"), pl.all()) for n, t in enumerate([table, *others])
        )
    write_table(table.with_columns(forecast_from=pl.lit(history.origin)), path)


def _as_given(numbers: Int[np.ndarray, " rows"], names: tuple[str, ...]) -> pl.Series:
    """Where labels were text, a negative number stands for a blank cell."""
    column = pl.Series(numbers)
    return pl.Series(names).gather(column.set(column < 0, None)) if names else column


def _positions(points: Float[np.ndarray, "rows dim"], prefix: str = "") -> dict[str, np.ndarray]:
    axes = "xyz" if (dim := points.shape[1]) <= 3 else [f"x{axis}" for axis in range(dim)]
    return {prefix + axis: values for axis, values in zip(axes, points.T, strict=False)}
