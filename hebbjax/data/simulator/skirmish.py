"""The rules of a toy two-player battle, for the simulator.

Workers shuttle between a base and its minerals. Soldiers muster, march down a lane, fight what
they see, and walk home when the round is over. Positions are complex numbers, in map cells.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Int

MAP_SIZE = 176.0


class UnitType(NamedTuple):
    name: str
    speed: float  # Cells a second.
    health: float
    reach: float  # Cells.
    damage: float  # Health a second.
    share: float  # Of the soldiers trained.


UNIT_TYPES = (
    UnitType("worker", speed=3.9, health=45, reach=0, damage=0, share=0),
    UnitType("infantry", speed=3.2, health=55, reach=5, damage=5, share=0.6),
    UnitType("raider", speed=4.4, health=80, reach=3, damage=6, share=0.2),
    UnitType("tank", speed=2.9, health=160, reach=8, damage=11, share=0.2),
)
_WORKER = 0
_SPEED, _HEALTH, _REACH, _DAMAGE, _SHARE = np.array([unit[1:] for unit in UNIT_TYPES]).T

# The first player's places. The second player's are the same, turned about the centre.
_CENTRE = MAP_SIZE * (0.5 + 0.5j)
_BASES = np.array([28 + 30j, 24 + 72j, 68 + 22j])
_BARRACKS = 42 + 40j
_RALLY = 56 + 56j
_CROSSINGS = np.array([56 + 120j, _CENTRE, 120 + 56j])  # The midpoints of the three lanes.

_WORKER_SHARE = 0.22
# The armies' strengths, as shares of the most there is room for. The late peak and the many small
# rounds give the paper's counts: about 160 units as a rule, and 400 at most.
_ROUND_STRENGTHS = (0.45, 0.3, 0.4, 0.25, 0.35, 1.0, 0.25, 0.3, 0.2, 0.35, 0.3, 0.25)
_FLANKING_SHARE = 0.25
_SIGHT = 13.0
_FORMATION_GAP = 0.9
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_DEPOT_RADIUS, _MINERAL_RADIUS = 2.5, 7.5  # Cells from a base's centre.
_FIELD_ARC = 1.2  # Minerals lie within this many radians of the way out from the map's centre.
_SECONDS_TO_TRAIN_ALL = 70.0
_SECONDS_TO_ATTACK = 55.0
_SECONDS_TO_REGROUP = 15.0
_SECONDS_TO_MINE = 2.0
_SECONDS_BETWEEN_ORDERS = 0.8


class Skirmish:
    """The state of a battle, in one slot for every unit that can be alive at once."""

    def __init__(self, max_units: int, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self.side = np.arange(max_units) % 2
        self.alive = np.zeros(max_units, bool)
        self.ids = np.zeros(max_units, np.int64)
        self.types = np.zeros(max_units, np.int64)
        self.position = np.zeros(max_units, complex)

        rank = np.arange(max_units) // 2
        workers = max(1, round(_WORKER_SHARE * max_units / 2))
        self._is_worker = rank < workers
        # A soldier is trained once the round's strength reaches its slot's.
        self._strength_needed = (rank - workers) / max(1, int(rank[-1]) + 1 - workers)
        # A sunflower spiral packs any number of soldiers evenly.
        place = np.maximum(rank - workers, 0)
        self._formation = _FORMATION_GAP * np.sqrt(place) * np.exp(1j * _GOLDEN_ANGLE * place)
        base = _BASES[rank % len(_BASES)]
        angle = np.angle(base - _CENTRE) + self._random.uniform(-_FIELD_ARC, _FIELD_ARC, max_units)
        self._depot = self._own(base + _DEPOT_RADIUS * np.exp(1j * angle))
        self._minerals = self._own(base + _MINERAL_RADIUS * np.exp(1j * angle))

        self._health = np.zeros(max_units)
        self._goal = np.zeros(max_units, complex)
        self._crossing = np.zeros(max_units, complex)
        self._marching = np.zeros(max_units, bool)
        self._crossed = np.zeros(max_units, bool)
        self._carrying = np.zeros(max_units, bool)
        self._busy_until = np.zeros(max_units)
        self._births = 0
        self._round = 0
        self._attacking = False
        self._time = self._phase_start = self._last_orders = 0.0

        # Start in mid-game, so that even a short recording has a battle.
        self._spawn(np.flatnonzero(self._vacant()))
        self.position = np.where(
            self._is_worker, self._minerals, self._own(_RALLY) + self._formation
        )
        self._busy_until = self._random.uniform(0, 2 * _SECONDS_TO_MINE, max_units)
        self._start_attack()
        self._give_orders()

    def advance(self, seconds: float) -> None:
        """Plays on for a fraction of a second."""
        self._time += seconds
        if (elapsed := self._time - self._last_orders) >= _SECONDS_BETWEEN_ORDERS:
            self._last_orders = self._time
            self._run_rounds()
            self._train(elapsed)
            self._give_orders()
            self._fight(elapsed)
        travel = _SPEED[self.types] * seconds * (self._time >= self._busy_until)
        way = self._goal - self.position
        distance = np.abs(way)
        self.position += way * np.minimum(1, travel / np.maximum(distance, 1e-9))
        arrived = self._is_worker & (distance < travel)  # Workers turn around.
        self._carrying ^= arrived
        self._busy_until[arrived & self._carrying] = self._time + _SECONDS_TO_MINE
        self._goal[arrived] = np.where(self._carrying, self._depot, self._minerals)[arrived]

    def _run_rounds(self) -> None:
        elapsed = self._time - self._phase_start
        if self._attacking and elapsed > _SECONDS_TO_ATTACK:
            self._attacking, self._phase_start = False, self._time
            self._round += 1
            self._marching[:] = False
        elif not self._attacking and elapsed > _SECONDS_TO_REGROUP and self._mustered():
            self._start_attack()

    def _mustered(self) -> bool:
        return not np.any(self._vacant() & ~self._is_worker)

    def _start_attack(self) -> None:
        self._attacking, self._phase_start = True, self._time
        main_lane, *flanks = self._random.permutation(_CROSSINGS)
        flanking = self._random.random(len(self.side)) < _FLANKING_SHARE
        self._crossing = np.where(flanking, self._random.choice(flanks, 2)[self.side], main_lane)
        self._marching = self.alive & ~self._is_worker
        self._crossed[:] = False

    def _vacant(self) -> Bool[np.ndarray, " slots"]:
        strength = _ROUND_STRENGTHS[self._round % len(_ROUND_STRENGTHS)]
        return ~self.alive & (self._strength_needed < strength)

    def _train(self, seconds: float) -> None:
        vacant = np.flatnonzero(self._vacant() & (self._is_worker | (not self._attacking)))
        trained = self._random.poisson(len(self.side) * seconds / _SECONDS_TO_TRAIN_ALL)
        self._spawn(self._random.permutation(vacant)[:trained])

    def _spawn(self, slots: Int[np.ndarray, " born"]) -> None:
        workers = self._is_worker[slots]
        soldier_types = self._random.choice(len(UNIT_TYPES), len(slots), p=_SHARE)
        doors = self._own(_BARRACKS)[slots] + 3 * self._scatter(len(slots))
        self.alive[slots] = True
        self.ids[slots] = self._births + np.arange(len(slots))
        self.types[slots] = np.where(workers, _WORKER, soldier_types)
        self.position[slots] = np.where(workers, self._depot[slots], doors)
        self._health[slots] = _HEALTH[self.types[slots]]
        self._marching[slots] = self._carrying[slots] = False
        self._births += len(slots)

    def _give_orders(self) -> None:
        crossing = self._crossing + self._formation
        self._crossed |= np.abs(self.position - crossing) < 4
        enemy_base = 2 * _CENTRE - self._own(_BASES[self._round % len(_BASES)])
        march = np.where(self._crossed, enemy_base + self._formation, crossing)
        post = np.where(self._marching, march, self._own(_RALLY) + self._formation)
        errand = np.where(self._carrying, self._depot, self._minerals)
        self._goal = np.where(self._is_worker, errand, post)

    def _fight(self, seconds: float) -> None:
        """Soldiers close in on the nearest enemy in sight, and hurt it once it is in reach."""
        soldiers, targets = self._nearest_enemies()
        away = self.position[soldiers] - self.position[targets]
        reach = _REACH[self.types[soldiers]]
        # Those on their way home shoot back but do not stop.
        engaged = (np.abs(away) < _SIGHT) & self._attacking
        spot = self.position[targets] + 0.8 * reach * np.exp(1j * np.angle(away))
        spot += self._scatter(len(soldiers))
        self._goal[soldiers[engaged]] = spot[engaged].view(float).clip(0, MAP_SIZE).view(complex)
        hits = _DAMAGE[self.types[soldiers]] * seconds * (np.abs(away) <= reach)
        self._health -= np.bincount(targets, hits, len(self.side))
        self.alive &= self._health > 0

    def _nearest_enemies(self) -> tuple[Int[np.ndarray, " soldiers"], Int[np.ndarray, " soldiers"]]:
        first, second = (np.flatnonzero(self.alive & (self.side == side)) for side in (0, 1))
        if len(first) == 0 or len(second) == 0:
            return first[:0], first[:0]
        offsets = self.position[first, None] - self.position[second]
        squared = offsets.real**2 + offsets.imag**2
        units = np.concatenate([first, second])
        nearest = np.concatenate([second[squared.argmin(axis=1)], first[squared.argmin(axis=0)]])
        armed = ~self._is_worker[units]
        return units[armed], nearest[armed]

    def _own(self, place: complex | Complex[np.ndarray, " slots"]) -> Complex[np.ndarray, " slots"]:
        """Each slot's own side's version of the first player's `place`."""
        return np.where(self.side == 0, place, 2 * _CENTRE - place)

    def _scatter(self, count: int) -> Complex[np.ndarray, " count"]:
        return self._random.uniform(-1, 1, 2 * count).view(complex)
