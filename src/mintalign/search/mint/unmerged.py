"""A bound for graphs on which merging loses too much: decoding graphs and very long transcripts.

Viterbi runs backward over every state, 16 at a time, with no queue and no back-pointers. Only the
least cost to go of each column is kept. That is admissible though not consistent, and its slack
does not add up over the frames, so the search that follows expands a few tokens a frame.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.native import simd
from mintalign.native.kernel import inline_step, kernel
from mintalign.native.simd import LANES
from mintalign.search.mint.compact import GRID, CompactGraph, on_grid
from mintalign.search.mint.merged import CEILING, HUGE, SHAVE

# An emitting state with more arcs than this hands them to a hub, or its slice would be mostly idle.
_MOST_ARCS_A_LANE = 6
_FLOAT32_STEPS = 2**23  # from zero to the ceiling, with as many again for sums
_LOOPING_NATS = 640


class Vectors(NamedTuple):
    """Arcs in vectors of 16. Group g has those from `first[g]` up to `first[g + 1]`."""

    first: np.ndarray
    target: np.ndarray
    cost: Floats


class SlicedGraph(NamedTuple):
    """States as nodes: first the emitting ones, in slices of 16 that share a column, then hubs.

    A hub takes no frame, and comes after all hubs that it leads to.

    Attributes:
        node: of each state.
        first_slice: of each emitting column.
        loops: the self-loop of each emitting node.
        slices: the other arcs, with one node in each lane.
        hubs: a hub's arcs, side by side in the lanes.
        hub_column: -1 for a hub that stands in for an emitting state's arcs.
        ceiling, grid: costs above each frame's least stop at the one, and lie on the other.
    """

    node: Ints
    first_slice: np.ndarray
    loops: Floats
    slices: Vectors
    hubs: Vectors
    hub_column: Ints
    ceiling: float
    grid: float


def looping_ceiling(scale: float) -> float:
    """Where most states lead to each other, no cost to go is far above the least.

    A low ceiling allows a fine grid, and the rounding to a coarse one adds up over the frames.
    """
    return min(2.0 ** math.ceil(math.log2(max(_LOOPING_NATS * scale, 1))), CEILING)


def slice_graph(graph: CompactGraph, ceiling: float) -> SlicedGraph:
    grid = max(ceiling / _FLOAT32_STEPS, GRID)
    states, arcs, first_emitting = graph.links
    column = states["column"][:-1].astype(np.int32)
    source = np.arange(graph.state_count, dtype=np.int32).repeat(np.diff(states["first_arc"]))
    target, cost = (
        arcs["target"],
        _lowered(arcs["cost"].astype(np.float64), ceiling, grid).astype(np.float32),
    )
    is_loop = source == target
    looping, loop_cost = source[is_loop], cost[is_loop]
    source, target, cost = source[~is_loop], target[~is_loop], cost[~is_loop]
    fan = np.bincount(source, minlength=graph.state_count)
    rank = np.arange(len(source)) - _firsts(fan)[source]

    busy = first_emitting + np.flatnonzero(fan[first_emitting:] > _MOST_ARCS_A_LANE)
    hub_states = np.concatenate([np.arange(first_emitting)[::-1], busy])
    hub = np.full(graph.state_count, -1, np.int32)
    hub[hub_states] = np.arange(len(hub_states))
    lane_fan = np.where(hub < 0, fan, 1)
    node, first_slice = _place_by_column(column, lane_fan, first_emitting, len(graph.pdfs))
    emitting_nodes = int(first_slice[-1]) * LANES
    node[:first_emitting] = emitting_nodes + hub[:first_emitting]

    loops = np.full(emitting_nodes, np.inf, np.float32)
    np.minimum.at(loops, node[looping], loop_cost)
    widths = np.zeros(first_slice[-1], np.int64)
    np.maximum.at(widths, node[first_emitting:] // LANES, lane_fan[first_emitting:])
    slices, hubs = _blank(widths), _blank(-(-fan[hub_states] // LANES))

    def lane_of(state: np.ndarray, nth: np.ndarray | int) -> np.ndarray:
        return (slices.first[node[state] // LANES] + nth) * LANES + node[state] % LANES

    own = hub[source] < 0
    _fill(slices, lane_of(source[own], rank[own]), node[target[own]], cost[own])
    _fill(slices, lane_of(busy, 0), emitting_nodes + hub[busy], 0)
    _fill(hubs, hubs.first[hub[source[~own]]] * LANES + rank[~own], node[target[~own]], cost[~own])
    hub_column = np.where(hub_states < first_emitting, column[hub_states], -1)
    return SlicedGraph(node, first_slice, loops, slices, hubs, hub_column, ceiling, grid)


@inline_step
def _lowered(cost: Any, ceiling: float, grid: float) -> Any:
    """A cost in float64, or an array of them, as the search counts it and then down to the grid."""
    counted = on_grid(np.maximum(np.minimum(cost, HUGE), -HUGE))
    excess = np.maximum(np.abs(counted) - ceiling / 2, 0)
    return np.floor((counted - 2 * SHAVE * excess) / grid) * grid


def _firsts(sizes: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(sizes))


def _place_by_column(
    column: Ints, fan: np.ndarray, first_emitting: int, columns: int
) -> tuple[Ints, np.ndarray]:
    """Within a column, states with like numbers of arcs share a slice."""
    order = first_emitting + np.lexsort((fan[first_emitting:], column[first_emitting:]))[::-1]
    sizes = np.bincount(column[first_emitting:], minlength=columns)
    first_slice = _firsts(-(-sizes // LANES))
    rank = np.arange(len(order)) - (len(order) - np.cumsum(sizes))[column[order]]
    node = np.empty(len(column), np.int32)
    node[order] = first_slice[column[order]] * LANES + rank
    return node, first_slice


def _blank(vectors: np.ndarray) -> Vectors:
    size = int(vectors.sum()) * LANES
    return Vectors(_firsts(vectors), np.zeros(size, np.uint32), np.full(size, np.inf, np.float32))


def _fill(vectors: Vectors, at: np.ndarray, target: np.ndarray, cost: np.ndarray | int) -> None:
    vectors.target[at], vectors.cost[at] = target, cost


def closing_costs(graph: SlicedGraph, goal: int, summary: Floats) -> Floats:
    """[2, nodes]: the cost to go of each node after the last frame, and room for one more frame."""
    nodes = -(-(len(graph.loops) + len(graph.hub_column)) // LANES) * LANES
    to_go = simd.aligned_empty((2, nodes), np.float32)
    to_go[:] = graph.ceiling
    to_go[0, graph.node[goal]] = 0
    _close(graph, to_go[0], summary)
    return to_go


@kernel
def _close(graph: SlicedGraph, to_go: Floats, summary: Floats) -> None:
    _pass_hubs(graph, to_go, summary, True)


@kernel
def sweep_back(
    graph: SlicedGraph, costs: Floats, to_go: Floats, summaries: Floats, base: Doubles
) -> None:
    """Go back over the frames of `costs` [frames, emitting columns], from `to_go[0]` and into it.

    `summaries` and `base` have one more row, which is given, and get the others.
    """
    later, earlier = to_go[0], to_go[1]
    for frame in range(len(costs) - 1, -1, -1):
        # What is taken off keeps the numbers small. Any amount on the grid would be correct.
        drift = min(_least(summaries[frame + 1]), graph.ceiling) + _lowered(
            _least(costs[frame]), graph.ceiling, graph.grid
        )
        summaries[frame, :] = graph.ceiling
        _pass_slices(graph, costs[frame], drift, later, earlier, summaries[frame])
        _pass_hubs(graph, earlier, summaries[frame], False)
        base[frame] = base[frame + 1] + drift
        later, earlier = earlier, later
    if len(costs) % 2 == 1:
        for node in range(len(later)):
            earlier[node] = later[node]


@inline_step
def _least(numbers: Floats) -> float:
    least = HUGE
    for number in numbers:
        least = number if number < least else least
    return least


@inline_step
def _pass_slices(
    graph: SlicedGraph, costs: Floats, drift: float, later: Floats, to_go: Floats, summary: Floats
) -> None:
    for column in range(len(costs)):
        emission = np.float32(
            _lowered(np.float64(costs[column]), graph.ceiling, graph.grid) - drift
        )
        least = simd.splat(np.float32(graph.ceiling))
        for group in range(graph.first_slice[column], graph.first_slice[column + 1]):
            stay = simd.load(graph.loops, group * LANES) + simd.load(later, group * LANES)
            total = simd.minimum(
                _onward(graph.slices, group, later, stay) + emission, graph.ceiling
            )
            simd.store(to_go, group * LANES, total)
            least = simd.minimum(least, total)
        summary[column] = simd.smallest(least)


@inline_step
def _pass_hubs(graph: SlicedGraph, to_go: Floats, summary: Floats, may_end: bool) -> None:
    for hub in range(len(graph.hub_column)):
        node, column = len(graph.loops) + hub, graph.hub_column[hub]
        known = simd.splat(to_go[node] if may_end else np.float32(graph.ceiling))
        to_go[node] = simd.smallest(_onward(graph.hubs, hub, to_go, known))
        if column >= 0:
            summary[column] = min(summary[column], to_go[node])


@inline_step
def _onward(arcs: Vectors, group: int, to_go: Floats, best: simd.Vector) -> simd.Vector:
    for vector in range(arcs.first[group], arcs.first[group + 1]):
        at = vector * LANES
        reached = simd.gather(to_go, arcs.target, at)
        best = simd.minimum(simd.load(arcs.cost, at) + reached, best)
    return best
