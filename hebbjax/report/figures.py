"""What every figure shares: its colours, how users' text is drawn, and how it is saved."""

import functools
import unicodedata
from pathlib import Path
from typing import IO, Any, NamedTuple

import matplotlib
import numpy as np
from anyascii import anyascii
from jaxtyping import Bool, Float, Int
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from hebbjax.errors import InputError
from hebbjax.files import atomic_path

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's, which colour-blind readers can tell apart."""

_DPI = 130
_UNDECODED_BYTES = range(0xDC80, 0xDD00)  # How Python keeps bytes 0x80 to 0xFF of a file's name.
_PLACEHOLDER_FONTS = {"LastResort", ".LastResort"}  # macOS's have a box for every character.


class Side(NamedTuple):
    """The rows of a recording that are drawn in one colour."""

    label: str
    colour: str
    rows: Bool[np.ndarray, " rows"]


def sides_of(
    owners: Int[np.ndarray, " rows"] | None, rows: int, names: tuple[str, ...] = ()
) -> list[Side]:
    """One for each owner, or one for all if there are no owners or more than there are colours."""
    distinct = [] if owners is None else np.unique(owners).tolist()
    if not 0 < len(distinct) <= len(COLOURS):
        return [Side("all", COLOURS[0], np.ones(rows, bool))]
    labels = [names[owner] if names and owner >= 0 else f"owner {owner}" for owner in distinct]
    return [Side(labels[n], COLOURS[n], owners == owner) for n, owner in enumerate(distinct)]


def in_plane(points: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n 2"]:
    """The first two axes, which are drawn. Points on a line lie along x."""
    return np.concatenate([points, np.zeros_like(points[..., :1])], axis=-1)[..., :2]


def picture_path(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{path}: the name must end in .png or .pdf")
    return path


def set_plain_text(label: Text, text: str) -> None:
    """Shows a user's text, such as a file's name, in `label`, and never as mathematics.

    A character that the label's font lacks is taken from another installed font, or else spelled
    in Latin letters. Control characters, and bytes that are not UTF-8, are shown as escapes.
    """
    font = font_manager.get_font(font_manager.findfont(label.get_fontproperties()))
    families, shown = dict.fromkeys(label.get_fontfamily()), []
    # macOS stores a Korean syllable in a file's name as its separate letters.
    for character in unicodedata.normalize("NFC", text):
        if ord(character) in _UNDECODED_BYTES:
            shown.append(f"\\x{ord(character) & 0xFF:x}")
        elif unicodedata.category(character).startswith("C"):
            shown.append(_escape(character))
        elif font.get_char_index(ord(character)):
            shown.append(character)
        elif family := _installed_characters().get(ord(character)):
            families[family] = None
            shown.append(character)
        else:
            shown.append(anyascii(character) or _escape(character))
    label.set(text="".join(shown), fontfamily=list(families), parse_math=False)


def label_positions(axes: Axes, unit: str) -> None:
    """Names the axes x and y, in the data's unit."""
    suffix = f" ({unit})" if unit else ""
    set_plain_text(axes.xaxis.label, f"x{suffix}")
    set_plain_text(axes.yaxis.label, f"y{suffix}")


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


@functools.cache
def _installed_characters() -> dict[int, str]:
    """A family that has each character, leaving out matplotlib's symbols and placeholders."""
    own_folder = matplotlib.get_data_path()
    names = {
        font.name
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and not font.fname.startswith(own_folder)
    }
    families: dict[int, str] = {}
    for name in sorted(names - _PLACEHOLDER_FONTS, reverse=True):  # The first name wins.
        file = font_manager.findfont(font_manager.FontProperties(family=[name]))
        families |= dict.fromkeys(font_manager.get_font(file).get_charmap(), name)
    return families


def save_figure(figure: Figure, target: Path | IO[bytes], suffix: str, dpi: int = _DPI) -> None:
    """Leaves the date out, so that the same figure is the same file."""
    kind = suffix.lower().lstrip(".")
    undated = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(target, format=kind, dpi=dpi, metadata=undated)


def write_figure(figure: Figure, path: Path, overwrite: bool = True, dpi: int = _DPI) -> None:
    with atomic_path(path, overwrite=overwrite) as partial:
        save_figure(figure, partial, path.suffix, dpi)


def panels(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its two-dimensional array of axes."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)
