"""Which column of a table holds what."""

import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple

from hebbjax.data import checks
from hebbjax.errors import InputError


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """How to read a table that does not explain itself. Each field is also a flag.

    A column left at None is found by its usual names, and one set to "" is not read.

    Attributes:
        frame_column: Whole frame numbers.
        time_column: Seconds, unless the header gives a unit; or timestamps.
        x_column: The first coordinate.
        y_column: The second coordinate.
        z_column: A third coordinate. It is often only a height, so it is read only if named.
        id_column: Which individual a row is.
        owner_column: Which side a row is on.
        type_column: What kind of thing a row is.
        spacing: Seconds from one frame to the next, in place of what the table says.
        decimal: "." or ",", for numbers such as 1,234. The other mark may then group thousands.
    """

    frame_column: str | None = None
    time_column: str | None = None
    x_column: str | None = None
    y_column: str | None = None
    z_column: str | None = None
    id_column: str | None = None
    owner_column: str | None = None
    type_column: str | None = None
    spacing: float | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.spacing is not None:
            checks.check_spacing(self.spacing)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")

    def column(self, role: str) -> str | None:
        return getattr(self, f"{role}_column")


DEFAULT_OPTIONS = TableOptions()


class Column(NamedTuple):
    position: int
    header: str
    unit: str


# The first name of a role wins over the others. Case, spaces and punctuation are ignored.
USUAL_NAMES = {
    "frame": ("frame", "frameid", "frameindex", "framenumber", "fr", "step", "timestep", "tick"),
    "time": ("time", "seconds", "t", "timestamp", "datetime", "positiont"),
    "x": ("x", "posx", "xpos", "positionx", "xposition"),
    "y": ("y", "posy", "ypos", "positiony", "yposition"),
    "z": (),
    "id": ("id", "trackid", "unitid", "agentid", "objectid", "persid", "particle", "track", "tag"),
    "owner": ("owner", "team", "side"),
    "type": ("type", "unittype", "agenttype", "kind", "class", "species"),
}

SECONDS_PER_UNIT = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
    **dict.fromkeys(("d", "days"), 86400.0),
}
_LENGTH_UNITS = ("nm", "um", "µm", "mm", "cm", "m", "km", "ft", "px", "cells")

_MARKED_UNIT = re.compile(r"(.+?)\s*[/(\[]\s*([^/()\[\]]+?)\s*[)\]]?")


def names_positions(headers: Sequence[str], options: TableOptions) -> bool:
    """Whether `headers` could be a table's header row."""
    return all(_candidates(headers, role, options) for role in ("x", "y"))


def find_columns(headers: Sequence[str], options: TableOptions) -> dict[str, Column]:
    """Maps each role that the table fills to its column."""
    candidates = {role: _candidates(headers, role, options) for role in USUAL_NAMES}
    # A column that the user gave to one role is not also guessed for another.
    claimed = {c.position for role in USUAL_NAMES if options.column(role) for c in candidates[role]}
    columns: dict[str, Column] = {}
    for role, found in candidates.items():
        named = options.column(role)
        matches = [column for column in found if named or column.position not in claimed]
        if len(matches) > 1:
            raise InputError(
                f"the {role} column could be {' or '.join(repr(c.header) for c in matches)};"
                f" rename one, or choose with --{role}_column"
            )
        if matches:
            columns[role] = matches[0]
        elif named:
            raise InputError(f"--{role}_column={named} is not among {_listing(headers)}")
        elif role in ("x", "y"):
            raise InputError(
                f"there is no {role} among {_listing(headers)}; name it with --{role}_column"
            )
    if "frame" not in columns and "time" not in columns:
        raise InputError(
            f"there is no frame or time among {_listing(headers)};"
            " name one with --frame_column or --time_column"
        )
    axes = [columns[axis].position for axis in "xyz" if axis in columns]
    if len(set(axes)) < len(axes):
        raise InputError("two coordinates are set to the same column")
    return columns


def _candidates(headers: Sequence[str], role: str, options: TableOptions) -> list[Column]:
    """The columns that fit `role` best. More than one means that the table is ambiguous."""
    parsed = [_parse(position, header, role) for position, header in enumerate(headers)]
    if (named := options.column(role)) is None:
        preferences = [USUAL_NAMES[role][:1], USUAL_NAMES[role][1:]]
    elif not named:
        return []
    elif exact := [column for _, column in parsed if column.header == named]:
        return exact
    else:
        preferences = [(_plain(named),)]
    for names in preferences:
        if found := [c for name, c in parsed if name in names or _plain(c.header) in names]:
            return found
    return []


def _parse(position: int, header: str, role: str) -> tuple[str, Column]:
    """Splits `x/cm`, `x (cm)`, `x [cm]` or `x_cm` into a plain name and a column with its unit."""
    header = header.strip()
    name, unit = " ".join(header.lower().split()), ""  # Runs of spaces make the pattern backtrack.
    stem, _, suffix = name.replace(" ", "_").rpartition("_")
    if marked := _MARKED_UNIT.fullmatch(name):
        name, unit = marked.groups()
    elif stem and suffix in (SECONDS_PER_UNIT if role == "time" else _LENGTH_UNITS):
        name, unit = stem, suffix
    return _plain(name), Column(position, header, unit)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _listing(headers: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(header.strip()[:40]) for header in headers[:most])
    rest = f" and {len(headers) - most:,} more" if len(headers) > most else ""
    return f"the columns {shown}{rest}"
