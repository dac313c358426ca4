"""What every figure shares: its colours, and how it is saved."""

from pathlib import Path
from typing import IO, Any

from matplotlib.figure import Figure

from hebbjax.errors import InputError

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's, which colour-blind readers can tell apart."""


def picture_path(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{path}: the name must end in .png or .pdf")
    return path


def save_figure(figure: Figure, target: Path | IO[bytes], suffix: str, dpi: int = 130) -> None:
    """Leaves the date out, so that the same figure is the same file."""
    kind = suffix.lower().lstrip(".")
    undated = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(target, format=kind, dpi=dpi, metadata=undated)


def panels(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """A figure and its two-dimensional array of axes."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)
