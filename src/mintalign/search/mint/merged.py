"""The merged-graph bound: Viterbi, backward, on the graph with each column's states as one.

Every real path is a path there at no higher cost, so the result never overestimates the cost to
go and is consistent. That holds with optimistic scores too, and with every rounding downward.
"""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.native import simd
from mintalign.native.kernel import Callback, inline_step, kernel
from mintalign.native.simd import LANES
from mintalign.native.transpose import SCRATCH_ITEMS
from mintalign.scoring import TILE, Request, Scores, ask, dense_request, frames_as_rows
from mintalign.search.mint import hashing
from mintalign.search.mint.cache import ScoreCache
from mintalign.search.mint.compact import CompactGraph, Links, leaving

# A row holds costs above its best, on a grid and up to a ceiling at which float32 adds exactly.
CEILING = 8192.0
COARSE = 2.0**-10
# Larger terms give up more than their sums can round by.
SHAVE = 2.0**-20
HUGE = 1e30
_ARC = np.dtype(
    [("source", np.uint32), ("target", np.uint32), ("cost", np.float32), ("rank", np.int32)]
)


class MergedGraph(NamedTuple):
    """The cheapest arc between each pair of columns.

    Attributes:
        loops: from each emitting column to itself.
        next_column, next_cost: one more arc from each, which is all that most have.
        steps: the other arcs that leave emitting columns.
        jumps: arcs that leave non-emitting columns, each after all that leave its target.
        reach: as in CompactGraph.
    """

    loops: Floats
    next_column: np.ndarray
    next_cost: Floats
    steps: np.ndarray
    jumps: np.ndarray
    reach: Ints


def merge(graph: CompactGraph) -> MergedGraph:
    most = min(len(graph.links.arcs), graph.column_count**2)
    loops = np.full(-(-len(graph.pdfs) // LANES) * LANES, np.inf, np.float32)
    arcs = np.empty(most, _ARC)
    fans = np.zeros(graph.column_count, np.int32)
    arcs = arcs[: _merge(graph.links, loops, arcs, fans, hashing.new_table(most))]
    steps = int(fans[: len(loops)].sum())
    # All columns' first arcs, then their second: the processor need not wait for the one before.
    ranked = arcs.take(arcs["rank"][:steps].argsort(kind="stable"))
    firsts = ranked[: np.count_nonzero(fans[: len(loops)])]
    next_column, next_cost = np.zeros(len(loops), np.uint32), np.full_like(loops, np.inf)
    next_column[firsts["source"]], next_cost[firsts["source"]] = firsts["target"], firsts["cost"]
    others = ranked[len(firsts) :], arcs[steps:].copy()
    return MergedGraph(loops, next_column, next_cost, *others, graph.reach)


def fill_backward(
    merged: MergedGraph,
    scores: Scores,
    cache: ScoreCache,
    around: tuple[int, int],
    rows: Floats,
    base: Doubles,
) -> None:
    """From the last of `rows` [frames + 1, columns] and `base`, work out all that come before.

    The bound for a token that is about to emit frame t is `base[t] + rows[t, column]`.
    `around` gives the number of frames before those of `scores`, and after.
    """
    request = dense_request(cache.pdfs)
    costs = simd.aligned_empty((TILE, len(merged.loops)), np.float32)
    scratch = simd.aligned_empty((SCRATCH_ITEMS,), np.float32)
    optimistic = scores.bind(request, optimistic=True)
    _fill(merged, request, optimistic, cache, around, costs, scratch, rows, base)


@inline_step
def _rounded_down(cost: float) -> float:
    """A cost in float64 on the coarse grid."""
    finite = np.maximum(np.minimum(cost, np.float64(HUGE)), -HUGE)
    return np.floor((finite - np.abs(finite) * SHAVE) * (1 / COARSE)) * COARSE


@kernel
def _merge(links: Links, loops: Floats, arcs: np.ndarray, fans: Ints, seen: np.ndarray) -> int:
    size = 0
    for state in range(len(links.states) - 2, -1, -1):
        column = links.states[state].column
        for link in leaving(links, state):
            cost = _rounded_down(link.cost)
            if link.column == column:
                loops[column] = min(loops[column], cost)
                continue
            slot = seen[hashing.find(seen, hashing.pair(column, link.column))]
            if slot.value == 0:
                arcs[size].source, arcs[size].target, arcs[size].cost = column, link.column, cost
                arcs[size].rank = fans[column]
                fans[column] += 1
                size += 1
                slot.key, slot.value = hashing.pair(column, link.column), size
            arcs[slot.value - 1].cost = min(arcs[slot.value - 1].cost, cost)
    return size


@kernel
def _fill(
    merged: MergedGraph,
    request: Request,
    optimistic: Callback,
    cache: ScoreCache,
    around: tuple[int, int],
    costs: Floats,
    scratch: Floats,
    rows: Floats,
    base: Doubles,
) -> None:
    frames = len(base) - 1
    _relax(merged.jumps, rows[frames], rows[frames])
    for tile in range((frames + TILE - 1) // TILE - 1, -1, -1):
        done, left = around[0] + (tile + 1) * TILE, around[1] + frames - tile * TILE
        ask(request, optimistic, tile, 1, _list_unknown(merged, cache, tile, done, left, request))
        frames_as_rows(request.out, 0, costs, 0, scratch)
        for frame in range(min(frames, (tile + 1) * TILE) - 1, tile * TILE - 1, -1):
            for column in range(0, rows.shape[1], LANES):
                simd.prefetch(rows, (frame - 2) * rows.shape[1] + column)
            best = _step_back(merged, costs[frame % TILE], rows[frame], rows[frame + 1])
            base[frame] = base[frame + 1] + best


@inline_step
def _list_unknown(
    merged: MergedGraph, cache: ScoreCache, tile: int, done: int, left: int, request: Request
) -> int:
    """Ask for the pdfs whose costs in this tile matter and are not known. Fill in the others.

    A pdf matters if it can be reached in `done` frames and can end in `left`. A first pass leaves
    exact scores near the best path, which is where slack would add up.
    """
    count = 0
    for column in range(len(cache.pdfs)):
        slot = cache.slots[tile, column]
        if merged.reach[column, 0] > done or merged.reach[column, 1] > left:
            simd.store(request.out, column * TILE, simd.splat_wide(np.float32(HUGE)))
        elif slot != 0:
            simd.store(request.out, column * TILE, simd.load_wide(cache.values, slot * TILE))
        else:
            request.pdfs[count], request.rows[count] = cache.pdfs[column], column
            count += 1
    return count


@inline_step
def _step_back(merged: MergedGraph, costs: Floats, row: Floats, later: Floats) -> float:
    """Fill `row` from the next frame's, less its best, which is returned."""
    emitting = len(merged.loops)
    for at in range(0, emitting, LANES):
        stay = simd.load(merged.loops, at) + simd.load(later, at)
        move = simd.load(merged.next_cost, at) + simd.gather(later, merged.next_column, at)
        simd.store(row, at, simd.minimum(stay, move))
    _relax(merged.steps, row, later)
    lowest = simd.splat(np.float32(HUGE))
    for at in range(0, emitting, LANES):
        cost = simd.maximum(simd.minimum(simd.load(costs, at), HUGE), -HUGE)
        cost = simd.minimum(cost * (1 - SHAVE), cost * (1 + SHAVE))
        total = simd.multiply_add(simd.floor(cost * (1 / COARSE)), COARSE, simd.load(row, at))
        simd.store(row, at, total)
        lowest = simd.minimum(lowest, total)
    best = simd.smallest(lowest)
    for at in range(0, emitting, LANES):
        simd.store(row, at, simd.minimum(simd.load(row, at) - best, CEILING))
    for at in range(emitting, len(row), LANES):
        simd.store(row, at, simd.splat(np.float32(CEILING)))
    _relax(merged.jumps, row, row)
    return best


@inline_step
def _relax(arcs: np.ndarray, row: Floats, onward: Floats) -> None:
    for arc in arcs:
        known, offered = row[arc.source], arc.cost + onward[arc.target]
        row[arc.source] = offered if offered < known else known
