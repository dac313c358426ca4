"""Turns sc2reader's game events into orders, by replaying selections and control groups.

A command in the file names no actors: it goes to whatever its player has selected.
"""

import collections
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hebbjax.data.sc2.replay import events

_SELECTION = 10  # The file numbers the current selection after control groups 0 to 9.
_COMMANDS = frozenset(
    {"BasicCommandEvent", "DataCommandEvent", "TargetPointCommandEvent", "TargetUnitCommandEvent"}
)
_RETARGETS = frozenset({"UpdateTargetPointCommandEvent", "UpdateTargetUnitCommandEvent"})


def translate(
    stream: Iterable[Any], players: Mapping[int, int], abilities: Mapping[int, str]
) -> Iterator[events.GameEvent]:
    """Yields what the players did, in order.

    Args:
        stream: sc2reader's game events.
        players: The player that each user controls. Other users are observers.
        abilities: Ability names by id. An ability that is not listed gets the name "".
    """
    consoles = {user: _Console(player, abilities) for user, player in players.items()}
    for event in stream:
        if (console := consoles.get(event.pid)) is not None:
            yield from console.handle(event)


class _Console:
    """One player's selection, control groups and latest command."""

    def __init__(self, player: int, abilities: Mapping[int, str]) -> None:
        self._player = player
        self._abilities = abilities
        # Masks count along a group in the order of its tags.
        self._groups: dict[int, tuple[int, ...]] = collections.defaultdict(tuple)
        self._ability = ""
        self._queued = False
        self._at: complex | None = None
        self._target = 0

    def handle(self, event: Any) -> Iterator[events.GameEvent]:
        name, groups = event.name, self._groups
        if name == "GetControlGroupEvent":
            groups[_SELECTION] = _unmasked(groups[event.control_group], event)
        elif name == "SelectionEvent":
            kept = _unmasked(groups[event.control_group], event)
            groups[event.control_group] = _joined(kept, event.new_unit_ids)
        elif name in _COMMANDS:
            self._ability = (
                self._abilities.get(event.ability_id, "")
                if event.has_ability
                else events.RIGHT_CLICK
            )
            self._queued = event.flag["queued"]
            yield from self._aim(event)
            yield self._order(event.frame)
        elif name in _RETARGETS:
            yield from self._aim(event)
        elif name == "CommandManagerStateEvent":  # The latest command again, as last aimed.
            yield self._order(event.frame)
        elif name == "SetControlGroupEvent":
            groups[event.control_group] = groups[_SELECTION]
        elif name == "AddToControlGroupEvent":
            kept = _unmasked(groups[event.control_group], event)
            groups[event.control_group] = _joined(kept, groups[_SELECTION])
        elif name == "DeleteControlGroupEvent":
            groups[event.control_group] = ()

    def _aim(self, event: Any) -> Iterator[events.Sighting]:
        self._at = complex(event.x, event.y) if hasattr(event, "x") else None
        self._target = getattr(event, "target_unit_id", 0) or 0
        if self._target and self._at is not None:
            yield events.Sighting(event.frame, self._target, self._at)

    def _order(self, loop: int) -> events.Order:
        units = self._groups[_SELECTION]
        return events.Order(
            loop, self._player, units, self._ability, self._at, self._target, self._queued
        )


def _joined(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted({*first, *second}))


def _unmasked(group: tuple[int, ...], event: Any) -> tuple[int, ...]:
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
