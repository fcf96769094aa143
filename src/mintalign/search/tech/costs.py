"""The cost of one piece of a series, for TECH."""

import math
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles
from mintalign.errors import MintalignError
from mintalign.native.kernel import inline_step

_ROUNDING = 1e-11  # of the largest sum that a search forms


class PieceCosts(NamedTuple):
    """Squared errors from running sums or, if `table` is not empty, costs looked up there.

    Attributes:
        sums, squares: [n + 1, dimension] and [n + 1], over the items before each position.
        table: [start, end], never negative. An infinite cost forbids a piece.
        margin: more than rounding can add to a total.
    """

    sums: Doubles
    squares: Doubles
    table: Doubles
    margin: float

    @property
    def is_custom(self) -> bool:
        return self.table.size > 0


def squared_errors(series: Doubles) -> PieceCosts:
    """For a series [n, dimension]."""
    with np.errstate(all="ignore"):
        centred = series - series.mean(axis=0)  # the sums cancel less
        sums = np.cumsum(np.pad(centred, ((1, 0), (0, 0))), axis=0)
        squares = np.cumsum(np.pad((centred**2).sum(axis=1), (1, 0)))
        if not math.isfinite(squares[-1] * len(series) * 4):
            raise MintalignError(
                "the series holds a NaN, an infinity or a number too large to square"
            )
    sums = np.ascontiguousarray(sums)
    return PieceCosts(sums, squares, np.empty((0, 0)), _ROUNDING * float(squares[-1]))


def tabled_costs(table: Doubles, pieces: int) -> PieceCosts:
    """For a table [start, end], of which only the part with `start < end` is read.

    Every answer has the same number of pieces, so one constant can lift negative costs to zero.
    """
    lifted = np.where(np.tri(len(table), dtype=bool), np.inf, table)
    if np.isnan(lifted).any() or lifted.min() == -np.inf:
        start, end = np.argwhere(~(lifted > -np.inf))[0]
        raise MintalignError(f"the cost of the piece from {start} to {end} is {table[start, end]}")
    with np.errstate(over="ignore"):
        lifted -= lifted.min() if lifted.min() < np.inf else 0
    largest = float(lifted.max(where=np.isfinite(lifted), initial=0))
    if not largest < 1e290:
        raise MintalignError(f"a cost of {largest:g} is too large to add up; use inf to forbid")
    lifted = np.ascontiguousarray(lifted)
    return PieceCosts(np.empty((0, 0)), np.empty(0), lifted, _ROUNDING * largest * pieces)


@inline_step
def piece_cost(costs: PieceCosts, one_end: int, other_end: int) -> float:
    start, end = min(one_end, other_end), max(one_end, other_end)
    if costs.table.shape[0] > 0:
        return costs.table[start, end]
    explained = 0.0
    for column in range(costs.sums.shape[1]):
        total = costs.sums[end, column] - costs.sums[start, column]
        explained += total * total
    return max(costs.squares[end] - costs.squares[start] - explained / (end - start), 0.0)


def total_cost(costs: PieceCosts, boundaries: np.ndarray) -> float:
    starts, ends = boundaries[:-1], boundaries[1:]
    if costs.is_custom:
        return float(costs.table[starts, ends].sum())
    explained = ((costs.sums[ends] - costs.sums[starts]) ** 2).sum(axis=1) / (ends - starts)
    return float((costs.squares[ends] - costs.squares[starts] - explained).clip(0).sum())
