"""TECH with a bound from a relaxed problem: any number of pieces, at a price for each.

The relaxed problem merges all rows of the table, as MINT's bound merges states, and for a squared
error takes little more than one pass. At any price, its best total less the price of the pieces
wanted is a consistent lower bound. At the right price, that bound is exact or nearly so, and rules
out almost every position as a boundary before the search starts.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Longs
from mintalign.native.kernel import kernel
from mintalign.search.tech.costs import PieceCosts, piece_cost, total_cost
from mintalign.search.tech.search import WORK_AT_ONCE, Effort, Problem, search_within

_MOST_PRICES = 60
_USUAL_PRICES = 12
_FIRST_SPARES = 16


class _Cut(NamedTuple):
    boundaries: Longs
    cost: float

    @property
    def pieces(self) -> int:
        return len(self.boundaries) - 1


class _Sweep(NamedTuple):
    """`best` and `parents` are by position. `starts` lists those where the last piece may begin.

    `floors` holds each start's total when last computed, and `state` the next position, the number
    of starts and the number of costs computed.
    """

    best: Doubles
    parents: Longs
    starts: Longs
    floors: Doubles
    state: Longs


def search_relaxed(
    costs: PieceCosts,
    positions: Longs,
    pieces: int,
    memory: int,
    effort: Effort,
    progress: Callable[[float], None],
) -> Longs | None:
    """The boundaries, or None if every cut has a forbidden piece."""
    few, many = _extremes(costs, positions, effort)
    if not few.pieces <= pieces <= many.pieces or math.inf in (few.cost, many.cost):
        return None
    for attempt in range(_MOST_PRICES):
        if pieces in (few.pieces, many.pieces):
            return (few if few.pieces == pieces else many).boundaries
        # At this price the two tie, so a cut that beats them has a number of pieces between theirs.
        price = (few.cost - many.cost) / (many.pieces - few.pieces)
        so_far, cut = _solve(costs, positions, price, effort)
        progress(1 - (1 - 2 / _USUAL_PRICES) ** (attempt + 1))
        if not few.pieces < cut.pieces < many.pieces:
            break
        few, many = (cut, many) if cut.pieces < pieces else (few, cut)

    future = _solve(costs, positions[::-1].copy(), price, effort)[0][::-1].copy()
    costs = costs._replace(margin=costs.margin + 1e-11 * abs(price) * many.pieces)
    problem = Problem(positions, pieces, math.inf, future, price)
    return _search_near(costs, problem, so_far + future - price * pieces, memory, effort)


def _search_near(
    costs: PieceCosts, problem: Problem, through: Doubles, memory: int, effort: Effort
) -> Longs | None:
    """Search ever more of the positions, given a lower bound on any cut `through` each."""
    ranked = np.sort(through)
    spares = _FIRST_SPARES
    while True:
        count = problem.pieces + spares
        limit = float(ranked[count]) + costs.margin if count < len(ranked) else math.inf
        near = through <= limit + costs.margin
        part = problem._replace(positions=problem.positions[near], future=problem.future[near])
        boundaries = search_within(costs, part._replace(limit=limit), memory, effort)
        if boundaries is not None or limit == math.inf:
            return boundaries
        spares = 4 * (len(part.positions) - problem.pieces)


def _extremes(costs: PieceCosts, positions: Longs, effort: Effort) -> tuple[_Cut, _Cut]:
    """The best cuts with the fewest pieces and with the most."""
    if not costs.is_custom:
        return _Cut(positions[[0, -1]], total_cost(costs, positions[[0, -1]])), _Cut(positions, 0.0)
    largest = float(costs.table.max(where=np.isfinite(costs.table), initial=0)) or 1.0
    few, many = (
        _solve(costs, positions, sign * largest * len(positions), effort) for sign in (1, -1)
    )
    return few[1], many[1]


def _solve(
    costs: PieceCosts, positions: Longs, price: float, effort: Effort
) -> tuple[Doubles, _Cut]:
    """The relaxed problem's best total up to each position, and its best cut."""
    count = len(positions)
    sweep = _Sweep(
        np.zeros(count),
        np.zeros(count, np.int64),
        np.zeros(count + 1, np.int64),
        np.zeros(count + 1),
        np.array([1, 1, 0], np.int64),
    )
    while sweep.state[0] < count:
        _continue_sweep(costs, positions, price, sweep, WORK_AT_ONCE)
    effort.evaluated += int(sweep.state[2])
    path, parents = [count - 1], sweep.parents.data
    while path[-1]:
        path.append(parents[path[-1]])
    boundaries = np.sort(positions[path])
    return sweep.best, _Cut(boundaries, total_cost(costs, boundaries))


@kernel
def _continue_sweep(
    costs: PieceCosts, positions: Longs, price: float, sweep: _Sweep, work: int
) -> None:
    """Dynamic programming over the end of the last piece.

    A squared error grows with its piece, and is at least the sum of its parts'. So a start need not
    be tried while its last total is behind, and is dropped once it is behind by a whole price.
    """
    end, count = sweep.state[0], sweep.state[1]
    grows = costs.table.size == 0
    while end < len(positions) and work > 0:
        parent = sweep.parents[end - 1]
        least = sweep.best[parent] + piece_cost(costs, positions[parent], positions[end])
        kept = 0
        for place in range(count):
            start, total = sweep.starts[place], sweep.floors[place]
            if total < least or not grows:
                total = sweep.best[start] + piece_cost(costs, positions[start], positions[end])
                sweep.state[2] += 1
                if total < least:
                    least, parent = total, start
            sweep.starts[kept], sweep.floors[kept] = start, total
            kept += total <= least + price or not grows
        sweep.best[end], sweep.parents[end] = least + price, parent
        sweep.starts[kept], sweep.floors[kept] = end, least + price
        work -= count
        end, count = end + 1, kept + 1
    sweep.state[0], sweep.state[1] = end, count
