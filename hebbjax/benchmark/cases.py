"""Which workloads run at which shapes."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from hebbjax.benchmark.stage_workloads import FORECASTS, STEPS
from hebbjax.benchmark.workloads import KERNELS, Shape
from hebbjax.errors import InputError

WORKLOADS = (*KERNELS, *STEPS, *FORECASTS, "predict_win", "commands")

_SMALL_TO_LARGE = (Shape(), Shape(16, 64, 256, 1), Shape(64, 400, 256, 7), Shape(32, 128, 1024, 3))


def cases(names: Sequence[str], axes: Mapping[str, Sequence[int]]) -> Iterator[tuple[str, Shape]]:
    """Each workload but "commands", at every combination of the values for fields of `Shape`.

    Without any values, the kernels get a few shapes from small to large, and the rest the paper's.
    """
    if unknown := sorted(set(names) - set(WORKLOADS)):
        raise InputError(f"unknown workload {unknown[0]!r}; choose from {', '.join(WORKLOADS)}")
    axes = {axis: values for axis, values in axes.items() if values}
    grid = [Shape(**dict(zip(axes, at, strict=True))) for at in itertools.product(*axes.values())]
    for shape in grid:
        if min(shape) < 1 or shape.k > shape.widths[0]:
            raise InputError(f"sizes must be positive, and k at most width / 8; got {shape}")
    for name in names:
        is_small_kernel = name in KERNELS and name != "epoch"
        if name != "commands":
            yield from (
                (name, s) for s in (_SMALL_TO_LARGE if is_small_kernel and not axes else grid)
            )
