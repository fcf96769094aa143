"""One TECH search: its tables, and the way from them back to the boundaries."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Longs
from mintalign.errors import MintalignError
from mintalign.search.tech import kernels
from mintalign.search.tech.costs import PieceCosts
from mintalign.search.tech.kernels import BEST, MEETING, QUEUED, Side

WORK_AT_ONCE = 2_000_000  # a few hundredths of a second, so that Ctrl-C is heard
TOKEN_BYTES = 28
_BOUND_BYTES = 8


@dataclass
class Effort:
    """Tokens expanded, costs of pieces computed, and the most tokens that were queued at once."""

    expanded: int = 0
    evaluated: int = 0
    peak_queue: int = 0


class Problem(NamedTuple):
    """Cut from the first of `positions` to the last, at a total cost of at most `limit`.

    `future` and `price` are as in `Side`; zeros bound nothing.
    """

    positions: Longs
    pieces: int
    limit: float
    future: Doubles
    price: float = 0.0

    @property
    def columns(self) -> int:
        return len(self.positions) - self.pieces

    def part(self, first: int, last: int, pieces: int, limit: float) -> "Problem":
        future = self.future[first : last + 1] - self.future[last]
        return Problem(self.positions[first : last + 1], pieces, limit, future, self.price)


def search_in_full(
    costs: PieceCosts,
    problem: Problem,
    memory: int,
    effort: Effort,
    *,
    bound: bool,
    two_sided: bool,
) -> Longs | None:
    """The boundaries by one of the variants that keep every token, or None if there are none."""
    cell_bytes = (TOKEN_BYTES + _BOUND_BYTES * (1 + bound)) * (1 + two_sided)
    if (needed := (problem.pieces + 1) * problem.columns * cell_bytes) > memory:
        raise _too_little(memory, needed, "; tech-ls and tech-relaxed need far less")
    backward = None
    if two_sided:
        mirrored = problem._replace(positions=problem.positions[::-1].copy())
        backward = _with_bounds(costs, _side(mirrored, problem.pieces + 1), bound)
    forward = _with_bounds(costs, _side(problem, problem.pieces + 1), bound)
    return _cut(costs, problem, forward, backward, effort)


def search_within(costs: PieceCosts, problem: Problem, memory: int, effort: Effort) -> Longs | None:
    """The boundaries with tables of at most `memory` bytes, by halves if all rows do not fit."""
    rows = memory // (problem.columns * TOKEN_BYTES)
    if rows > problem.pieces:
        return _cut(costs, problem, _side(problem, problem.pieces + 1), None, effort)
    if rows < 2:
        raise _too_little(memory, 2 * problem.columns * TOKEN_BYTES)
    halves = _halve(costs, problem, rows, effort)
    if halves is None:
        return None
    first, second = (search_within(costs, half, memory, effort) for half in halves)
    assert first is not None and second is not None
    return np.concatenate([first, second[1:]])


def _halve(
    costs: PieceCosts, problem: Problem, rows: int, effort: Effort
) -> tuple[Problem, Problem] | None:
    """The problems on each side of the best path's middle boundary, whose costs are then known."""
    side = _side(problem, rows)._replace(middle_spent=np.empty(problem.columns))
    total = _run(costs, problem, side, None, effort)
    if total == math.inf:
        return None
    row, column = problem.pieces // 2, int(side.origins.flat[side.counters[MEETING]])
    spent, last = float(side.middle_spent[column]), len(problem.positions) - 1
    return (
        problem.part(0, row + column, row, spent + costs.margin),
        problem.part(row + column, last, problem.pieces - row, total - spent + costs.margin),
    )


def _cut(
    costs: PieceCosts, problem: Problem, forward: Side, backward: Side | None, effort: Effort
) -> Longs | None:
    if _run(costs, problem, forward, backward, effort) == math.inf:
        return None
    boundaries = _back_to_start(forward)[::-1]
    if backward:
        boundaries += _back_to_start(backward)[1:]
    return np.array(boundaries)


def _back_to_start(side: Side) -> list[int]:
    last_row, column = divmod(int(side.counters[MEETING]), side.spent.shape[1])
    boundaries = []
    for row in range(last_row, -1, -1):
        boundaries.append(int(side.positions[row + column]))
        column = int(side.origins[row, column])
    return boundaries


def _run(
    costs: PieceCosts, problem: Problem, forward: Side, backward: Side | None, effort: Effort
) -> float:
    sides = [forward, backward or _side(problem, 0)]
    totals = np.array([math.inf, problem.limit])
    while not kernels.search(costs, sides[0], sides[1], problem.pieces, totals, WORK_AT_ONCE):
        pass
    counters = sides[0].counters + sides[1].counters
    effort.expanded += int(counters[kernels.EXPANDED])
    effort.evaluated += int(counters[kernels.EVALUATED])
    effort.peak_queue = max(effort.peak_queue, int(counters[kernels.PEAK]))
    return float(totals[BEST])


def _side(problem: Problem, rows: int) -> Side:
    shape = rows, problem.columns
    nothing = np.empty((0, 0))
    side = Side(
        problem.positions,
        problem.future,
        problem.price,
        lower=nothing,
        upper=nothing,
        spent=np.full(shape, math.inf),
        origins=np.zeros(shape, np.int32),
        middle_spent=np.empty(0),
        queue=np.full(2 * math.prod(shape), math.inf),
        counters=np.zeros(MEETING + 1, np.int64),
    )
    if rows:
        first_leaf = side.spent.size
        side.spent[0, 0] = 0
        side.queue[first_leaf >> np.arange(first_leaf.bit_length())] = 0
        side.counters[QUEUED] = 1
    return side


def _with_bounds(costs: PieceCosts, side: Side, with_lower: bool) -> Side:
    lower, upper = np.zeros(side.spent.shape), np.zeros(side.spent.shape)
    kernels.equal_width_bounds(costs, side.positions, lower, upper)
    # The lower bound needs a piece to cost no less than any piece inside it.
    use_lower = with_lower and not costs.is_custom
    return side._replace(lower=lower if use_lower else side.lower, upper=upper)


def _too_little(memory: int, needed: int, advice: str = "") -> MintalignError:
    return MintalignError(f"the search needs {needed:,} bytes and may use {memory:,}{advice}")
