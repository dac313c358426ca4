"""What each kind in a timeline is for, by how its name starts. Other kinds count as nothing.

Prefixes cover a type's other forms, such as "siegetanksieged" and "barracksflying".
"""

import functools
import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from hebbjax.data.sc2.catalogue import TOWN_HALLS
from hebbjax.win.games.timeline import UNFINISHED, UPGRADE

# fmt: off
ARMY_VALUES = {
    "marine": 50, "marauder": 125, "reaper": 100, "ghost": 275, "hellion": 100, "widowmine": 100,
    "cyclone": 250, "siegetank": 275, "thor": 500, "viking": 225, "medivac": 200, "liberator": 300,
    "banshee": 250, "raven": 300, "battlecruiser": 700,
    "zealot": 100, "stalker": 175, "sentry": 150, "adept": 125, "hightemplar": 200,
    "darktemplar": 250, "archon": 400, "immortal": 375, "colossus": 500, "disruptor": 300,
    "observer": 100, "warpprism": 250, "phoenix": 250, "voidray": 400, "oracle": 300,
    "tempest": 425, "carrier": 600, "mothership": 800,
    "zergling": 25, "baneling": 75, "roach": 100, "ravager": 200, "hydralisk": 150, "lurker": 300,
    "infestor": 250, "swarmhost": 175, "ultralisk": 500, "queen": 150, "mutalisk": 200,
    "corruptor": 250, "broodlord": 550, "viper": 300, "overseer": 200,
}
"""Minerals plus gas, roughly. They only weigh one type against another."""

STRUCTURES = {
    "town hall": tuple(sorted(TOWN_HALLS)),
    "gas building": ("refinery", "assimilator", "extractor"),
    "add-on": ("techlab", "reactor", *(
        building + add_on
        for building in ("barracks", "factory", "starport") for add_on in ("techlab", "reactor")
    )),
    "infantry building": ("barracks", "gateway", "warpgate"),
    "vehicle building": ("factory", "roboticsfacility"),
    "air building": ("starport", "stargate"),
    "ground defence": ("bunker", "photoncannon", "shieldbattery", "spinecrawler"),
    "air defence": ("missileturret", "sporecrawler", "sensortower"),
    "upgrade building": ("engineeringbay", "armory", "forge", "evolutionchamber"),
    "supply building": ("supplydepot", "pylon"),
    "nydus": ("nydus",),
    "tech building": (
        "ghostacademy", "fusioncore", "cyberneticscore", "twilightcouncil", "templararchive",
        "darkshrine", "roboticsbay", "fleetbeacon", "spawningpool", "roachwarren", "banelingnest",
        "hydraliskden", "lurkerden", "infestationpit", "spire", "greaterspire", "ultraliskcavern",
    ),
}

KEY_UPGRADES = (
    "stimpack", "charge", "psistormtech", "blinktech", "zerglingmovementspeed",
    "centrificalhooks", "glialreconstitution",
)
# fmt: on

UPGRADES = ("weapon level", "armour level", "other upgrade", *KEY_UPGRADES)
OTHERS = ("worker", "larva", "mule", "creep tumour", "unfinished town hall", "unfinished structure")

_PREFIXES = {
    **STRUCTURES,
    "": ("adeptphaseshift", "disruptorphased", "oraclestasis", "infestorterran", "ravenrepair"),
    **{name: (name,) for name in (*ARMY_VALUES, "larva", "mule")},
    "worker": ("scv", "probe", "drone"),
    "creep tumour": ("creeptumor",),
}
_COSMETIC = re.compile("spray|reward|gameheart|skin|alternate|dance")


@functools.cache
def role_of(kind: str) -> str:
    """A key of `ARMY_VALUES` or `STRUCTURES`, one of `UPGRADES` or `OTHERS`, or "" for none."""
    if kind.startswith(UPGRADE):
        name = kind.removeprefix(UPGRADE)
        if "level" in name:
            return "weapon level" if "weapon" in name else "armour level"
        return name if name in KEY_UPGRADES else "" if _COSMETIC.search(name) else "other upgrade"
    if kind.startswith(UNFINISHED):
        role = role_of(kind.removeprefix(UNFINISHED))
        if role in STRUCTURES:
            return "unfinished town hall" if role == "town hall" else "unfinished structure"
        return role
    return next((role for role, names in _PREFIXES.items() if kind.startswith(names)), "")


def by_role(
    counts: Float[np.ndarray, "*leading kinds"], kinds: Sequence[str], roles: Sequence[str]
) -> Float[np.ndarray, "*leading roles"]:
    """Adds up the counts of the kinds that have each of `roles`."""
    return counts @ (np.array([role_of(kind) for kind in kinds], str)[:, None] == np.array(roles))
