"""What the win predictors read from a timeline. docs/win.md defines each feature.

Every row is computed from its own sample and earlier ones.
"""

import numpy as np
from jaxtyping import Float

from hebbjax.data.sc2.replay.events import ACTIONS
from hebbjax.win.games import roles
from hebbjax.win.games.timeline import Timeline

type BySide = Float[np.ndarray, "samples 2 _features"]

RACES = ("Protoss", "Terran", "Zerg")

# Each is added before taking the logarithm, so that small amounts make no large ratios.
_OFFSETS = {
    "workers_active_count": 5,
    "food_used": 10,
    "food_made": 10,
    "vespene_collection_rate": 150,
    **dict.fromkeys(("collection_rate", "current", "vespene_used_current_army"), 300),
    **{f"used_in_progress_{on}": 300 for on in ("army", "economy", "technology")},
    **{f"used_current_{on}": 500 for on in ("army", "economy", "technology")},
    **{f"{what}_{on}": 500 for what in ("lost", "killed") for on in ("economy", "technology")},
    **dict.fromkeys(("lost_army", "killed_army"), 1000),
}
# What each of `_standing`'s amounts is about. Finer topics would splinter a swing's reasons.
_TOPICS = (
    *("economy", "supply", "supply", "economy", "economy", "economy", "army"),
    *("army", "economy", "technology") * 2,
    *("kills and losses",) * 6,
    *("army", "total value", "army"),
)
_GROUP_TOPICS = {"habits": "economy", "upgrades": "technology"}
_TREND_SAMPLES = (4, 16)
_LATE_MINUTES = 14
_FULL_SUPPLY = 200
_OWN_START, _TO_ENEMY = 0.2 + 0.5j, 0.6

PRIOR_SCALES = {"trends": 0.5, "structures": 0.2, "upgrades": 0.4, "army": 0.15, "code": 0.1}
"""How large the weights of these groups are expected to be, beside 1 for the others."""


def five_numbers(timeline: Timeline) -> BySide:
    """The write-up's inputs: workers, army supply, army value, structure count and tech score."""
    stat = timeline.stat
    structures = roles.by_role(timeline.owned(), timeline.kinds, list(roles.STRUCTURES))
    units = stat("workers_active_count"), _army_supply(timeline)
    rest = stat("used_current_army"), structures.sum(axis=2), stat("used_current_technology")
    return np.dstack([*units, *rest])


def feature_groups(timeline: Timeline) -> dict[str, BySide]:
    """The default model's inputs. It sees only the differences between the sides."""
    standing, owned = _standing(timeline), timeline.owned()
    phase = np.minimum(timeline.seconds / 60, _LATE_MINUTES)[:, None, None] * 2 / _LATE_MINUTES - 1
    race = np.array([[race == known for known in RACES] for race in timeline.races])[None]
    army = roles.by_role(owned, timeline.kinds, list(roles.ARMY_VALUES))
    army *= list(roles.ARMY_VALUES.values())
    structures = roles.by_role(owned, timeline.kinds, [*roles.STRUCTURES, *roles.OTHERS[1:]])
    # Computers and bots move no camera, and their actions cannot be compared with a person's.
    people = timeline.actions[..., ACTIONS.index("camera move")].min(axis=1) > 0
    # An average over a few seconds is mostly noise, so these fade in over the first minute.
    fade_in = np.minimum(timeline.seconds / 60, 1)[:, None, None]
    return {
        "standing": np.dstack([standing, standing * phase]),
        "trends": np.dstack([standing - _smooth(standing, span) for span in _TREND_SAMPLES]),
        "races": np.dstack([race * phase**power for power in range(3)]),
        "habits": _habits(timeline) * fade_in,
        "actions": np.log(timeline.actions + 10) * people[:, None, None] * fade_in,
        "structures": np.log(structures + 2),
        "upgrades": roles.by_role(owned, timeline.kinds, roles.UPGRADES),
        "army": army / (army.sum(axis=(1, 2), keepdims=True) / 2 + 1000),
    }


def topics(group: str, size: int) -> list[str]:
    """What each input of a group is about. An amount's trends count with the amount."""
    if group in ("standing", "trends"):
        return [*_TOPICS] * (size // len(_TOPICS))
    return [_GROUP_TOPICS.get(group, group)] * size


def side_sets(timeline: Timeline) -> list[Float[np.ndarray, "_points 2"]]:
    """Where each side's units and structures were last seen, for each sample and then each side.

    Any map is turned and scaled so that the side starts at (0.2, 0.5) and its enemy at (0.8, 0.5).
    """
    segments = timeline.segments
    role = np.array([roles.role_of(kind) for kind in timeline.kinds], str)[segments["kind"]]
    shown = np.isin(role, [*roles.ARMY_VALUES, *roles.STRUCTURES, "worker"])
    sides = [segments[shown & (segments["side"] == side)] for side in range(2)]
    starts = [side["at"][side["start"] == 0] for side in sides]
    homes = [np.sort(start).mean() if len(start) else 0 for start in starts]
    sets = []
    for loop in timeline.loops:
        for side, home, enemy in zip(sides, homes, homes[::-1], strict=True):
            places = np.unique(side["at"][(side["start"] <= loop) & (loop < side["end"])])
            turned = _OWN_START + _TO_ENEMY * (places - home) / (enemy - home or 1)
            sets.append(np.stack([turned.real, turned.imag], axis=1))
    return sets


def _army_supply(timeline: Timeline) -> Float[np.ndarray, "samples 2"]:
    return np.maximum(timeline.stat("food_used") - timeline.stat("workers_active_count"), 0)


def _standing(timeline: Timeline) -> BySide:
    stat = timeline.stat
    army = stat("used_current_army")
    amounts = [
        *(stat(name) + offset for name, offset in _OFFSETS.items()),
        _army_supply(timeline) + 10,
        army + stat("used_current_economy") + stat("used_current_technology") + 500,
        army + stat("used_in_progress_army") + stat("current") + 500,
    ]
    return np.log(np.stack(amounts, axis=2))


def _habits(timeline: Timeline) -> BySide:
    """Averages over the game so far, which say how well a player runs an economy."""
    stat = timeline.stat
    workers, income = stat("workers_active_count") + 5, stat("collection_rate")
    blocked = (stat("food_used") > stat("food_made") - 1) & (stat("food_made") < _FULL_SUPPLY)
    banks = [np.log(stat(f"{resource}_current") + 100) for resource in ("minerals", "vespene")]
    samples = np.arange(1, len(income) + 1)[:, None]
    means = [x.cumsum(axis=0) / samples for x in (*banks, income / workers, np.log(workers))]
    totals = [blocked.cumsum(axis=0) / (samples + 20), np.log(income.cumsum(axis=0) + 3000)]
    return np.stack([*means, *totals, _smooth(income / workers, 8)], axis=2)


def _smooth(values: Float[np.ndarray, "*shape"], span: int) -> Float[np.ndarray, "*shape"]:
    """The exponential moving average."""
    smoothed = values.copy()
    for sample in range(1, len(values)):
        smoothed[sample] = smoothed[sample - 1] + (values[sample] - smoothed[sample - 1]) / span
    return smoothed
