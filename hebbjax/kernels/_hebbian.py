"""Hebbian learning on point sets (equations 2 to 8)."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hebbjax.kernels import equations
from hebbjax.kernels._cpu.arrays import take
from hebbjax.kernels._encoder import Weights, checked_layers
from hebbjax.kernels._forms import Form, in_best_form
from hebbjax.kernels._sets import clean_sets, point_tags, tagged_index
from hebbjax.kernels.equations import Sparse, Tally, Winners


class Response(NamedTuple):
    """All that one layer knows after a forward pass, and so all that a local rule may use.

    Attributes:
        weights: The layer's weights.
        firings: For how many of each set's points each neuron won with a positive output.
        sizes: N, the number of points in each set.
        k: Winners a point.
        nearest: The input nearest to each neuron in each set (equation 3), as
            (batch, entries, neurons) arrays.
        finite: Whether each set and all weights are. If not, `activity` and `pull` are NaN.
    """

    weights: Float[Array, "neurons inputs"]
    firings: Int[Array, "batch neurons"]
    sizes: Int[Array, "batch 1"]
    k: int
    nearest: Sparse
    finite: Bool[Array, "batch 1"]

    @property
    def activity(self) -> Float[Array, "batch neurons"]:
        """p, the share of each set's points for which each neuron fired (equation 6)."""
        return self.firings.astype(jnp.float32) / self._divisors

    @property
    def _divisors(self) -> Float[Array, "batch 1"]:
        return jnp.where(self.finite, jnp.maximum(self.sizes, 1).astype(jnp.float32), jnp.nan)

    def pull(self, gain: Float[Array, "#batch #neurons"]) -> Float[Array, "neurons inputs"]:
        """The mean over non-empty sets of gain * (nearest input - weights) / N."""
        occupied = self.sizes > 0
        divisor = self._divisors * jnp.maximum(jnp.sum(occupied, dtype=jnp.float32), 1)
        share = jnp.broadcast_to(jnp.where(occupied, gain / divisor, 0), self.firings.shape)
        pulls = Sparse(self.nearest.columns, self.nearest.values * share[:, None])

        def pull_in(form: Form) -> Array:
            away = form.stored(share.sum(axis=0))[:, None] * self.weights
            return form.sum_over_sets(pulls, self.weights.shape[1]) - away

        return in_best_form(pull_in)


type Rule = Callable[[Response], Float[Array, "neurons inputs"]]
"""A learning rule: from a layer's response to its change of weights per unit of learning rate."""


def instar_rule(response: Response) -> Float[Array, "neurons inputs"]:
    """Equation 2: every neuron moves toward its nearest point."""
    return response.pull(jnp.ones((1, 1), jnp.float32))


def activity_rule(response: Response) -> Float[Array, "neurons inputs"]:
    """Equations 4 and 5: a neuron moves toward its nearest point if p < k/d, away if p > k/d."""
    # Compared as integers, so that p = k/d gives exactly no update.
    shortfall = response.k * response.sizes - response.firings * len(response.weights)
    return response.pull(jnp.sign(shortfall).astype(jnp.float32))


def respond(
    weights: Weights,
    points: Float[ArrayLike, "batch points dim"],
    mask: Bool[ArrayLike, "batch points"],
    k: int = 5,
    *,
    winners: Winners = "distance",
) -> list[Response]:
    """Each layer's response to a batch of sets, from one forward pass."""
    points, mask = clean_sets(points, mask)
    matrices = checked_layers(weights, points.shape[2], k, winners)
    tags, sizes = point_tags(points), jnp.sum(mask, axis=1, keepdims=True, dtype=jnp.int32)

    def tally_in(form: Form) -> tuple[list[tuple[Array, Sparse]], Array]:
        tally = functools.partial(form.tally, form.lay_out(matrices), k=k, win_by=winners)
        layers = form.map_over_pieces(tally, points, mask, tags, width=max(map(len, matrices)))
        joined = [_join_pieces(layer, mask.shape[1]) for layer in layers]
        return joined, ~jnp.isnan(joined[-1][0][:, :1]) & form.are_finite(points, *matrices)

    layers, finite = in_best_form(tally_in)
    return [
        Response(matrix, firings.astype(jnp.int32), sizes, k, nearest, finite)
        for matrix, (firings, nearest) in zip(matrices, layers, strict=True)
    ]


def _join_pieces(pieces: Tally, points: int) -> tuple[Float[Array, "batch neurons"], Sparse]:
    """Each set's firings, and each neuron's nearest input in it."""
    batch, count, entries, length = pieces.inputs.values.shape
    nearest = tagged_index(equations.nearest_point(*pieces.nearest).tag, points)
    starts = jnp.arange(batch * entries).reshape(batch, entries, 1) * count * length
    flat = (part.swapaxes(1, 2).reshape(-1) for part in pieces.inputs)
    inputs = Sparse(*(take(part, starts + nearest[:, None]) for part in flat))
    return pieces.firings.sum(axis=1), inputs


@functools.partial(jax.jit, static_argnames=("k", "rule", "winners"))
def hebbian_step(
    weights: Weights,
    points: Float[ArrayLike, "batch points dim"],
    mask: Bool[ArrayLike, "batch points"],
    k: int = 5,
    learning_rate: Float[ArrayLike, ""] = 0.01,
    *,
    rule: Rule = activity_rule,
    winners: Winners = "distance",
) -> tuple[Weights, list[Float[Array, "batch _neurons"]]]:
    """One update of every layer, from one forward pass.

    With the default rule, neuron j changes by the mean over the non-empty sets of

        learning_rate * sign(k/d - p_j) * (x - w_j) / N                        (equation 4)

    where d is the layer's width, N the set's size, p_j the neuron's activity in the set and x the
    set's input nearest to w_j.

    Args:
        weights: One (neurons, inputs) matrix a layer.
        points: Padded sets. The padding may hold anything.
        mask: Which points are live.
        k: Winners a point, in every layer. Static under `jax.jit`.
        learning_rate: The paper's η.
        rule: Another learning rule. Static under `jax.jit`.
        winners: As for `encode`. Either way, a neuron learns from its nearest point.

    Returns:
        The new weights, in the same kind of sequence, and each layer's activity before the update.

    Reference:
        Kang et al., "Unsupervised Hebbian Learning on Point Sets in StarCraft II", 2022.
    """
    responses = respond(weights, points, mask, k, winners=winners)
    rate = jnp.asarray(learning_rate, jnp.float32)
    updated = [response.weights + rate * rule(response) for response in responses]
    return jax.tree.unflatten(jax.tree.structure(weights), updated), [r.activity for r in responses]


def objective(activity: Float[Array, "*batch neurons"]) -> Float[Array, "*batch"]:
    """The overlap of a set's point codes: the sum over neurons of p².

    This is equation 8 without its constant term, times 2/N² so that sets of different sizes
    compare. If every winner fires, its least possible value is k²/d.
    """
    return jnp.sum(activity**2, axis=-1)
