"""The hook in `shape_checks.py` is on, and catches what it should."""

import importlib
import sys

import jax.numpy as jnp
import pytest
from jaxtyping import TypeCheckError

import hebbjax
from hebbjax.models.encoder import Encoder
from tests import shape_checks

SAMPLE = """
import dataclasses
lazy from fractions import Fraction

import jax
from flax import linen as nn
from jaxtyping import Array, Float

type Points = Float[Array, "points dim"]


@jax.jit
def weigh(points: Points, weights: Float[Array, " points"]) -> Points:
    return points


def flatten(points: Points) -> Points:
    return points.ravel()


def scale(cloud: Cloud, factor: Fraction | None = None) -> Cloud:
    return cloud


def first[T](items: list[T], points: Points) -> T:
    return items[0]


@dataclasses.dataclass(frozen=True)
class Cloud:
    points: Points

    def moved(self, points: Points) -> Cloud:
        return Cloud(self.points)


class Network(nn.Module):
    width: int

    @nn.compact
    def __call__(self, points: Points) -> Points:
        return points
"""
RIGHT, WRONG = jnp.zeros((3, 2)), jnp.zeros(3)


@pytest.fixture
def sample(tmp_path, monkeypatch):
    (tmp_path / "shape_sample.py").write_text(SAMPLE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    shape_checks.install("shape_sample")
    yield importlib.import_module("shape_sample")
    del sys.modules["shape_sample"]


@pytest.mark.parametrize(
    "call",
    [
        lambda sample, points: sample.weigh(points, jnp.ones(3)),
        lambda sample, points: sample.first([1], points),
        lambda sample, points: sample.scale(sample.Cloud(points)),
        lambda sample, points: sample.Cloud(RIGHT).moved(points),
        lambda sample, points: sample.Network(4).apply({}, points),
    ],
    ids=["jitted", "generic", "dataclass", "method", "flax"],
)
def test_a_wrong_rank_is_caught(sample, call):
    call(sample, RIGHT)
    with pytest.raises(TypeCheckError):
        call(sample, WRONG)


@pytest.mark.parametrize(
    "call",
    [
        lambda sample: sample.weigh(RIGHT, jnp.ones(4)),
        lambda sample: sample.flatten(RIGHT),
        lambda sample: sample.scale(sample.Cloud(RIGHT), "half"),
        lambda sample: sample.Network("wide"),
    ],
    ids=["axes that disagree", "result", "lazily imported type", "flax field"],
)
def test_other_mismatches_are_caught(sample, call):
    with pytest.raises(TypeCheckError):
        call(sample)


def test_kernels_and_models_are_checked():
    with pytest.raises(TypeCheckError):
        hebbjax.chamfer(WRONG, WRONG, WRONG > 0, WRONG > 0)
    with pytest.raises(TypeCheckError):
        Encoder(*["wrong"] * len(Encoder.__match_args__))
