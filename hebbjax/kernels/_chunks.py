"""Running a function on a part of its input at a time, so that its tables stay small."""

from collections.abc import Callable

import jax
from jax.experimental.xla_metadata import xla_metadata_call
from jaxtyping import Array, PyTree

from hebbjax.kernels._sets import pad_axis

_CHUNKS_A_KERNEL = 16


def map_in_chunks(function: Callable[..., PyTree], *arrays: Array, most_items: int) -> PyTree:
    """`function(*arrays)`, for `most_items` leading items or fewer at a time, and at least one.

    The last chunk is filled with zeros, and their results are dropped.
    """
    items = len(arrays[0])
    chunks = -(-items // max(1, most_items))
    if chunks <= 1:
        return function(*arrays)
    # A few more chunks cost less than filling one, which copies the input.
    chunks = next((n for n in range(chunks, 3 * chunks // 2 + 1) if items % n == 0), chunks)
    size = -(-items // chunks)
    chunked = [pad_axis(a, 0, chunks * size).reshape(chunks, size, *a.shape[1:]) for a in arrays]
    results = jax.lax.map(lambda chunk: function(*chunk), chunked)
    return jax.tree.map(lambda a: a.reshape(chunks * size, *a.shape[2:])[:items], results)


def map_on_one_core(function: Callable[..., PyTree], *arrays: Array, most_items: int) -> PyTree:
    """`map_in_chunks`, with each run of chunks compiled for the CPU as one kernel.

    XLA would otherwise deal a chunk's hundred small operations out to its threads, and its tables
    would travel from one core's cache to another's. The attribute is the one that XLA gives its own
    small loops. It is a hint, which XLA passes over when an operation is worth several threads.
    """

    @xla_metadata_call(xla_cpu_small_call=True, inlineable=False)
    def run(*arrays: Array) -> PyTree:
        return map_in_chunks(function, *arrays, most_items=most_items)

    return map_in_chunks(run, *arrays, most_items=_CHUNKS_A_KERNEL * max(1, most_items))
