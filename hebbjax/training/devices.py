"""Data-parallel training: every device holds all parameters and data, and takes part of a batch."""

import contextlib
from collections.abc import Callable

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import PyTree

from hebbjax import kernels
from hebbjax.errors import InputError

_MESSAGE_BYTES = 1024


def join_processes(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Connects to the other processes of a run, if any are named. Nothing is ever detected."""
    if (coordinator, processes, process_id) == (None, None, None):
        return
    if not coordinator or processes is None or process_id is None:
        raise InputError("--coordinator, --processes and --process_id go together")
    if not coordinator.rpartition(":")[2].isdigit() or not 0 <= process_id < processes:
        raise InputError("--coordinator must be HOST:PORT, and --process_id below --processes")
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="deactivate",
        # JAX would listen on every interface.
        coordinator_bind_address=coordinator,
    )


def is_leader() -> bool:
    """Whether this is the one process that writes."""
    return jax.process_index() == 0


def on_leader(action: Callable[[], object]) -> None:
    """The leader does `action` while the others wait. If it fails, all stop with its message."""
    if jax.process_count() == 1:
        action()
        return
    message = b""
    try:
        if is_leader():
            action()
    except (InputError, OSError) as error:
        message = str(error).encode(errors="replace")[:_MESSAGE_BYTES]
    padded = np.frombuffer(message.ljust(_MESSAGE_BYTES), np.uint8)
    if message := multihost_utils.broadcast_one_to_all(padded).astype(np.uint8).tobytes().strip():
        raise InputError(message.decode(errors="replace"))


def sharing_batches() -> contextlib.AbstractContextManager[object]:
    """Within it, `kernels.across_devices` splits work among all devices."""
    return jax.set_mesh(_mesh()) if jax.device_count() > 1 else contextlib.nullcontext()


def replicate(tree: PyTree) -> PyTree:
    if jax.device_count() == 1:
        return jax.device_put(tree)
    everywhere = jax.NamedSharding(_mesh(), jax.P())

    def put(array: PyTree) -> PyTree:
        # A key cannot be put on another process's devices, but its bits can.
        if isinstance(array, jax.Array) and jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            return jax.random.wrap_key_data(put(jax.random.key_data(array)))
        return jax.device_put(array, everywhere)

    return jax.tree.map(put, tree)


def _mesh() -> jax.sharding.Mesh:
    return jax.make_mesh(
        (jax.device_count(),), (kernels.BATCH_AXIS,), (jax.sharding.AxisType.Auto,)
    )
