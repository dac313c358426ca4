"""`--data` and the table flags, defined once for every binary that reads recordings.

A binary calls `flags.adopt_module_key_flags(data_flags)`, so that its `--help` lists them.
"""

import dataclasses
from collections.abc import Sequence

from absl import flags

from hebbjax.data import Recording, TableOptions, read_recordings
from hebbjax.data.sources import find_files
from hebbjax.data.stored import Stored, open_recordings

DATA = flags.DEFINE_string(
    "data", None, "Recordings (.npz) and tables: files, folders or globs, separated by commas."
)
for role, meaning in {
    "frame": "frame numbers, if its name is unusual",
    "time": "times, if its name is unusual; empty to ignore it",
    "x": "x positions, if its name is unusual",
    "y": "y positions, if its name is unusual",
    "z": "z positions. Without this flag, points are two-dimensional",
    "id": "ids, if its name is unusual; empty to ignore it",
    "owner": "owners, if its name is unusual; empty to ignore it",
    "type": "types, if its name is unusual; empty to ignore it",
    "scene": "scenes, each read as a recording, if its name is unusual; empty to ignore it",
}.items():
    flags.DEFINE_string(f"{role}_column", None, f"A table's column of {meaning}.")
flags.DEFINE_string(
    "columns", None, "Names for a text table's columns in place of a header: frame,id,x,y."
)
flags.DEFINE_string("time_unit", None, "What a table's times count: ns, us, ms, s, min, h or d.")
flags.DEFINE_enum(
    "clock", None, ["up", "down"], "Which way a table's times count, if they fall row by row."
)
flags.DEFINE_string("unit", None, "The unit of length, such as m, for data that names none.")
flags.DEFINE_bool("keep_outliers", False, "Take a lone position far from all others as real.")
flags.DEFINE_float(
    "spacing", None, "Seconds between a table's frames, in place of what the table says."
)
flags.DEFINE_enum(
    "decimal", None, [".", ","], "A table's decimal mark, where a number like 1,234 leaves it open."
)


def table_options() -> TableOptions:
    fields = dataclasses.fields(TableOptions)
    return TableOptions(**{field.name: getattr(flags.FLAGS, field.name) for field in fields})


def open_data(held_out: Sequence[str] = ()) -> list[Stored]:
    """Like `read`, but large data stays on disk until it is needed.

    Files that `held_out` names too are left out, so that a test scene can stay in its folder.
    """
    files = find_files(DATA.value or "")
    held = {path.resolve() for entry in held_out for path in find_files(entry)}
    return open_recordings([f for f in files if f.resolve() not in held] or files, table_options())


def read() -> list[Recording]:
    """The recordings that `--data` names. Raises `InputError` if it names none."""
    return read_recordings(DATA.value or "", table_options())
