"""Reading a replay's header, and its events under the players' numbers."""

import contextlib
import functools
import gc
import hashlib
import itertools
import json
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import sc2reader

from hebbjax.data.sc2.replay import limits
from hebbjax.data.sc2.replay.archive import Archive, read_file
from hebbjax.data.sc2.replay.events import LOOPS_PER_SECOND, Action, Event, Replay, ReplayHeader
from hebbjax.data.storage import on_damage
from hebbjax.errors import InputError
lazy from hebbjax.data.sc2.replay import game_stream, tracker_stream

_TRACKER = "replay.tracker.events"
_RACES = {"Prot": "Protoss", "Terr": "Terran", "Zerg": "Zerg"}
_HASH_DIGITS = 16
_HUMAN, _COMPUTER = 2, 3
_UNDECIDED, _VICTORY, _DEFEAT = 0, 1, 2
_LATEST_FIRST_LOOP = 160  # Statistics are sent this often, and the first units are born at 0.
_FIRST_LEGACY_OF_THE_VOID_BUILD = 39576
_EXPANSIONS = {"Void": "LotV", "Swarm": "HotS", "Liberty": "WoL"}  # Each builds on the next.
# In these builds the abilities were already numbered as in sc2reader's next table.
_BETTER_TABLES = {range(51702, 53644): "53644", range(75689, 76114): "76114"}


def read_header(path: str | Path) -> ReplayHeader:
    """Reads a replay's description and none of its events.

    Args:
        path: A `.SC2Replay` file.

    Returns:
        Its `version`, `map_name`, `races`, `matchup`, `winner`, `seconds` and more.

    Raises:
        InputError: If the file is not a whole replay. The message leaves out the path.

    Examples:
        >>> from hebbjax.data.sc2.replay import read_header
        >>> read_header("game.SC2Replay").is_1v1
        True
    """
    with _open(Path(path)) as contents:
        return contents.header()


def read_events(path: str | Path, game_events: bool = True) -> Replay:
    """Reads the tracker events, such as births, deaths and position fixes.

    Args:
        path: A `.SC2Replay` file.
        game_events: Whether to read the players' orders too.

    Returns:
        Its `header`, and its `events` in order of time. Their types are in the module
        `hebbjax.data.sc2.replay.events`.

    Raises:
        InputError: As `read_header`, and if the file has no tracker events.

    Examples:
        >>> from hebbjax.data.sc2.replay import read_events
        >>> read_events("game.SC2Replay", game_events=False).events[0].loop
        0
    """
    with _open(Path(path)) as contents:
        return Replay(contents.header(), contents.events(game_events))


def read_duel(path: str | Path, opening_loops: int) -> Replay:
    """Reads a 1v1's tracker events, and its players' actions in the first `opening_loops`.

    Raises:
        InputError: As `read_events`, and if the game is not a 1v1.
    """
    with _open(Path(path)) as contents:
        header = contents.header()
        if not header.is_1v1:
            count = len(header.races)
            players = {1: "one player", 2: "two players on one team"}.get(count, f"{count} players")
            raise InputError(f"it is not a 1v1: it has {players}")
        return Replay(header, contents.events(game_events=False), contents.actions(opening_loops))


@contextlib.contextmanager
def _open(path: Path) -> Iterator[_Contents]:
    content = read_file(path)
    collecting = gc.isenabled()
    gc.disable()  # Decoding makes many small objects and no garbage, so collecting only slows it.
    try:
        with on_damage("it is damaged, or in a format that sc2reader cannot decode"):
            yield _Contents(content)
    finally:
        if collecting:
            gc.enable()


class _Contents:
    """What the streams of one replay say, decoded on demand."""

    def __init__(self, content: bytes) -> None:
        self._archive = Archive(content)
        self._file = self._archive.file
        self._details = self._archive.description("replay.details")
        self._lobby = self._archive.description("replay.initData")

    def header(self) -> ReplayHeader:
        metadata = json.loads(self._archive.unpack("replay.gamemetadata.json") or "{}")
        players = [self._details["players"][slot - 1] for slot in self._playing_slots]
        game = self._lobby["game_description"]
        winners = [i for i, player in enumerate(players, 1) if player["result"] == _VICTORY]
        names = tuple(player["name"].rpartition("<sp/>")[2] for player in players)
        pair = repr(sorted(map(str.casefold, names)))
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
            has_tracker_events=self._archive.has(_TRACKER),
            opponents=hashlib.sha256(pair.encode()).hexdigest()[:_HASH_DIGITS],
            names=names,
        )

    def events(self, game_events: bool) -> tuple[Event, ...]:
        if not self._archive.has(_TRACKER):
            raise InputError("it has no tracker events, so it needs the game")
        # The archive's directory has no checksum, and a game without orders would look valid.
        if not self._archive.has(game_stream.NAME):
            raise InputError("it is damaged: its game events are missing")
        events: list[Event] = list(
            tracker_stream.translate(self._tracker, self._file.build, self._numbers())
        )
        limits.check_times([event.loop for event in events])
        if events and events[0].loop > _LATEST_FIRST_LOOP:
            raise InputError(
                "it was resumed from another replay, and lacks its first"
                f" {events[0].loop / LOOPS_PER_SECOND:.0f} s"
            )
        if game_events:
            stream = game_stream.decode(self._archive, self._archive.unpack(game_stream.NAME))
            events += game_stream.translate(stream, self._players(), self._abilities())
            events.sort(key=operator.attrgetter("loop"))  # Stable: a birth precedes its orders.
        return tuple(events)

    def actions(self, loops: int) -> tuple[Action, ...]:
        return game_stream.actions(self._archive, self._players(), loops)

    @functools.cached_property
    def _tracker(self) -> list[sc2reader.events.tracker.TrackerEvent]:
        stream = tracker_stream.decode(self._archive.unpack(_TRACKER), self._file.build)
        decoded = list(itertools.islice(stream, limits.MAX_EVENTS + 1))
        limits.check_event_count(len(decoded))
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

    def _are_opponents(self, first: dict[str, object], second: dict[str, object]) -> bool:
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
        self._file.expansion = self._expansion()
        tables = [
            sc2reader.resources.datapacks["LotV"][name]
            for builds, name in _BETTER_TABLES.items()
            if self._file.build in builds
        ] or [table for applies, table in self._file.registered_datapacks if applies(self._file)]
        return {key: ability.name for key, ability in tables[0].abilities.items()} if tables else {}

    def _expansion(self) -> str:
        mods = {handle.hash for handle in self._details["cache_handles"]}
        for mod, expansion in _EXPANSIONS.items():
            if hashlib.sha256(f"Standard Data: {mod}.SC2Mod".encode()).hexdigest() in mods:
                return expansion
        return "LotV" if self._file.build >= _FIRST_LEGACY_OF_THE_VOID_BUILD else "HotS"
