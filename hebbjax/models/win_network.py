"""The 5-3-1 network of Toon's "Backpropagation", with its backward pass written out.

The text leaves the hidden layer's activation function open. Here it is the sigmoid.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

type Params = dict[str, Array]
"""w1 of shape (3, 5), b1 (3,), w2 (1, 3) and b2 (1,)."""


class Forward(NamedTuple):
    z1: Float[Array, " hidden"]
    a1: Float[Array, " hidden"]
    z2: Float[Array, " 1"]
    y_hat: Float[Array, " 1"]


class Backward(NamedTuple):
    """The error signals ∂C/∂z of the two layers, and ∂C/∂ each parameter."""

    delta2: Float[Array, " 1"]
    delta1: Float[Array, " hidden"]
    gradients: Params


def init(inputs: int = 5, hidden: int = 3, *, key: PRNGKeyArray) -> Params:
    first, second = jax.random.split(key)
    return {
        "w1": jax.random.normal(first, (hidden, inputs)) / inputs**0.5,
        "b1": jnp.zeros(hidden),
        "w2": jax.random.normal(second, (1, hidden)) / hidden**0.5,
        "b2": jnp.zeros(1),
    }


def forward(params: Params, x: Float[Array, " inputs"]) -> Forward:
    z1 = params["w1"] @ x + params["b1"]
    a1 = jax.nn.sigmoid(z1)
    z2 = params["w2"] @ a1 + params["b2"]
    return Forward(z1, a1, z2, jax.nn.sigmoid(z2))


def cost(y_hat: Float[ArrayLike, "*shape"], y: ArrayLike) -> Float[Array, "*shape"]:
    """C = ½(ŷ - y)²."""
    return 0.5 * jnp.subtract(y_hat, y) ** 2


def backward(params: Params, x: Float[Array, " inputs"], y: ArrayLike, values: Forward) -> Backward:
    """The chain rule for one sample. The sigmoid's slope is its value times one minus its value."""
    delta2 = (values.y_hat - y) * values.y_hat * (1 - values.y_hat)
    delta1 = (params["w2"].T @ delta2) * values.a1 * (1 - values.a1)
    gradients = {
        "w1": jnp.outer(delta1, x),
        "b1": delta1,
        "w2": jnp.outer(delta2, values.a1),
        "b2": delta2,
    }
    return Backward(delta2, delta1, gradients)
