"""Reads a `.SC2Replay` file without the game.

Only sc2reader's decoders are used. Its loader is not: it fails on bot games, is slow, and is the
part that can download maps.
"""

import bz2
import contextlib
import dataclasses
import functools
import gc
import hashlib
import io
import itertools
import json
import operator
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

lazy import sc2reader

from hebbjax.data.sc2.replay import game_stream, tracker_stream
from hebbjax.data.sc2.replay.events import LOOPS_PER_SECOND, Action, Event
from hebbjax.errors import InputError
from hebbjax.files import is_dangling

REPLAY_SUFFIX = ".SC2Replay"

MAX_FILE_BYTES = 32 * 2**20
"""The limit on a replay, and on each stream in it once unpacked."""

MAX_HOURS = 6

# A professional game of half an hour has descriptions of 5 KiB, and under 200,000 events.
MAX_DESCRIPTION_BYTES = 128 * 2**10
MAX_EVENTS = 2_000_000
MAX_ARCHIVE_ENTRIES = 1_024

_MAGIC = b"MPQ\x1b"
_IN_ONE_PIECE = 0x01000000
# The archive's byte for a method, and then that method's own signature.
_UNPACKERS: dict[bytes, Any] = {b"\x10B": bz2.BZ2Decompressor, b"\x02x": zlib.decompressobj}
_TRACKER = "replay.tracker.events"
_GAME = "replay.game.events"
_RACES = {"Prot": "Protoss", "Terr": "Terran", "Zerg": "Zerg"}
_HUMAN, _COMPUTER = 2, 3
_UNDECIDED, _VICTORY, _DEFEAT = 0, 1, 2
_LATEST_FIRST_LOOP = 160  # Statistics are sent this often, and the first units are born at 0.
_FIRST_LEGACY_OF_THE_VOID_BUILD = 39576
_EXPANSIONS = {"Void": "LotV", "Swarm": "HotS", "Liberty": "WoL"}  # Each builds on the next.
# Bot games have these game events, of one number each, which sc2reader does not know.
_CLOCK_EVENTS = (116, 117, 118, 119)
_CAMERA_EVENT = 49
_ACTION_EVENTS = (27, 103, 28, 29, _CAMERA_EVENT)  # In the order of `ACTIONS`.
# In these builds the abilities were already numbered as in sc2reader's next table.
_BETTER_TABLES = {range(51702, 53644): "53644", range(75689, 76114): "76114"}


@dataclasses.dataclass(frozen=True)
class ReplayHeader:
    """What a replay says about itself. Players are numbered from 1, in the order of `races`.

    Observers are not players, even where a tournament's map seats them in players' slots.

    Attributes:
        version: Such as "4.10.0.75689".
        base_build: The build of the game that can play it back.
        data_version: The hash of the game's data, which files have from version 4.1 on.
        map_name: In the language of the client that saved the replay.
        map_size: Width and height in cells.
        loops: The length in game loops.
        races: "Protoss", "Terran", "Zerg" or "Unknown" for each player.
        is_1v1: Whether there are exactly two players, and they are opponents.
        winner: The only player who won, or None if none or several did.
        has_tracker_events: Without them, only the game can tell what happened.
        opponents: A hash of the players' names, in any order and without clan tags.
    """

    version: str
    base_build: int
    data_version: str | None
    map_name: str
    map_size: tuple[int, int]
    loops: int
    races: tuple[str, ...]
    is_1v1: bool
    winner: int | None
    has_tracker_events: bool
    opponents: str = ""

    @property
    def seconds(self) -> float:
        return self.loops / LOOPS_PER_SECOND

    @property
    def matchup(self) -> str | None:
        """Such as "TvZ", with the letters sorted, or None if this is not a 1v1."""
        return "v".join(sorted(race[0] for race in self.races)) if self.is_1v1 else None


@dataclasses.dataclass(frozen=True)
class Replay:
    """A header, and the events in order of time."""

    header: ReplayHeader
    events: tuple[Event, ...]
    actions: tuple[Action, ...] = ()


def read_header(path: str | Path) -> ReplayHeader:
    """Reads a replay's description and none of its events.

    Raises:
        InputError: If the file is not a whole replay. The message leaves out the path.
    """
    with _open(Path(path)) as archive:
        return archive.header()


def read_events(path: str | Path, game_events: bool = True) -> Replay:
    """Reads the tracker events and, with `game_events`, the players' orders too.

    Raises:
        InputError: As `read_header`, and if the file has no tracker events.
    """
    with _open(Path(path)) as archive:
        return Replay(archive.header(), archive.events(game_events))


def read_duel(path: str | Path, opening_loops: int) -> Replay:
    """Reads a 1v1's tracker events, and its players' actions in the first `opening_loops`.

    Raises:
        InputError: As `read_events`, and if the game is not a 1v1.
    """
    with _open(Path(path)) as archive:
        header = archive.header()
        if not header.is_1v1:
            count = len(header.races)
            players = {1: "one player", 2: "two players on one team"}.get(count, f"{count} players")
            raise InputError(f"it is not a 1v1: it has {players}")
        return Replay(header, archive.events(game_events=False), archive.actions(opening_loops))


@contextlib.contextmanager
def _open(path: Path) -> Iterator[_Archive]:
    content = read_file(path)
    collecting = gc.isenabled()
    gc.disable()  # Decoding makes many small objects and no garbage, so collecting only slows it.
    try:
        yield _Archive(content)
    except InputError, MemoryError:
        raise
    except Exception as error:  # The decoders fail on bad bytes with any type of exception.
        raise InputError("it is damaged, or in a format that sc2reader cannot decode") from error
    finally:
        if collecting:
            gc.enable()


def read_file(path: Path) -> bytes:
    try:
        if is_dangling(path):
            raise InputError("it is a link to something that is missing")
        if path.exists() and not path.is_file():
            raise InputError("it is not a file")
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    if not content:
        raise InputError("it is empty")
    if not content.startswith(_MAGIC):
        raise InputError("it is not a StarCraft II replay")
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MiB for a replay")
    # The first header says where the archive starts, and the archive's says how long it is.
    start = int.from_bytes(content[8:12], "little")
    length = int.from_bytes(content[start + 8 : start + 12], "little")
    if len(content) < start + max(length, 12):
        raise InputError(f"it is truncated after {len(content):,} bytes")
    return content


def _check_unpacked(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it unpacks to over the limit of {MAX_FILE_BYTES // 2**20} MiB")


def _check_description(size: int) -> None:
    """sc2reader decodes a number in time that grows with the square of its length."""
    if size > MAX_DESCRIPTION_BYTES:
        raise InputError(
            f"its description is over the limit of {MAX_DESCRIPTION_BYTES // 2**10} KiB"
        )


def _check_archive(content: bytes) -> None:
    """The archive's reader decrypts and decodes as much as these headers state."""
    start, description = struct.unpack_from("<2I", content, 8)
    _check_description(description)
    if start < description:
        raise InputError("it is damaged: its headers overlap")
    if max(struct.unpack_from("<2I", content, start + 24)) > MAX_ARCHIVE_ENTRIES:
        raise InputError(f"its archive has over the limit of {MAX_ARCHIVE_ENTRIES:,} entries")


def _check_event_count(count: int) -> None:
    if count > MAX_EVENTS:
        raise InputError(f"it has over the limit of {MAX_EVENTS:,} events in one stream")


def _check_times(loops: list[int]) -> None:
    if any(later < earlier for earlier, later in itertools.pairwise([0, *loops])):
        raise InputError("it is damaged: its time runs backwards")
    if max(loops, default=0) > MAX_HOURS * 3600 * LOOPS_PER_SECOND:
        raise InputError(f"it is longer than the limit of {MAX_HOURS} hours")


def _unpack_piece(piece: bytes, used: int) -> bytes:
    """Unpacks the part of a stream that follows its first `used` bytes."""
    if piece[:2] in _UNPACKERS:
        unpacker = _UNPACKERS[piece[:2]]()
        piece = unpacker.decompress(piece[1:], MAX_FILE_BYTES + 1 - used)
        if not unpacker.eof and used + len(piece) <= MAX_FILE_BYTES:
            raise EOFError
    _check_unpacked(used + len(piece))
    return piece


def _adapt_game_reader(reader: Any) -> None:
    """Each replay has a reader of its own, whose table gives each event's class and decoder."""
    table = reader.EVENT_DISPATCH
    for event_type in _CLOCK_EVENTS:
        table.setdefault(event_type, (None, lambda bits: bits.read_uint32()))
    # Camera moves are the commonest event, and an event without a class is skipped.
    table[_CAMERA_EVENT] = (None, table[_CAMERA_EVENT][1])
    counter = itertools.count(1)

    def counted(decode: Callable[[Any], Any], bits: Any) -> Any:
        _check_event_count(next(counter))
        return decode(bits)

    for event_type, (make, decode) in table.items():
        if decode:
            table[event_type] = (make, functools.partial(counted, decode))


class _Archive:
    """The streams of one replay, decoded on demand."""

    def __init__(self, content: bytes) -> None:
        _check_archive(content)
        self._file = sc2reader.resources.Replay(
            io.BytesIO(content), load_level=0, engine=None, debug=False
        )
        if b"StarCraft II" not in self._file.archive.header["user_data_header"]["content"]:
            raise InputError("it is not a StarCraft II replay")
        _check_unpacked(max(block.size for block in self._file.archive.block_table))
        _check_times([self._file.frames])
        self._details = self._decode_description("replay.details")
        self._lobby = self._decode_description("replay.initData")

    def header(self) -> ReplayHeader:
        metadata = json.loads(self._unpack("replay.gamemetadata.json") or "{}")
        players = [self._details["players"][slot - 1] for slot in self._playing_slots]
        game = self._lobby["game_description"]
        winners = [i for i, player in enumerate(players, 1) if player["result"] == _VICTORY]
        names = sorted(player["name"].rpartition("<sp/>")[2].casefold() for player in players)
        return ReplayHeader(
            version=self._file.release_string,
            base_build=self._file.base_build,
            data_version=metadata.get("DataVersion") or None,
            map_name=self._details["map_name"],
            map_size=(game["map_size_x"], game["map_size_y"]),
            loops=self._file.frames,
            races=self._races(metadata),
            is_1v1=len(players) == 2 and self._are_opponents(*players),
            winner=winners[0] if len(winners) == 1 else None,
            has_tracker_events=self._has(_TRACKER),
            opponents=hashlib.sha256(repr(names).encode()).hexdigest()[:16],
        )

    def events(self, game_events: bool) -> tuple[Event, ...]:
        if not self._has(_TRACKER):
            raise InputError("it has no tracker events, so it needs the game")
        # The archive's directory has no checksum, and a game without orders would look valid.
        if not self._has(_GAME):
            raise InputError("it is damaged: its game events are missing")
        events: list[Event] = list(
            tracker_stream.translate(self._tracker, self._file.build, self._numbers())
        )
        _check_times([event.loop for event in events])
        if events and events[0].loop > _LATEST_FIRST_LOOP:
            raise InputError(
                "it was resumed from another replay, and lacks its first"
                f" {events[0].loop / LOOPS_PER_SECOND:.0f} s"
            )
        if game_events:
            stream = self._reader(_GAME)(self._unpack(_GAME), self._file)
            events += game_stream.translate(stream, self._players(), self._abilities())
            events.sort(key=operator.attrgetter("loop"))  # Stable: a birth precedes its orders.
        return tuple(events)

    def actions(self, loops: int) -> tuple[Action, ...]:
        """Stops at `loops`, as the whole stream is slow, or at what a newer build has changed."""
        players, actions = self._players(), []

        def note(kind: int, loop: int, user: int, _: Any) -> None:
            if loop > loops:
                raise EOFError
            if user in players:
                actions.append(Action(loop, players[user], kind))

        reader = self._reader(_GAME)
        table = reader.EVENT_DISPATCH
        for number, (_, decoder) in table.items():
            noted = number in _ACTION_EVENTS
            table[number] = (
                functools.partial(note, _ACTION_EVENTS.index(number)) if noted else None,
                decoder,
            )
        content = self._unpack(_GAME)
        try:
            reader(content, self._file)
        except InputError:
            raise
        except Exception:
            pass
        return tuple(actions)

    @functools.cached_property
    def _tracker(self) -> list[Any]:
        stream = tracker_stream.decode(self._unpack(_TRACKER), self._file.build)
        decoded = list(itertools.islice(stream, MAX_EVENTS + 1))
        _check_event_count(len(decoded))
        return decoded

    @functools.cached_property
    def _playing_slots(self) -> list[int]:
        """The slots, from 1, without those of a 1v1's observers.

        Nothing marks an observer in a player's slot, except that they never use any supply.
        """
        slots = dict(enumerate(self._details["players"], 1))
        lobby = self._lobby["lobby_state"]["slots"]
        # In Archon mode, a player's partner owns nothing either.
        if len(slots) <= 2 or any(s.get("tandem_leader_user_id") is not None for s in lobby):
            return list(slots)
        active = {e.pid for e in self._tracker if e.name == "PlayerStatsEvent" and e.food_used}
        playing = [n for n, slot in slots.items() if n in active or slot["control"] != _HUMAN]
        return playing if len(playing) == 2 and active.issuperset(playing) else list(slots)

    def _numbers(self) -> dict[int, int]:
        """Our number for each slot: the players come first, and then the observers."""
        slots = range(1, len(self._details["players"]) + 1)
        ordered = sorted(slots, key=lambda slot: slot not in self._playing_slots)
        return {slot: number for number, slot in enumerate(ordered, 1)}

    def _are_opponents(self, first: dict[str, Any], second: dict[str, Any]) -> bool:
        """A map that seats observers picks the sides itself, and has everyone in one team."""
        results = {first["result"], second["result"]}
        has_observers = len(self._playing_slots) < len(self._details["players"])
        return (
            first["team"] != second["team"]
            or results == {_VICTORY, _DEFEAT}
            or (has_observers and _UNDECIDED in results)
        )

    def _races(self, metadata: dict[str, Any]) -> tuple[str, ...]:
        """The details are in the client's language. Newer files also have English metadata."""
        translations = sc2reader.constants.LOCALIZED_RACES
        assigned = {p.get("PlayerID"): p.get("AssignedRace") for p in metadata.get("Players", ())}
        return tuple(
            translations.get(player["race"]) or _RACES.get(assigned.get(i, ""), "Unknown")
            for i, player in enumerate(self._details["players"], 1)
            if i in self._playing_slots
        )

    def _players(self) -> dict[int, int]:
        """The player that each user controls."""
        numbers, slots = self._numbers(), self._slots()
        return {user: numbers[slot] for user, slot in slots.items() if slot in self._playing_slots}

    def _slots(self) -> dict[int, int]:
        """The slot that each user sits in."""
        if setups := [event for event in self._tracker if event.name == "PlayerSetupEvent"]:
            return {setup.uid: setup.pid for setup in setups if setup.uid is not None}
        slots = self._lobby["lobby_state"]["slots"]
        playing = [s for s in slots if s["control"] in (_HUMAN, _COMPUTER) and not s["observe"]]
        return {s["user_id"]: i for i, s in enumerate(playing, 1) if s["control"] == _HUMAN}

    def _abilities(self) -> dict[int, str]:
        """Ability names by id, from the table nearest to this build."""
        table = self._ability_table()
        return {key: ability.name for key, ability in table.abilities.items()} if table else {}

    def _ability_table(self) -> Any:
        for builds, name in _BETTER_TABLES.items():
            if self._file.build in builds:
                return sc2reader.resources.datapacks["LotV"][name]
        self._file.expansion = self._expansion()
        tables = self._file.registered_datapacks
        return next((table for applies, table in tables if applies(self._file)), None)

    def _expansion(self) -> str:
        mods = {handle.hash for handle in self._details["cache_handles"]}
        for mod, expansion in _EXPANSIONS.items():
            if hashlib.sha256(f"Standard Data: {mod}.SC2Mod".encode()).hexdigest() in mods:
                return expansion
        return "LotV" if self._file.build >= _FIRST_LEGACY_OF_THE_VOID_BUILD else "HotS"

    def _decode_description(self, stream: str) -> Any:
        # Anonymized files keep only the backup of their details and lobby.
        content = self._unpack(stream) or self._unpack(f"{stream}.backup")
        _check_description(len(content))
        return self._reader(stream)(content, self._file)

    def _reader(self, stream: str) -> Any:
        readers = self._file.registered_readers[stream]
        reader = next(reader for applies, reader in readers if applies(self._file))
        if stream == _GAME:
            _adapt_game_reader(reader)
        return reader

    def _unpack(self, stream: str) -> bytes:
        """The archive's own reader has no bound, and a stream's stated size may be false."""
        if not self._has(stream):
            return b""
        archive = self._file.archive
        block = archive.block_table[archive.get_hash_table_entry(stream).block_table_index]
        archive.file.seek(archive.header["offset"] + block.offset)
        packed = archive.file.read(block.archived_size)
        if block.flags & _IN_ONE_PIECE:
            return _unpack_piece(packed, 0)
        sectors = len(range(0, block.size, 512 << archive.header["sector_size_shift"]))
        content = bytearray()
        for start, end in itertools.pairwise(
            sorted(struct.unpack_from(f"<{sectors + 1}I", packed))
        ):
            content += _unpack_piece(packed[start:end], len(content))
        return bytes(content)

    def _has(self, stream: str) -> bool:
        archive = self._file.archive
        entry = archive.get_hash_table_entry(stream)
        return entry is not None and archive.block_table[entry.block_table_index].size > 0
