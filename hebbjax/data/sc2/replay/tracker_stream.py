"""Decodes the tracker stream into sc2reader's events, and turns those into ours."""

from collections.abc import Iterable, Iterator, Mapping

import sc2reader
from sc2reader.events.tracker import TrackerEvent

from hebbjax.data.sc2.replay import events
from hebbjax.errors import InputError

MAX_NUMBER_BITS = 1_024

# The tracker rounds places down to whole cells, and before this build to blocks of four.
_FIRST_BUILD_WITH_CELLS = 27950
_STAT_PREFIXES = ("minerals_", "vespene_", "workers_", "food_", "resources_", "ff_")


def decode(content: bytes, build: int) -> Iterator[TrackerEvent]:
    """As sc2reader's reader does, but one event at a time and with a bound on each number."""
    kinds = sc2reader.readers.TrackerEventsReader().EVENT_DISPATCH
    decoder, loop = _Decoder(content), 0
    while not decoder.done():
        decoder.read_aligned_bytes(3)  # Type tags before the loops since the last event.
        loop += decoder.read_vint()
        decoder.read_aligned_bytes(1)  # The type tag before the event's kind.
        yield kinds[decoder.read_vint()](loop, decoder.read_struct(), build)


class _Decoder(sc2reader.decoders.BitPackedDecoder):
    """sc2reader's own takes time that grows with the square of a number's length."""

    def read_vint(self) -> int:
        """Seven bits a byte, lowest first, of which the very first is the sign."""
        byte = ord(self._read(1))
        number, bits = byte & 0x7F, 7
        while byte & 0x80:
            byte = ord(self._read(1))
            number |= (byte & 0x7F) << bits
            bits += 7
            _check_bits(bits)
        return -(number >> 1) if number & 1 else number >> 1

    def read_bits(self, count: int) -> int:
        _check_bits(count)
        return super().read_bits(count)


def _check_bits(count: int) -> None:
    if count > MAX_NUMBER_BITS:
        raise InputError(f"it holds a number of over the limit of {MAX_NUMBER_BITS:,} bits")


def translate(
    stream: Iterable[TrackerEvent], build: int, players: Mapping[int, int]
) -> Iterator[events.TrackerEvent]:
    """Yields the events in order, with type and upgrade names in lower case.

    `players` gives the number for each slot. Other owners, such as the neutral one, keep theirs.
    """

    def player(slot: int) -> int:
        return players.get(_number(slot), slot)

    def place(x: int, y: int) -> complex:
        to_centre = 0.5 + 0.5j if build >= _FIRST_BUILD_WITH_CELLS else 2 + 2j
        return complex(_number(x), _number(y)) + to_centre

    tags: dict[int, int] = {}  # Fixes name a unit by an index that is reused after its death.
    stats: list[str] = []
    for event in stream:
        loop = event.frame
        match event.name:
            case "UnitBornEvent" | "UnitInitEvent":
                tags[event.unit_id_index] = event.unit_id
                kind, owner = event.unit_type_name.lower(), player(event.upkeep_pid)
                at, finished = place(event.x, event.y), event.name == "UnitBornEvent"
                yield events.Birth(loop, event.unit_id, kind, owner, at, finished)
            case "UnitDiedEvent":
                at = place(event.x, event.y)
                yield events.Death(loop, event.unit_id, at, event.killing_unit_id or 0)
            case "UnitTypeChangeEvent":
                yield events.TypeChange(loop, event.unit_id, event.unit_type_name.lower())
            case "UnitDoneEvent":
                yield events.Completion(loop, event.unit_id)
            case "UnitOwnerChangeEvent":
                yield events.OwnerChange(loop, event.unit_id, player(event.upkeep_pid))
            case "UpgradeCompleteEvent":
                yield events.Upgrade(loop, player(event.pid), event.upgrade_type_name.lower())
            case "UnitPositionsEvent":
                places = {tags[index]: place(*at) for index, at in event.positions if index in tags}
                yield events.Fixes(loop, places)
            case "PlayerStatsEvent":
                stats = stats or [name for name in vars(event) if name.startswith(_STAT_PREFIXES)]
                values = {name: getattr(event, name) for name in stats}
                _number(max(filter(None, values.values()), default=0))
                yield events.PlayerStats(loop, player(event.pid), values)


def _number(value: int) -> int:
    """The stream states its own types, so a damaged field can hold anything."""
    if not abs(value) < 2**63:
        raise OverflowError
    return value
