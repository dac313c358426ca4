"""Finding the rule that a run asks for, and telling one rule of the user's from another."""

import copy
import inspect
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree
from ml_collections import ConfigDict

from hebbjax import kernels
from hebbjax.errors import InputError
from hebbjax.kernels.rules import RULES

_PROBE_SETS, _PROBE_POINTS, _PROBE_STEPS = 3, 24, (0, 9, 99, 999)


def with_rule_named(config: ConfigDict, rule: kernels.RuleLike | None) -> ConfigDict:
    """A copy of `config` that names a rule given beside it, so that run.json tells the truth."""
    if rule is None:
        return config
    if config.encoder.rule == "backprop":
        raise InputError("a learning rule was given, but config.encoder.rule is backprop")
    named = copy.deepcopy(config)
    named.encoder.rule = rule if isinstance(rule, str) else _name(rule)
    return named


def _name(rule: kernels.RuleLike) -> str:
    """Its name in `RULES`, or else what the module of its code calls it."""
    whole = kernels.as_rule(rule)
    if known := [name for name, entry in RULES.items() if entry is whole]:
        return known[0]
    code = inspect.unwrap(whole.update)
    code = getattr(code, "func", code)
    names = (name for name, x in vars(sys.modules[code.__module__]).items() if x is rule)
    return f"{code.__module__}.{next(names, getattr(code, '__name__', type(code).__name__))}"


def find_rule(name: str, given: kernels.RuleLike | None = None) -> kernels.Rule | None:
    """The rule given, or else the one named. Backpropagation has none."""
    if name in RULES or name == "backprop":
        return RULES.get(name)
    try:
        rule = kernels.as_rule(given or name)
    except (AttributeError, ImportError, ValueError) as error:
        raise InputError(f"config.encoder.rule={name} cannot be used: {error}") from error
    # A new function, or JAX would reuse what it compiled before a constant of the rule's changed.
    return rule._replace(update=lambda response, state: rule.update(response, state))


def fingerprint(rule: kernels.Rule, settings: ConfigDict, dim: int) -> list[float]:
    """A few numbers from what the rule does to fixed inputs, early and late in training.

    Unlike its name, they change with its constants. Unlike its program, they survive upgrades.
    """
    sizes = (dim, *settings.widths)
    weights = [_pattern(shape) / shape[1] ** 0.5 for shape in zip(sizes[1:], sizes, strict=False)]
    points = _pattern((_PROBE_SETS, _PROBE_POINTS, dim)) ** 2
    mask = np.arange(_PROBE_POINTS) < _PROBE_POINTS - 5 * np.arange(_PROBE_SETS)[:, None]

    def step(state: PyTree, _: None) -> tuple[PyTree, Array]:
        moved, state, _ = kernels.rule_step(
            weights, state, points, mask, settings.k, 1.0, rule=rule
        )
        changes = jnp.concatenate([(a - b).ravel() for a, b in zip(moved, weights, strict=True)])
        return state, jnp.stack(
            [jnp.abs(changes).sum(), jnp.sum(changes * _pattern(changes.shape))]
        )

    _, sums = jax.lax.scan(step, kernels.init_state(weights, rule), length=max(_PROBE_STEPS) + 1)
    means = [np.asarray(sums, float)[: last + 1].mean(axis=0) for last in _PROBE_STEPS]
    return np.nan_to_num(means).ravel().tolist()


def _pattern(shape: tuple[int, ...]) -> np.ndarray:
    """Irregular values in [-1, 1], which no random generator's next version can change."""
    return np.sin(np.arange(1, np.prod(shape) + 1) ** 1.5).reshape(shape).astype(np.float32)
