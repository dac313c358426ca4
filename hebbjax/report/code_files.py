"""Writing each frame's code to a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float

from hebbjax.data import Recording
from hebbjax.data.stored import Stored
from hebbjax.errors import InputError
from hebbjax.files import atomic_path, printable
from hebbjax.report.tables import TABLE_SUFFIXES, write_table
from hebbjax.training.loading import load_forecast_model

_SUFFIXES = (*TABLE_SUFFIXES, ".npz", ".npy")


def write_codes(
    workdir: str | Path, recordings: Sequence[Stored], out: str | Path, overwrite: bool = False
) -> str:
    """Encodes every frame, writes a file of `out`'s kind, and says what it did."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: the name must end in one of {', '.join(_SUFFIXES)}")
    model = load_forecast_model(Path(workdir).expanduser())
    loaded = (recording.load() for recording in recordings)
    parts = [(_keys(recording), model.encode(recording)) for recording in loaded]
    keys, codes = pl.concat(key for key, _ in parts), np.concatenate([code for _, code in parts])
    with atomic_path(path, overwrite=overwrite) as partial:
        _write(keys, codes, partial)
    return printable(f"Wrote {path}: {len(codes):,} codes of {codes.shape[1]} numbers")


def _keys(recording: Recording) -> pl.DataFrame:
    seconds = recording.start + recording.ticks * (recording.spacing or np.nan)
    columns = {"recording": printable(recording.name), "frame": np.arange(len(recording))}
    return pl.DataFrame(columns | {"seconds": pl.Series(seconds.round(6), nan_to_null=True)})


def _write(keys: pl.DataFrame, codes: Float[np.ndarray, "frames neurons"], path: Path) -> None:
    if path.suffix.lower() in TABLE_SUFFIXES:
        names = [f"code_{neuron}" for neuron in range(codes.shape[1])]
        write_table(keys.hstack(pl.from_numpy(codes, names, orient="row")), path)
        return
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, codes)
        else:
            arrays = {column.name: column.to_numpy() for column in keys}
            np.savez(file, codes=codes, **arrays | {"recording": arrays["recording"].astype(str)})
