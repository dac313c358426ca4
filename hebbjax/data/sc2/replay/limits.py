"""The limits on a replay, which bound the time and memory that a damaged one can take."""

import itertools

from hebbjax.data.sc2.replay.events import LOOPS_PER_SECOND
from hebbjax.errors import InputError

MAX_FILE_BYTES = 32 * 2**20
"""The limit on a replay, and on each stream in it once unpacked."""

MAX_HOURS = 6

# A professional game of half an hour has descriptions of 5 KiB, and under 200,000 events.
MAX_DESCRIPTION_BYTES = 128 * 2**10
MAX_EVENTS = 2_000_000
MAX_ARCHIVE_ENTRIES = 1_024


def check_unpacked(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it unpacks to over the limit of {MAX_FILE_BYTES // 2**20} MiB")


def check_description(size: int) -> None:
    """sc2reader decodes a number in time that grows with the square of its length."""
    if size > MAX_DESCRIPTION_BYTES:
        raise InputError(f"its description is over the limit of {MAX_DESCRIPTION_BYTES >> 10} KiB")


def check_event_count(count: int) -> None:
    if count > MAX_EVENTS:
        raise InputError(f"it has over the limit of {MAX_EVENTS:,} events in one stream")


def check_times(loops: list[int]) -> None:
    if any(later < earlier for earlier, later in itertools.pairwise([0, *loops])):
        raise InputError("it is damaged: its time runs backwards")
    if max(loops, default=0) > MAX_HOURS * 3600 * LOOPS_PER_SECOND:
        raise InputError(f"it is longer than the limit of {MAX_HOURS} hours")
