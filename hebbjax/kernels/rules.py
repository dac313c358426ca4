"""Local learning rules. To name a new one, write it here and add it to `RULES`.

In the equations, x is a layer's input, w a neuron's weights, u = w·x its drive and y its output.
A change is the mean over each set's points and then over the sets, before the learning rate.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from hebbjax.kernels._response import Response
from hebbjax.kernels.competition import Standing, compete, init_standing

type Change = Float[Array, "_neurons _inputs"]
type RuleLike = Rule | Callable[[Response], Change] | str
"""A rule, a plain function of a response, a name in `RULES`, or "my_module.my_rule"."""

_BCM_THRESHOLD_STEPS = 20
_KROTOV_RANK, _KROTOV_REPULSION = 2, 0.4
_SOFTHEBB_TEMPERATURE = 0.1
_SETTLING_ACTIVITY_STEPS, _SETTLING_DECAY_STEPS = 50, 500
# A layer's neurons are places among the outputs of the layer below, and lose their meaning if
# those outputs change faster than they can follow.
_SETTLING_SLOWDOWN_PER_LAYER = 0.03


class Rule(NamedTuple):
    """Two pure functions, as in Optax. Each layer has a state of its own.

    Attributes:
        init: From a layer's weights to its first state.
        update: From a layer's response and state to its change of weights, which the learning
            rate then multiplies, and its next state.
        bounds: What the weights are clipped to after each step, if anything.
        starts_at_data: Whether training starts each neuron at an input, or else at random.
        drifts: Whether it drifts away from the paper's objective, so that training should keep
            the epoch that is best by that, and not the last.
        has_own_rate: Whether its change is applied whole, whatever the learning rate.

    Examples:
        >>> def update(response, momentum):
        ...     momentum = 0.9 * momentum + response.correlate(response.outputs)
        ...     return momentum, momentum
        >>> heavy = kernels.Rule(jnp.zeros_like, update)
        >>> kernels.init_state([jnp.eye(2)], heavy)[0].shape
        (2, 2)
    """

    init: Callable[[Float[Array, "_neurons _inputs"]], PyTree]
    update: Callable[[Response, PyTree], tuple[Change, PyTree]]
    bounds: tuple[float, float] | None = None
    starts_at_data: bool = False
    drifts: bool = False
    has_own_rate: bool = False


def stateless(change: Callable[[Response], Change]) -> Rule:
    """The rule that changes the weights by a plain function of the response."""
    update = functools.wraps(change)(lambda response, state: (change(response), state))
    return Rule(lambda weights: (), update)


def as_rule(rule: RuleLike) -> Rule:
    """Any way of giving a rule, as a `Rule`. A dotted name imports its module."""
    if isinstance(rule, str):
        if rule not in RULES and "." not in rule:
            raise ValueError(f"choose from {', '.join(RULES)}, or name one as my_module.my_rule")
        rule = RULES.get(rule) or pkgutil.resolve_name(rule)
    if not isinstance(rule, Rule) and not callable(rule):
        raise ValueError(f"a rule is a Rule or a function, not a {type(rule).__name__}")
    named = (
        entry for entry in RULES.values() if getattr(entry.update, "__wrapped__", None) is rule
    )
    return rule if isinstance(rule, Rule) else next(named, None) or stateless(rule)


def instar_rule(response: Response) -> Change:
    """Equation 2: every neuron moves toward its nearest point.

    Args:
        response: A layer's.

    Returns:
        The change of its weights.

    Examples:
        >>> (seen,) = kernels.respond([jnp.eye(2)], jnp.ones((1, 1, 2)), jnp.ones((1, 1), bool), 1)
        >>> kernels.instar_rule(seen).tolist()
        [[0.0, 1.0], [1.0, 0.0]]
    """
    return response.pull(jnp.ones((1, 1), jnp.float32))


def activity_rule(response: Response) -> Change:
    """Equations 4 and 5: a neuron moves toward its nearest point if p < k/d, away if p > k/d.

    p is the share of a set's points for which it fires, and d the number of neurons.

    Args:
        response: A layer's.

    Returns:
        The change of its weights.

    Examples:
        >>> (seen,) = kernels.respond([jnp.eye(2)], jnp.ones((1, 1, 2)), jnp.ones((1, 1), bool), 1)
        >>> kernels.activity_rule(seen).tolist()  # The first neuron won the only point.
        [[0.0, -1.0], [1.0, 0.0]]
    """
    # Compared as integers, so that p = k/d gives exactly no update.
    shortfall = response.k * response.sizes - response.firings * len(response.weights)
    return response.pull(jnp.sign(shortfall).astype(jnp.float32))


def grossberg(response: Response) -> Change:
    """Equation 1, the instar of Grossberg (1976): y (x - w)."""
    y = response.outputs
    return response.correlate(y) - response.mean(y)[:, None] * response.weights


def oja(response: Response) -> Change:
    """Oja (1982): y (x - y w)."""
    y = response.outputs
    return response.correlate(y) - response.mean(y**2)[:, None] * response.weights


def bcm(response: Response, threshold: Float[Array, " neurons"]) -> tuple[Change, Array]:
    """Bienenstock, Cooper and Munro (1982): y (y - θ) x, where θ follows the mean of y²."""
    y = response.outputs
    change = response.correlate(y * (y - threshold[None, None]))
    return change, threshold + (response.mean(y**2) - threshold) / _BCM_THRESHOLD_STEPS


def krotov_hopfield(response: Response) -> Change:
    """Krotov and Hopfield (2019), with p = 2: g (x - u w).

    g is 1 for the neuron with the largest drive, -0.4 for the second, and 0 for the rest.
    """
    u, neurons = response.drives, len(response.weights)
    ranked = jax.nn.one_hot(jax.lax.top_k(u, _KROTOV_RANK)[1], neurons, dtype=u.dtype)
    g = ranked[:, :, 0] - _KROTOV_REPULSION * ranked[:, :, -1]
    return response.correlate(g) - response.mean(g * u)[:, None] * response.weights


def softhebb(response: Response) -> Change:
    """Moraitis et al. (2022): s (x - u w), where s is the softmax of the drives."""
    u = response.drives
    s = jax.nn.softmax(u / _SOFTHEBB_TEMPERATURE)
    return response.correlate(s) - response.mean(s * u)[:, None] * response.weights


class SettlingState(NamedTuple):
    """The steps taken, and each neuron's activity averaged over the recent ones."""

    steps: Int[Array, ""]
    mean_activity: Float[Array, " neurons"]


def settling(response: Response, state: SettlingState) -> tuple[Change, SettlingState]:
    """A variant of equation 4 that converges: fired * max(1 - p̄ d/k, -1) * (x - w) / (1 + t/500)².

    x is the set's input nearest to w. The activity p̄ is averaged over time, so the gain fades as
    it nears k/d, and the rates have a finite sum.
    """
    steps, mean = state.steps.astype(jnp.float32), state.mean_activity
    recency = jnp.maximum(1 / _SETTLING_ACTIVITY_STEPS, 1 / (steps + 1))
    sets = jnp.maximum(jnp.count_nonzero(response.sizes), 1)
    mean += recency * (response.activity.sum(axis=0) / sets - mean)
    gain = jnp.maximum(1 - mean * len(mean) / response.k, -1)
    change = response.pull(jnp.where(response.firings > 0, gain[None] * response.sizes, 0))
    slowdown = _SETTLING_SLOWDOWN_PER_LAYER**response.layers_above
    rate = slowdown / (1 + steps / _SETTLING_DECAY_STEPS) ** 2
    return rate * change, SettlingState(state.steps + 1, mean)


def competitive(response: Response, standing: Standing) -> tuple[Change, Standing]:
    """Each winner moves to the running mean of its inputs, and the least useful is recruited."""
    weights, standing = compete(response.weights, standing, response.inputs, response.mask)
    return weights - response.weights, standing


def _zero_for_each_neuron(weights: Float[Array, "neurons inputs"]) -> Float[Array, " neurons"]:
    return jnp.zeros(len(weights), jnp.float32)


RULES: dict[str, Rule] = {
    "competitive": Rule(init_standing, competitive, starts_at_data=True, has_own_rate=True),
    "activity": stateless(activity_rule)._replace(drifts=True),
    "instar": stateless(instar_rule)._replace(drifts=True),
    "settling": Rule(
        lambda weights: SettlingState(jnp.int32(0), _zero_for_each_neuron(weights)),
        settling,
        bounds=(0, 1),
        starts_at_data=True,
    ),
    "grossberg": stateless(grossberg),
    "oja": stateless(oja),
    "bcm": Rule(_zero_for_each_neuron, bcm),
    "krotov_hopfield": stateless(krotov_hopfield),
    "softhebb": stateless(softhebb),
}
