"""Recognising the mobile units of StarCraft II by their names in a table."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from hebbjax.data.sc2 import catalogue
from hebbjax.data.tables.columns import plain_name

MAX_MAP_SIZE = 256
"""The longest side of a map, in cells."""

# What tables call units that the catalogue lists under another name, or not at all.
_OTHER_NAMES = frozenset({"hellbat", "interceptor", "lurker", "swarmhost", "viking"})

# Words that other fields use for things that move. Alone, they are no sign of the game.
_EVERYDAY_WORDS = frozenset(
    {"carrier", "cyclone", "drone", "ghost", "mule", "observer", "probe", "queen"}
    | {"interceptor", "raven", "roach", "viper"}
)


def is_mobile_unit(name: str) -> bool:
    """Whether `name` is a mobile unit in any spelling: `SiegeTank`, `siege_tank`, `SIEGE TANK`."""
    name = _api_name(name)
    return name in _OTHER_NAMES or catalogue.kind_of(name) is not None


def looks_like_game(type_names: Sequence[str], points: Float[np.ndarray, "rows dim"]) -> bool:
    """Whether most of the type names are the game's units and every point fits on a map."""
    units = [_api_name(name) for name in type_names if is_mobile_unit(name)]
    return (
        2 * len(units) > len(type_names)
        and not _EVERYDAY_WORDS.issuperset(units)
        and bool(np.all((points >= 0) & (points <= MAX_MAP_SIZE)))
    )


def _api_name(name: str) -> str:
    return plain_name(name).removesuffix("burrowed")
