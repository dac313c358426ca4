"""`--data` and the table flags, defined once for every binary that reads recordings.

A binary calls `flags.adopt_module_key_flags(data_flags)`, so that its `--help` lists them.
"""

from absl import flags

from hebbjax.data import Recording, TableOptions, read_recordings
from hebbjax.data.stored import Stored, open_recordings

DATA = flags.DEFINE_string(
    "data", None, "Recordings (.npz) and tables: files, folders or globs, separated by commas."
)
_COLUMNS = [
    flags.DEFINE_string(f"{role}_column", None, f"A table's column of {meaning}.")
    for role, meaning in {
        "frame": "frame numbers, if its name is unusual",
        "time": "times, if its name is unusual; empty to ignore it",
        "x": "x positions, if its name is unusual",
        "y": "y positions, if its name is unusual",
        "z": "z positions. Without this flag, points are two-dimensional",
        "id": "ids, if its name is unusual; empty to ignore it",
        "owner": "owners, if its name is unusual; empty to ignore it",
        "type": "types, if its name is unusual; empty to ignore it",
    }.items()
]
_SPACING = flags.DEFINE_float(
    "spacing", None, "Seconds between a table's frames, in place of what the table says."
)
_DECIMAL = flags.DEFINE_enum(
    "decimal",
    None,
    [".", ","],
    "A table's decimal mark, where numbers such as 1,234 leave it open.",
)


def table_options() -> TableOptions:
    columns = {flag.name: flag.value for flag in _COLUMNS}
    return TableOptions(**columns, spacing=_SPACING.value, decimal=_DECIMAL.value)


def open_data() -> list[Stored]:
    """Like `read`, but large data stays on disk until it is needed."""
    return open_recordings(DATA.value or "", table_options())


def read() -> list[Recording]:
    """The recordings that `--data` names. Raises `InputError` if it names none."""
    return read_recordings(DATA.value or "", table_options())
