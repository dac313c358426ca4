"""Measuring time, and naming what it was measured on."""

import platform
import time
from collections.abc import Callable
from typing import Any

import jax
import loky
import numpy as np


def median_seconds(call: Callable[[], Any], duration: float) -> float:
    """The median time of `call`, repeated for `duration` seconds and at least once."""
    stamps = [time.perf_counter()]
    while stamps[-1] - stamps[0] < duration:
        call()
        stamps.append(time.perf_counter())
    return float(np.median(np.diff(stamps)))


def device_name() -> str:
    device = jax.devices()[0]
    if device.platform != "cpu":
        return device.device_kind
    cores = loky.cpu_count()
    return f"CPU ({platform.processor() or platform.machine()}, {cores} core{'s' * (cores > 1)})"
