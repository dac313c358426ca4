"""Means and intervals over windows that overlap in time."""

from typing import Any

import numpy as np
from jaxtyping import Float

_RESAMPLES = 2_000
_LEAST_BLOCKS = 5


def summarise(errors: Float[np.ndarray, "windows steps"], name: str) -> dict[str, Any]:
    """The mean at each step and over all steps. NaN marks a frame that cannot be scored."""
    by_step = np.ma.masked_invalid(errors).mean(axis=0)
    return {name: np.ma.ravel(by_step.mean()).tolist()[0], f"{name}_by_step": by_step.tolist()}


def compare(
    ours: Float[np.ndarray, "windows steps"],
    theirs: Float[np.ndarray, "windows steps"],
    block: int = 0,
) -> dict[str, Any]:
    """The ratio of the mean errors, with a paired 95% bootstrap interval.

    Neighbouring windows share frames, so they are resampled in runs of `block`. The interval is
    None without that, and with so few runs that it would be far too narrow.
    """
    scored = np.isfinite(ours) & np.isfinite(theirs)
    totals = np.where(scored, [ours, theirs], 0).sum(axis=2)
    windows, interval = len(ours), None
    if not totals[1].any():
        return {"ratio": None, "interval": None, "wins": False, "loses": bool(totals[0].any())}
    if block and windows >= _LEAST_BLOCKS * block:
        starts = np.random.default_rng(0).integers(windows, size=(_RESAMPLES, windows // block, 1))
        sums = totals[:, (starts + np.arange(block)) % windows].sum(axis=(2, 3))
        sums = sums[:, sums[1] > 0]
        interval = np.quantile(sums[0] / sums[1], [0.025, 0.975]).tolist()
    ratio = float(totals[0].sum() / totals[1].sum())
    return {"ratio": ratio, "interval": interval, "wins": ratio < 1, "loses": ratio > 1}
