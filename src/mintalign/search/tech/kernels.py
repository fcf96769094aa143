"""The best-first search of TECH.

A token (row, column) says that the first `row + column` steps between the positions lie in `row`
pieces. The columns stop where too few steps would be left for the other pieces. A backward search
is a forward one over the reversed positions, so its table is the forward table turned around.

One expansion lowers the priorities of a whole run of tokens, so the queue is a tournament tree over
the table's own cells: a heap would fill with stale copies.
"""

import math
from typing import NamedTuple

from mintalign.arrays import Doubles, Ints, Longs
from mintalign.native.kernel import inline_step, kernel, step
from mintalign.search.tech.costs import PieceCosts, piece_cost

# Places in Side.counters, and in the totals that the two sides share.
OLDEST_ROW, CURSOR, EXPANDED, EVALUATED, QUEUED, PEAK, MEETING = range(7)
BEST, LIMIT = range(2)


class Side(NamedTuple):
    """One direction of the search. Its tables are [rows, columns], and may be a ring of few rows.

    Attributes:
        positions: where a boundary may lie.
        future, price: `future[position] - price * pieces_left` is a lower bound on the rest.
        lower, upper: bounds on the rest for each token, or empty.
        spent: each token's best cost so far.
        origins: the column of its parent or, in a ring, of its path's token in the middle row.
        middle_spent: in a ring, what the tokens of the middle row had cost. Else it is empty.
        queue: cell `c` is leaf `spent.size + c`, and a node holds the least priority under it.
    """

    positions: Longs
    future: Doubles
    price: float
    lower: Doubles
    upper: Doubles
    spent: Doubles
    origins: Ints
    middle_spent: Doubles
    queue: Doubles
    counters: Longs


@kernel
def search(
    costs: PieceCosts, forward: Side, backward: Side, pieces: int, totals: Doubles, work: int
) -> bool:
    """Go on for about `work` steps, and say whether the search has ended.

    If `backward` has no cells, only the forward side runs.
    """
    two_sided = backward.spent.size > 0
    while work > 0:
        best_open = forward.queue[1]
        if two_sided and forward.lower.size > 0:  # priorities with a bound must not be added
            best_open = max(best_open, backward.queue[1])
        elif two_sided:
            best_open += backward.queue[1]
        if best_open >= totals[BEST]:
            return True
        if two_sided and backward.counters[EXPANDED] < forward.counters[EXPANDED]:
            work -= _advance(costs, backward, forward.spent, pieces, totals)
            forward.counters[MEETING] = forward.spent.size - 1 - backward.counters[MEETING]
        else:
            work -= _advance(costs, forward, backward.spent, pieces, totals)
            backward.counters[MEETING] = forward.spent.size - 1 - forward.counters[MEETING]
    return False


@step
def _advance(costs: PieceCosts, side: Side, other: Doubles, pieces: int, totals: Doubles) -> int:
    """Expand the best token or, if its children would not fit in the ring, one of the earliest."""
    rows, columns = side.spent.shape
    oldest = side.counters[OLDEST_ROW]
    ring_row, column = divmod(_best_cell(side.queue), columns)
    row = oldest + (ring_row - oldest) % rows
    if row + 1 - oldest >= rows or side.counters[CURSOR] > 0:
        row, column = oldest, _next_in_oldest_row(side)
        if column == columns:
            return columns
    _close(side.queue, row % rows * columns + column)
    side.counters[QUEUED] -= 1
    side.counters[EXPANDED] += 1
    evaluated = _expand(costs, side, other, pieces, totals, row, column)
    side.counters[EVALUATED] += evaluated
    side.counters[PEAK] = max(side.counters[PEAK], side.counters[QUEUED])
    return evaluated + 1


@inline_step
def _next_in_oldest_row(side: Side) -> int:
    """The column of its next open token. Past the last, the row is freed for reuse."""
    rows, columns = side.spent.shape
    ring_row = side.counters[OLDEST_ROW] % rows
    first_leaf = side.spent.size + ring_row * columns
    for column in range(side.counters[CURSOR], columns):
        if side.queue[first_leaf + column] < math.inf:
            side.counters[CURSOR] = column + 1
            return column
    side.spent[ring_row, :] = math.inf
    side.counters[OLDEST_ROW] += 1
    side.counters[CURSOR] = 0
    return columns


@inline_step
def _expand(
    costs: PieceCosts,
    side: Side,
    other: Doubles,
    pieces: int,
    totals: Doubles,
    row: int,
    column: int,
) -> int:
    """Try each next piece, and return how many that was. A closed token reopens if it improves."""
    rows, columns = side.spent.shape
    here, below, pieces_left = row % rows, (row + 1) % rows, pieces - row - 1
    spent, start = side.spent[here, column], side.positions[row + column]
    origin = column
    if side.middle_spent.size > 0 and row == pieces // 2:
        side.middle_spent[column] = spent
    elif side.middle_spent.size > 0:
        origin = side.origins[here, column]
    if side.upper.size > 0:
        totals[LIMIT] = min(totals[LIMIT], spent + side.upper[row, column] + costs.margin)
    limit = min(totals[LIMIT], totals[BEST])
    # A squared error is at least the sum of its parts', so no longer piece can make this up.
    hopeless = math.inf if costs.table.size > 0 else limit + side.price + costs.margin

    first = column if pieces_left > 0 else columns - 1
    for child in range(first, columns):
        total = spent + piece_cost(costs, start, side.positions[row + 1 + child])
        priority = total + (side.future[row + 1 + child] - side.price * pieces_left)
        if priority > hopeless:
            return child + 1 - first
        if total >= side.spent[below, child]:
            continue
        if side.lower.size > 0:
            priority += side.lower[row + 1, child]
        if priority <= limit:
            side.spent[below, child] = total
            side.origins[below, child] = origin
            side.counters[QUEUED] += _open(side.queue, below * columns + child, priority)
            rest = 0.0 if pieces_left == 0 else math.inf
            if other.size > 0:
                rest = other[pieces_left, columns - 1 - child]
            if total + rest < totals[BEST]:
                totals[BEST] = total + rest
                side.counters[MEETING] = below * columns + child
    return columns - first


@inline_step
def _open(queue: Doubles, cell: int, priority: float) -> bool:
    """Queue a cell or lower its priority, and say whether it is new to the queue."""
    node = len(queue) // 2 + cell
    is_new = queue[node] == math.inf
    while node > 0 and priority < queue[node]:
        queue[node] = priority
        node >>= 1
    return is_new


@inline_step
def _close(queue: Doubles, cell: int) -> None:
    node = len(queue) // 2 + cell
    queue[node] = math.inf
    while node > 1:
        queue[node >> 1] = min(queue[node], queue[node ^ 1])
        node >>= 1


@inline_step
def _best_cell(queue: Doubles) -> int:
    node = 1
    while node < len(queue) // 2:
        node = 2 * node + (queue[2 * node + 1] <= queue[2 * node])
    return node - len(queue) // 2


@kernel
def equal_width_bounds(costs: PieceCosts, positions: Longs, lower: Doubles, upper: Doubles) -> None:
    """The least and the sum of the costs when each token's rest is cut into equal widths.

    Past its first piece, such a cut is the equal-width cut of a token in the next row.
    """
    pieces, columns = lower.shape[0] - 1, lower.shape[1]
    for row in range(pieces - 1, -1, -1):
        for column in range(columns):
            child = column + (columns - 1 - column) // (pieces - row)
            cost = piece_cost(costs, positions[row + column], positions[row + 1 + child])
            upper[row, column] = cost + upper[row + 1, child]
            lower[row, column] = cost if row == pieces - 1 else min(cost, lower[row + 1, child])
