"""What the layer is given for each point: several groups of numbers, each on its own scale."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from hebbjax.data import Recording
from hebbjax.errors import InputError
from hebbjax.models.counting.surroundings import survey

_OPTIONAL_GROUPS = ("owners", "types", "features")
GROUPS = ("position", "surroundings", "density", *_OPTIONAL_GROUPS)
MOST_TYPES = 16

type Features = Float[np.ndarray, "rows features"] | None


def emphasis_of(
    settings: Mapping[str, Any] | ConfigDict, given: Collection[str]
) -> dict[str, float]:
    """The groups that are asked for and that the data has. `given` names its labels."""
    emphasis = {name: float(settings.get(name, 0)) for name in GROUPS}
    if not emphasis["position"] > 0 or not all(0 <= x < math.inf for x in emphasis.values()):
        raise InputError(f"position must be positive, and the rest 0 or more, not {emphasis}")
    return {n: x for n, x in emphasis.items() if x and (n in given or n not in _OPTIONAL_GROUPS)}


def lacking_labels(groups: Collection[str], sets: Recording) -> list[str]:
    """The labels that these groups need and that `sets` does not have."""
    return [name for name in ("owners", "types") if name in groups and getattr(sets, name) is None]


class Scales(NamedTuple):
    """An input is (raw - offset) * gain. The position comes first.

    Attributes:
        reach: The usual distance of a point from the centre of its set.
    """

    offset: Float[np.ndarray, " inputs"]
    gain: Float[np.ndarray, " inputs"]
    reach: Float[np.ndarray, ""]


class Describer(NamedTuple):
    """Turns points into inputs.

    Attributes:
        emphasis: For each of `GROUPS` that is in use, the spread that it is given.
        type_names: The types that are told apart.
    """

    emphasis: Mapping[str, float]
    type_names: Sequence[str]
    scales: Scales

    @classmethod
    def fit(
        cls,
        sets: Recording,
        emphasis: Mapping[str, float],
        type_names: Sequence[str],
        features: Features = None,
    ) -> tuple[Describer, Float[np.ndarray, "rows inputs"]]:
        """Also gives the inputs of `sets`."""
        spreads = [np.sqrt((x - x[:1]).var(axis=0).sum()) for x in sets.frames() if len(x)]
        reach = np.asarray(np.median([spread for spread in spreads if spread] or [1.0]))
        groups = _groups(sets, features, emphasis, type_names, float(reach))
        gains = []
        for name, values in groups.items():
            # From the first row, so that a constant has no variance even by rounding.
            # Only further features may each have a unit of their own.
            variances = np.subtract(values, values[:1], dtype=float).var(axis=0)
            total = variances * len(variances) if name == "features" else variances.sum()
            varies = total > (1e-6 if name in ("surroundings", "density", "owners") else 0)
            gain = emphasis[name] / np.sqrt(np.where(varies, total, np.inf))
            gains.append(np.broadcast_to(gain, variances.shape))
        offset = np.concatenate([values.mean(axis=0, dtype=float) for values in groups.values()])
        describer = cls(emphasis, type_names, Scales(offset, np.concatenate(gains), reach))
        return describer, describer._scaled(groups)

    def __call__(
        self, sets: Recording, features: Features = None
    ) -> Float[np.ndarray, "rows inputs"]:
        if lacking := lacking_labels(self.emphasis, sets):
            raise InputError(f"the encoder learned from {lacking[0]}, and {sets.name} has none")
        reach = float(self.scales.reach)
        return self._scaled(_groups(sets, features, self.emphasis, self.type_names, reach))

    def places(
        self, weights: Float[np.ndarray, "neurons inputs"], dim: int
    ) -> Float[np.ndarray, "neurons dim"]:
        """The position that each neuron's weights stand for."""
        offset, gain = self.scales.offset[:dim], self.scales.gain[:dim]
        return offset + np.asarray(weights)[:, :dim] / np.where(gain > 0, gain, np.inf)

    def _scaled(self, groups: Mapping[str, np.ndarray]) -> Float[np.ndarray, "rows inputs"]:
        raw = np.hstack(list(groups.values()))
        raw -= self.scales.offset
        return np.multiply(
            raw, self.scales.gain, out=np.empty(raw.shape, np.float32), casting="same_kind"
        )


def _groups(
    sets: Recording,
    features: Features,
    emphasis: Mapping[str, float],
    type_names: Sequence[str],
    reach: float,
) -> dict[str, Float[np.ndarray, "rows _size"]]:
    groups = {"position": sets.points}
    if emphasis.keys() & {"surroundings", "density", "owners"}:
        groups["surroundings"], counts = survey(sets, reach)
        groups["density"], groups["owners"] = counts[:, 0], counts[:, 1]
    if "types" in emphasis:
        groups["types"] = (np.array(sets.type_names, str)[:, None] == np.array(type_names, str))[
            sets.types
        ]
    if features is not None:
        groups["features"] = features
    return {name: values for name, values in groups.items() if name in emphasis and values.shape[1]}
