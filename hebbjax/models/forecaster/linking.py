"""Which point of the last frame each new point continues, and how far points go in a frame."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from hebbjax.kernels import short_sum
from hebbjax.kernels.memory import nearest

_CANDIDATES, _BALANCING_ROUNDS, _CHOOSING_ROUNDS = 10, 10, 3
_RECALLED_FRAMES = 12
# No link at all is as likely as this, which is about that of a step of 2.5 strides.
_UNLINKED, _LEAST_BELIEF = 3e-4, 0.02
# Out of reach, a point is still found if the next candidate is this many times as far.
_CLEAR_LEAD = 3.0

STEP_BINS = 384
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
    tracks: Float[Array, "points past dim"],
    was_live: Bool[Array, " points"],
    after: Float[Array, "points dim"],
    mask: Bool[Array, " points"],
    histogram: Float[Array, " bins"],
) -> Int[Array, " points"]:
    """The same without ids, from each track's positions so far, newest first."""
    here, step = tracks[:, 0], tracks[:, 0] - tracks[:, 1]
    # Looking a little short of its course also finds a point that stopped.
    shortfall = 0.5 / jnp.maximum(jnp.sqrt(_square(step)) / stride_of(histogram), 1)
    later, misses = nearest(here + (1 - shortfall[:, None]) * step, after, mask, _CANDIDATES)
    is_candidate = was_live[:, None] & mask[later]
    # Until anything has moved, the distances to the nearest points stand in for steps.
    guess = count_steps(histogram, jnp.sqrt(jnp.where(is_candidate[:, 0], misses[:, 0], 0)))
    stride = stride_of(jnp.where(histogram.any(), histogram, guess))
    past, moves = (x - here[:, None] for x in (tracks[:, : _RECALLED_FRAMES + 1], after[later]))
    odds = _likelihoods(past / stride, moves / stride) / _UNLINKED
    is_clear = _CLEAR_LEAD**2 * misses[:, :1] < misses[:, 1:2]
    odds += jnp.where(is_clear & (jnp.arange(later.shape[1])[None] == 0), jnp.float32(50), 0)
    return _likeliest_links(later, _beliefs(later, jnp.where(is_candidate, odds, 0)))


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


def _likelihoods(
    past: Float[Array, "points past dim"], moves: Float[Array, "points candidates dim"]
) -> Float[Array, "points candidates"]:
    """How likely each move is, as a mixture of five habits. Lengths are in strides from the point.

    Heavy tails let an exact fit count for much without ruling out a poor one.
    """

    def peak(squared_miss: Array, width: Array | float) -> Array:
        return (width / (width**2 + squared_miss)) ** 2

    step, older_step = -past[:, 1:2], past[:, 1:2] - past[:, 2:3]
    speed, swerve = jnp.sqrt(_square(step)), jnp.sqrt(_square(step - older_step))
    moved, off_course = _square(moves), _square(moves - step)
    goes_on = peak(off_course, 0.025 + 0.1 * speed + 0.11 * swerve)
    stops = 0.35 * peak(moved, 0.012 + 0.1 * speed)
    same_speed = 1 / (1 + ((jnp.sqrt(moved) - speed) / 0.09) ** 2)
    turns = 0.8 * jnp.minimum(speed, 1) ** 2 * same_speed * peak(off_course, 0.7)
    wanders = 0.16 * jnp.exp(-moved)
    # It may go back to where it has been, above all where it went after a moment like this one.
    likeness = (1 + (_square(past[:, 2:-1]) + 0.35 * _square(past[:, 3:] + step)) / 0.15**2) ** -1.5
    shares = 0.018 + 0.6 * likeness / (0.4 + likeness.sum(axis=1, keepdims=True))
    places = peak(_square(moves[:, None] - past[:, 1:-2, None]), 0.09)
    # Only within two strides, or a whole file of walkers could be taken to have jumped back.
    repeats = short_sum(shares[..., None] * places, 1) * jnp.exp(-((moved / 4) ** 2))
    return goes_on + stops + turns + wanders + repeats


def _square(vectors: Float[Array, "*n dim"]) -> Float[Array, "*n"]:
    return short_sum(vectors**2)


def _beliefs(
    later: Int[Array, "points candidates"], odds: Float[Array, "points candidates"]
) -> Float[Array, "points candidates"]:
    """How likely each link is, by Sinkhorn's balancing: no point has more than one in all."""

    def balance(_: Array, factors: tuple[Array, Array]) -> tuple[Array, Array]:
        by_column = 1 / jnp.ones_like(factors[1]).at[later].add(factors[0][:, None] * odds)
        return 1 / (1 + jnp.sum(odds * by_column[later], axis=1)), by_column

    even = jnp.full(len(later), _UNLINKED**0.5, jnp.float32)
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
