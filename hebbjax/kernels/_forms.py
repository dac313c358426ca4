"""The kernels' two forms, and the choice between them."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
from jaxtyping import Array, PyTree, Shaped

from hebbjax.kernels import equations
from hebbjax.kernels._chunks import map_in_chunks, map_on_one_core
from hebbjax.kernels._cpu import arrays, layers, search
from hebbjax.kernels._sets import are_finite, pad_axis

# With fewer points at a time than this, each pass over a table is mostly overhead.
_LEAST_POINTS = 128


@dataclasses.dataclass(frozen=True)
class Form:
    """One way to compute the functions of `equations`.

    Attributes:
        table_cells: About how many distances are held at a time.
        lay_out: Turns the weights into the first argument of `encode` and `tally`.
        stored: Marks a value that is worth computing only once.
        are_finite: Finds the sets whose results must be made NaN, where they are not by themselves.
    """

    table_cells: int
    map_in_chunks: Callable[..., PyTree]
    lay_out: Callable[[equations.Matrices], Any]
    stored: Callable[[PyTree], PyTree]
    are_finite: Callable[..., Array | bool]
    encode: Callable[..., Array]
    tally: Callable[..., list[equations.Tally]]
    k_winners: Callable[..., Array]
    nearest_point: Callable[[Array, Array], equations.Nearest]
    sum_over_sets: Callable[[equations.Sparse, int], Array]

    def most_points(self, width: int) -> int:
        """How many points to take at a time, if each has `width` distances."""
        return max(_LEAST_POINTS, self.table_cells // width)

    def pieces(self, points: int, width: int) -> int:
        """Cutting a set has a cost of its own, so a piece may be twice the size of a chunk."""
        return -(-points // (2 * self.most_points(width)))

    def map_over_pieces(
        self, function: Callable[..., PyTree], *sets: Shaped[Array, "batch points ..."], width: int
    ) -> PyTree:
        """`map_in_chunks` over sets, each cut into equal pieces if it alone is too large.

        `function` takes pieces as if they were sets. Its results come back as (batch, pieces, ...).
        """
        batch, points = sets[0].shape[:2]
        pieces = self.pieces(points, width)
        length = -(-points // pieces)
        cut = (pad_axis(a, 1, pieces * length).reshape(-1, length, *a.shape[2:]) for a in sets)
        results = self.map_in_chunks(function, *cut, most_items=self.most_points(width) // length)
        return jax.tree.map(lambda a: a.reshape(batch, pieces, *a.shape[1:]), results)


PLAIN = Form(
    table_cells=2**26,
    map_in_chunks=map_in_chunks,
    lay_out=list,
    stored=lambda array: array,
    are_finite=lambda *_: True,
    encode=equations.encode,
    tally=equations.tally,
    k_winners=equations.k_winners,
    nearest_point=equations.nearest_point,
    sum_over_sets=equations.sum_over_sets,
)
TUNED = Form(
    table_cells=2**15,
    map_in_chunks=map_on_one_core,
    lay_out=layers.lay_out,
    stored=arrays.stored,
    are_finite=are_finite,
    encode=layers.encode,
    tally=layers.tally,
    k_winners=search.k_winners,
    nearest_point=search.nearest_point,
    sum_over_sets=arrays.sum_over_sets,
)


def in_best_form(function: Callable[[Form], PyTree]) -> PyTree:
    """`function(TUNED)` where it is compiled for a CPU, and `function(PLAIN)` elsewhere."""
    return jax.lax.platform_dependent(cpu=lambda: function(TUNED), default=lambda: function(PLAIN))
