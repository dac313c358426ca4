"""Each individual's own error, as the field of trajectory forecasting counts it."""

import collections
from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Float

from hebbjax.data import Recording
from hebbjax.data.tracking.tracks import Tracks

type Paths = Float[np.ndarray, "steps points dim"]


class Truth:
    """Where the individuals of a recording with ids go."""

    def __init__(self, recording: Recording, observe: int, horizon: int) -> None:
        self._recording, self._tracks = recording, Tracks.of(recording)
        self._observe, self._ahead = observe, np.arange(1, horizon + 1)[:, None]

    def after(self, frame: int) -> tuple[Paths, Bool[np.ndarray, " points"]]:
        """The frame's points at each later step, or NaN once gone, and which of them are runs.

        A run is an individual that is there in every observed and every forecast frame.
        """
        tracks = self._tracks
        places = tracks.places[self._recording.rows(frame)]
        is_there = places + self._ahead <= tracks.last[places]
        paths = tracks.points.take(places + self._ahead, axis=0, mode="clip")
        is_run = is_there[-1] & (places - tracks.first[places] >= self._observe - 1)
        return np.where(is_there[..., None], paths, np.nan), is_run


class RunErrors:
    """Gathers ADE and FDE, each run's mean and last distance, and their best of several."""

    def __init__(self) -> None:
        self._errors: dict[tuple[str, str], list[np.ndarray]] = collections.defaultdict(list)
        self._types: list[np.ndarray] = []

    def add(
        self,
        distances: Mapping[str, Float[np.ndarray, "steps runs"]],
        sampled: Float[np.ndarray, "samples steps runs"] | None,
        types: np.ndarray,
    ) -> None:
        """`sampled` holds the distances of the model's other futures. `types` may be blank."""
        self._types.append(types)
        for method, distance in distances.items():
            self._errors[method, "ade"].append(distance.mean(axis=0))
            self._errors[method, "fde"].append(distance[-1])
        if sampled is not None:
            self._errors["model", "min_ade"].append(sampled.mean(axis=1).min(axis=0))
            self._errors["model", "min_fde"].append(sampled[:, -1].min(axis=0))

    def summary(self) -> dict[str, object] | None:
        """The number of runs and each method's means, in all and by type. None without runs."""
        if not sum(map(len, self._types)):
            return None
        types = np.concatenate(self._types)
        errors = {key: np.concatenate(parts) for key, parts in self._errors.items()}

        def means(runs: Bool[np.ndarray, " runs"]) -> dict[str, object]:
            methods: dict[str, dict[str, float]] = collections.defaultdict(dict)
            for (method, metric), values in errors.items():
                methods[method][metric] = float(values[runs].mean())
            return {"runs": int(runs.sum()), **methods}

        by_type = {name: means(types == name) for name in np.unique(types).tolist() if name}
        return means(np.ones(len(types), bool)) | {"by_type": by_type}
