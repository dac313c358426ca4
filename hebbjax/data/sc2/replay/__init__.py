"""Reads a `.SC2Replay` file without the game.

Only sc2reader's decoders are used. Its loader is not: it fails on bot games, is slow, and is the
part that can download maps.
"""

from hebbjax.data.sc2.replay.archive import REPLAY_SUFFIX, read_file
from hebbjax.data.sc2.replay.events import Replay, ReplayHeader
from hebbjax.data.sc2.replay.limits import MAX_FILE_BYTES
from hebbjax.data.sc2.replay.reader import read_duel, read_events, read_header

__all__ = [
    "MAX_FILE_BYTES",
    "REPLAY_SUFFIX",
    "Replay",
    "ReplayHeader",
    "read_duel",
    "read_events",
    "read_file",
    "read_header",
]
