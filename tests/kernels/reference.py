"""The paper's equations in float64 NumPy, one set at a time, with no regard for speed."""

import numpy as np


def squared_distances(inputs, matrix):
    return ((inputs[:, None] - matrix[None]) ** 2).sum(axis=2)


def winners(distances, k):
    return np.argsort(distances, axis=-1, kind="stable")[..., :k]


def layer(matrix, inputs, k, by="distance"):
    drives = np.maximum(inputs @ matrix.T, 0)
    largest = drives.max(axis=1, keepdims=True)
    scaled = drives / np.where(largest > 0, largest, 1)
    kept = np.zeros(drives.shape, bool)
    ranked = squared_distances(inputs, matrix) if by == "distance" else -drives
    np.put_along_axis(kept, winners(ranked, k), True, axis=1)
    return scaled * kept


def encode(weights, points, k, by="distance"):
    x = np.asarray(points, np.float64)
    for matrix in weights:
        x = layer(np.asarray(matrix, np.float64), x, k, by)
    return x.max(axis=0, initial=0)


def hebbian_step(weights, sets, k, learning_rate, use_activity=True, by="distance"):
    weights = [np.asarray(matrix, np.float64) for matrix in weights]
    changes = [np.zeros_like(matrix) for matrix in weights]
    activity = [np.zeros((len(sets), len(matrix))) for matrix in weights]
    occupied = [index for index, points in enumerate(sets) if len(points)]
    for index in occupied:
        x = np.asarray(sets[index], np.float64)
        for depth, matrix in enumerate(weights):
            y = layer(matrix, x, k, by)
            p = activity[depth][index] = (y > 0).sum(axis=0) / len(x)
            gain = np.sign(k / len(matrix) - p) if use_activity else np.ones(len(matrix))
            nearest = x[squared_distances(x, matrix).argmin(axis=0)]
            changes[depth] += gain[:, None] * (nearest - matrix) / len(x) / len(occupied)
            x = y
    return [w + learning_rate * dw for w, dw in zip(weights, changes, strict=True)], activity


def chamfer_per_point(a, b):
    if not len(b):
        return np.zeros(len(a))
    size = np.abs(np.asarray(a, np.float64)[:, None] - np.asarray(b, np.float64)[None])
    return np.where(size < 1, 0.5 * size**2, size - 0.5).sum(axis=2).min(axis=1)


def chamfer(a, b):
    if not (len(a) and len(b)):
        return 0.0
    return chamfer_per_point(a, b).mean() + chamfer_per_point(b, a).mean()
