"""Decodes the game stream, and turns it into orders by replaying selections and control groups.

A command in the file names no actors: it goes to whatever its player has selected.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping

from sc2reader.decoders import BitPackedDecoder
from sc2reader.events.game import GameEvent

from hebbjax.data.sc2.replay import events, limits
from hebbjax.data.sc2.replay.archive import Archive
from hebbjax.errors import InputError

NAME = "replay.game.events"

# Bot games have these game events, of one number each, which sc2reader does not know.
_CLOCK_EVENTS = (116, 117, 118, 119)
_CAMERA_EVENT = 49
_ACTION_EVENTS = (27, 103, 28, 29, _CAMERA_EVENT)  # In the order of `ACTIONS`.
_SELECTION = 10  # The file numbers the current selection after control groups 0 to 9.
_COMMANDS = frozenset(
    {"BasicCommandEvent", "DataCommandEvent", "TargetPointCommandEvent", "TargetUnitCommandEvent"}
)
_RETARGETS = frozenset({"UpdateTargetPointCommandEvent", "UpdateTargetUnitCommandEvent"})


def decode(
    archive: Archive, content: bytes, makers: Mapping[int, Callable] | None = None
) -> list[GameEvent]:
    """sc2reader's events. With `makers`, only those types are built, each by its maker."""
    reader, counter = archive.reader(NAME), itertools.count(1)

    def counted(read: Callable[[BitPackedDecoder], object], bits: BitPackedDecoder) -> object:
        limits.check_event_count(next(counter))
        return read(bits)

    # Each replay's reader has its own table of each type's class and decoder.
    table = reader.EVENT_DISPATCH
    for number in _CLOCK_EVENTS:
        table.setdefault(number, (None, lambda bits: bits.read_uint32()))
    if makers is None:  # Camera moves are the commonest event, and no order needs them.
        makers = {number: make for number, (make, _) in table.items() if number != _CAMERA_EVENT}
    for number, (_, read) in table.items():
        table[number] = (makers.get(number), read and functools.partial(counted, read))
    return reader(content, archive.file)


def actions(archive: Archive, players: Mapping[int, int], loops: int) -> tuple[events.Action, ...]:
    """Stops at `loops`, as the whole stream is slow, or at what a newer build has changed."""
    found = []

    def note(kind: int, loop: int, user: int, _: object) -> None:
        if loop > loops:
            raise EOFError
        if user in players:
            found.append(events.Action(loop, players[user], kind))

    makers = {number: functools.partial(note, kind) for kind, number in enumerate(_ACTION_EVENTS)}
    content = archive.unpack(NAME)
    try:
        decode(archive, content, makers)
    except InputError:
        raise
    except Exception:
        pass
    return tuple(found)


def translate(
    stream: Iterable[GameEvent], players: Mapping[int, int], abilities: Mapping[int, str]
) -> Iterator[events.GameEvent]:
    """Yields what the players did, in order.

    Args:
        stream: sc2reader's game events.
        players: The player that each user controls. Other users are observers.
        abilities: Ability names by id. An ability that is not listed gets the name "".
    """
    controls = {user: _Controls(player, abilities) for user, player in players.items()}
    for event in stream:
        if (own := controls.get(event.pid)) is not None:
            yield from own.handle(event)


class _Controls:
    """One player's selection, control groups and latest command."""

    def __init__(self, player: int, abilities: Mapping[int, str]) -> None:
        self._abilities = abilities
        # Sorted by tag, since that is the order which a removal mask refers to.
        self._groups: dict[int, tuple[int, ...]] = collections.defaultdict(tuple)
        self._command = events.Order(0, player, (), "")

    def handle(self, event: GameEvent) -> Iterator[events.GameEvent]:
        name, groups = event.name, self._groups
        if name == "GetControlGroupEvent":
            groups[_SELECTION] = _unmasked(groups[event.control_group], event)
        elif name in ("SelectionEvent", "AddToControlGroupEvent"):
            added = event.new_unit_ids if name == "SelectionEvent" else groups[_SELECTION]
            kept = _unmasked(groups[event.control_group], event)
            groups[event.control_group] = tuple(sorted({*kept, *added}))
        elif name in _COMMANDS:
            named = event.has_ability
            ability = self._abilities.get(event.ability_id, "") if named else events.RIGHT_CLICK
            self._command = self._command._replace(ability=ability, queued=event.flag["queued"])
            yield from self._aim(event)
            yield self._command._replace(loop=event.frame, units=groups[_SELECTION])
        elif name in _RETARGETS:
            yield from self._aim(event)
        elif name == "CommandManagerStateEvent":  # The latest command again, as last aimed.
            yield self._command._replace(loop=event.frame, units=groups[_SELECTION])
        elif name == "SetControlGroupEvent":
            groups[event.control_group] = groups[_SELECTION]
        elif name == "DeleteControlGroupEvent":
            groups[event.control_group] = ()

    def _aim(self, event: GameEvent) -> Iterator[events.Sighting]:
        at = complex(event.x, event.y) if hasattr(event, "x") else None
        target = getattr(event, "target_unit_id", 0) or 0
        self._command = self._command._replace(at=at, target=target)
        if target and at is not None:
            yield events.Sighting(event.frame, target, at)


def _unmasked(group: tuple[int, ...], event: GameEvent) -> tuple[int, ...]:
    """The units that the event's removal mask leaves. A mask may overrun the group."""
    mask = event.mask_data
    match event.mask_type:
        case "Mask":
            return tuple(unit for i, unit in enumerate(group) if i >= len(mask) or not mask[i])
        case "OneIndices":
            return tuple(unit for i, unit in enumerate(group) if i not in mask)
        case "ZeroIndices":
            return tuple(group[i] for i in mask if i < len(group))
    return group
