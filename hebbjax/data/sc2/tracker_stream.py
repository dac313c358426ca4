"""Turns sc2reader's tracker events into ours."""

from collections.abc import Iterable, Iterator
from typing import Any

from hebbjax.data.sc2 import events

# The tracker rounds places down to whole cells, and before this build to blocks of four.
_FIRST_BUILD_WITH_CELLS = 27950
_STAT_PREFIXES = ("minerals_", "vespene_", "workers_", "food_", "resources_", "ff_")


def translate(stream: Iterable[Any], build: int) -> Iterator[events.TrackerEvent]:
    """Yields the events in order, with type and upgrade names in lower case."""
    to_centre = 0.5 + 0.5j if build >= _FIRST_BUILD_WITH_CELLS else 2 + 2j
    tags: dict[int, int] = {}  # Fixes name a unit by an index that is reused after its death.
    stats: list[str] = []
    for event in stream:
        loop = event.frame
        match event.name:
            case "UnitBornEvent" | "UnitInitEvent":
                tags[event.unit_id_index] = event.unit_id
                yield events.Birth(
                    loop,
                    event.unit_id,
                    event.unit_type_name.lower(),
                    _number(event.upkeep_pid),
                    _place(event.x, event.y) + to_centre,
                    finished=event.name == "UnitBornEvent",
                )
            case "UnitDiedEvent":
                at = _place(event.x, event.y) + to_centre
                yield events.Death(loop, event.unit_id, at, event.killing_unit_id or 0)
            case "UnitTypeChangeEvent":
                yield events.TypeChange(loop, event.unit_id, event.unit_type_name.lower())
            case "UnitDoneEvent":
                yield events.Completion(loop, event.unit_id)
            case "UnitOwnerChangeEvent":
                yield events.OwnerChange(loop, event.unit_id, _number(event.upkeep_pid))
            case "UpgradeCompleteEvent":
                yield events.Upgrade(loop, _number(event.pid), event.upgrade_type_name.lower())
            case "UnitPositionsEvent":
                places = {
                    tags[index]: _place(*place) + to_centre
                    for index, place in event.positions
                    if index in tags
                }
                yield events.Fixes(loop, places)
            case "PlayerStatsEvent":
                stats = stats or [name for name in vars(event) if name.startswith(_STAT_PREFIXES)]
                values = {name: getattr(event, name) for name in stats}
                _number(max(filter(None, values.values()), default=0))
                yield events.PlayerStats(loop, _number(event.pid), values)


def _number(value: Any) -> Any:
    """The stream states its own types, so a damaged field can hold anything."""
    if not abs(value) < 2**63:
        raise OverflowError
    return value


def _place(x: Any, y: Any) -> complex:
    return complex(_number(x), _number(y))
