"""Lengths and nearest neighbours on the host."""

import numpy as np
from jaxtyping import Float, Int
lazy from scipy.spatial import cKDTree

FAR = 1e3
"""The distance given for a neighbour that does not exist, and the most given for any."""

# Below this many results, starting threads costs more than it saves.
_THREADED_RESULTS = 4_000


def search_tree(points: Float[np.ndarray, "points dim"]) -> cKDTree:
    """A tree that is quick to build, since each is searched only a few times."""
    return cKDTree(points, balanced_tree=False, compact_nodes=False)


def nearest(
    points: Float[np.ndarray, "points dim"], queries: Float[np.ndarray, "*queries dim"], count: int
) -> tuple[Float[np.ndarray, "*queries count"], Int[np.ndarray, "*queries count"]]:
    """Distances and indices, nearest first. With too few points, the nearest is repeated."""
    workers = 2 if queries[..., 0].size * count >= _THREADED_RESULTS else 1
    distances, indices = search_tree(points).query(queries, count, workers=workers)
    return np.minimum(distances, FAR), np.where(indices < len(points), indices, indices[..., :1])


def length(vectors: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n"]:
    # NumPy is slow along a short last axis.
    return np.asarray(np.sqrt(sum(axis * axis for axis in np.moveaxis(vectors, -1, 0))))


def log_length(vectors: Float[np.ndarray, "*n dim"]) -> Float[np.ndarray, "*n"]:
    """A length in strides, on a scale that suits a network's input."""
    return np.log(0.04 + length(vectors)) / 2
