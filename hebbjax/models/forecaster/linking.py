"""Which point of the last frame each new point continues, and how far points go in a frame."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from hebbjax.kernels.memory import nearest

_CANDIDATES, _BALANCING_ROUNDS, _CHOOSING_ROUNDS = 6, 10, 3
# Costs are squared distances in strides. A link is as likely as none at the square of the reach.
_REACH, _TEMPERATURE, _LEAST_BELIEF = 2.5, 0.3, 0.02
# Out of reach, a point is still found if the next candidate is this many times as far.
_CLEAR_LEAD = 3.0
# A point that stopped costs as much as one that missed its course by this share of its step.
_STOP = 0.55

STEP_BINS = 256
_BINS_PER_OCTAVE = 6
_STRIDE_QUANTILE, _STRIDE_FRAMES = 0.9, 500


def link_by_id(
    before: Int[Array, " points"], was_live: Bool[Array, " points"], after: Int[Array, " points"]
) -> Int[Array, " points"]:
    """Each id's row in the frame before, or -1."""
    known = jnp.where(was_live, before, jnp.iinfo(jnp.int32).max)
    order = jnp.argsort(known).astype(jnp.int32)
    rows = order.at[jnp.searchsorted(known[order], after, method="scan_unrolled")].get(mode="clip")
    return jnp.where(was_live[rows] & (before[rows] == after), rows, -1)


def link_by_position(
    before: Float[Array, "points dim"],
    steps: Float[Array, "points dim"],
    was_live: Bool[Array, " points"],
    after: Float[Array, "points dim"],
    mask: Bool[Array, " points"],
    histogram: Float[Array, " bins"],
) -> Int[Array, " points"]:
    """The same without ids, given that each point either kept its course or stopped."""
    later, misses = nearest(before + steps, after, mask, _CANDIDATES)
    stops = jnp.sum((after[later] - before[:, None]) ** 2 + (_STOP * steps[:, None]) ** 2, axis=2)
    costs = jnp.where(was_live[:, None] & mask[later], jnp.minimum(misses, stops), jnp.inf)
    has_candidate = costs[:, 0] < jnp.inf
    # Until anything has moved, the distances to the nearest points stand in for steps.
    guess = count_steps(histogram, jnp.sqrt(jnp.where(has_candidate, costs[:, 0], 0)))
    costs /= stride_of(jnp.where(histogram.any(), histogram, guess)) ** 2
    is_clear = has_candidate & (_CLEAR_LEAD**2 * misses[:, 0] < misses[:, 1])
    ceiling = jnp.where(is_clear, jnp.float32(0.9 * _REACH) ** 2, jnp.inf)
    costs = jnp.concatenate([jnp.minimum(costs[:, :1], ceiling[:, None]), costs[:, 1:]], axis=1)
    return _likeliest_links(later, _beliefs(later, costs))


def count_steps(
    histogram: Float[Array, " bins"], lengths: Float[Array, " points"]
) -> Float[Array, " bins"]:
    """Adds the steps that have any length to a fading histogram of their logarithms."""
    bins = jnp.clip(_BINS_PER_OCTAVE * jnp.log2(lengths) + STEP_BINS // 2, 0, STEP_BINS - 2)
    # Each is shared between two bins, so that the stride changes smoothly with the steps.
    lower, upper_share, moved = bins.astype(jnp.int32), bins % 1, lengths > 0
    cells = jnp.where(moved[None], jnp.stack([lower, lower + 1]), STEP_BINS)
    faded = histogram * (1 - moved.any() / jnp.float32(_STRIDE_FRAMES))
    return faded.at[cells].add(jnp.stack([1 - upper_share, upper_share]), mode="drop")


def stride_of(histogram: Float[Array, " bins"]) -> Float[Array, ""]:
    """How far a briskly moving point goes in a frame. It is 1 until any has moved."""
    excess = jnp.cumsum(histogram) - _STRIDE_QUANTILE * histogram.sum()
    below = jnp.clip(1 - excess / jnp.maximum(histogram, 1e-9), 0, 1).sum()
    return jnp.where(histogram.any(), 2 ** ((below - 0.5 - STEP_BINS // 2) / _BINS_PER_OCTAVE), 1)


def _beliefs(
    later: Int[Array, "points candidates"], costs: Float[Array, "points candidates"]
) -> Float[Array, "points candidates"]:
    """How likely each link is, by Sinkhorn's balancing: no point has more than one in all."""
    odds = jnp.exp((_REACH**2 - costs) / _TEMPERATURE)

    def balance(_: Array, factors: tuple[Array, Array]) -> tuple[Array, Array]:
        by_column = 1 / jnp.ones_like(factors[1]).at[later].add(factors[0][:, None] * odds)
        return 1 / (1 + jnp.sum(odds * by_column[later], axis=1)), by_column

    even = jnp.full(len(later), jnp.exp(-(_REACH**2) / _TEMPERATURE / 2), jnp.float32)
    by_row, by_column = lax.fori_loop(0, _BALANCING_ROUNDS, balance, (even, even))
    return by_row[:, None] * odds * by_column[later]


def _likeliest_links(
    later: Int[Array, "points candidates"], beliefs: Float[Array, "points candidates"]
) -> Int[Array, " points"]:
    """In each round, a link is made if it is the likeliest left for both of its points."""
    size = len(later)
    rows = jnp.arange(size, dtype=jnp.int32)

    def choose(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        beliefs, earlier = state
        belief, choice = beliefs.max(axis=1), later[rows, beliefs.argmax(axis=1)]
        best_offer = jnp.zeros(size, jnp.float32).at[later].max(beliefs)
        stands = (belief > _LEAST_BELIEF) & (belief == best_offer[choice])
        earlier = earlier.at[jnp.where(stands, choice, size)].min(rows, mode="drop")
        is_settled = (earlier[choice] == rows)[:, None] | (earlier[later] < size)
        return jnp.where(is_settled, 0, beliefs), earlier

    _, earlier = lax.fori_loop(0, _CHOOSING_ROUNDS, choose, (beliefs, jnp.full_like(rows, size)))
    return jnp.where(earlier < size, earlier, -1)
