"""Marking the axis along which work is shared among devices."""

import jax
from jaxtyping import Array, Shaped

BATCH_AXIS = "batch"


def across_devices(array: Shaped[Array, "*shape"], axis: int = 0) -> Shaped[Array, "*shape"]:
    """Splits `axis`, if the mesh in use has a `BATCH_AXIS`. Values do not change."""
    if BATCH_AXIS not in jax.sharding.get_abstract_mesh().auto_axes:
        return array
    return jax.lax.with_sharding_constraint(array, jax.P(*[None] * axis, BATCH_AXIS))
