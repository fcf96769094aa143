"""IDP's pass in two forms: over all graphs at once, and over one with a way back.

Each finds the least of `cost - epsilon * frames` over all segments. In both, frame `t` is row
`t % len(table)`, so a table may hold just the latest frames.
"""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints, Longs
from mintalign.native import simd
from mintalign.native.kernel import inline_step, kernel
from mintalign.native.simd import LANES
from mintalign.search.idp.patterns import OUTSIDE, Arcs, Lanes


class Tokens(NamedTuple):
    """The best path into each state, as [2, states] for even and odd frames.

    Attributes:
        age: how many frames the path has taken.
    """

    cost: Floats
    age: Floats


class Regions(NamedTuple):
    """For each graph, frames that hold all of its pending matches. `last` is 0 if it has none."""

    first: Longs
    last: Longs


class Trellis(NamedTuple):
    """Work arrays, flat: two frames' costs, each cell's predecessor, and each frame's state.

    Attributes:
        span: the first frame of the path that was found, and the one after its last.
    """

    cost: Doubles
    came_from: Ints
    path: Ints
    span: Longs


@kernel
def sweep(
    lanes: Lanes,
    exits: Arcs,
    table: Floats,
    frames: tuple[int, int],
    epsilon: float,
    tokens: Tokens,
    regions: Regions,
) -> None:
    """Carry the tokens over `frames`, and widen a graph's region by each path that beats 0."""
    for frame in range(frames[0], frames[1]):
        row, now = table[frame % len(table)], frame & 1
        old = Tokens(tokens.cost[1 - now], tokens.age[1 - now])
        new = Tokens(tokens.cost[now], tokens.age[now])
        _follow_chains(lanes, row, np.float32(epsilon), old, new)
        _follow_others(lanes, row, np.float32(epsilon), old, new)
        for way in range(len(exits.source)):
            state, graph = exits.source[way], exits.target[way]
            if new.cost[state] + exits.cost[way] < 0:
                start = frame + 1 - int(new.age[state])
                if regions.last[graph] == 0 or start < regions.first[graph]:
                    regions.first[graph] = start
                regions.last[graph] = frame + 1


@inline_step
def _follow_chains(
    lanes: Lanes, row: Floats, epsilon: np.float32, old: Tokens, new: Tokens
) -> None:
    for state in range(LANES, len(lanes.pdf), LANES):
        staying = simd.load(old.cost, state) + simd.load(lanes.loop, state)
        arriving = simd.load(old.cost, state - 1) + simd.load(lanes.advance, state)
        age_staying, age_arriving = simd.load(old.age, state), simd.load(old.age, state - 1)
        emitted = simd.gather(row, lanes.pdf, state) - epsilon
        simd.store(new.cost, state, simd.minimum(arriving, staying) + emitted)
        simd.store(
            new.age, state, simd.where_less(arriving, staying, age_arriving, age_staying) + 1
        )


@inline_step
def _follow_others(
    lanes: Lanes, row: Floats, epsilon: np.float32, old: Tokens, new: Tokens
) -> None:
    arcs = lanes.others
    for arc in range(len(arcs.source)):
        source, target = arcs.source[arc], arcs.target[arc]
        cost = old.cost[source] + arcs.cost[arc] + (row[lanes.pdf[target]] - epsilon)
        if cost < new.cost[target]:
            new.cost[target], new.age[target] = cost, old.age[source] + 1


@kernel
def cheapest_segment(
    arcs: Arcs,
    exits: Arcs,
    pdf: Ints,
    first_state: int,
    table: Floats,
    frames: tuple[int, int],
    epsilon: float,
    trellis: Trellis,
) -> float:
    """The pass for one graph, whose states `pdf` covers. Infinite if no path fits `frames`.

    In the trellis the graph's states count from 1, after OUTSIDE.
    """
    width, shift = len(pdf) + 1, first_state - 1
    old, new = trellis.cost[:width], trellis.cost[width : 2 * width]
    old[:] = np.inf
    best, best_state, best_frame = np.inf, 0, 0
    for frame in range(frames[1] - frames[0]):
        old[OUTSIDE] = 0
        new[:] = np.inf
        for arc in range(len(arcs.source)):
            source, target = max(arcs.source[arc] - shift, OUTSIDE), arcs.target[arc] - shift
            if old[source] + arcs.cost[arc] < new[target]:
                new[target] = old[source] + arcs.cost[arc]
                trellis.came_from[frame * width + target] = source
        row = table[(frames[0] + frame) % len(table)]
        for state in range(1, width):
            new[state] += row[pdf[state - 1]] - epsilon
        for way in range(len(exits.source)):
            state = exits.source[way] - shift
            if new[state] + exits.cost[way] < best:
                best, best_state, best_frame = new[state] + exits.cost[way], state, frame
        old, new = new, old

    trellis.span[1] = frames[0] + best_frame + 1
    while best_state != OUTSIDE:
        trellis.path[best_frame] = best_state + shift
        best_state = trellis.came_from[best_frame * width + best_state]
        best_frame -= 1
    trellis.span[0] = frames[0] + best_frame + 1
    return best
