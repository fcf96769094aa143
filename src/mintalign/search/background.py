"""Viterbi over a bigram of pdfs, in either direction, as a yardstick for keywords.

Any pdf may also follow the best one at a fixed cost. A state that is worse than that can lead
nowhere, so only a few dozen need their arcs followed, and the result is still exact.
"""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Bools, Floats, Ints
from mintalign.native import simd
from mintalign.native.kernel import inline_step, kernel
from mintalign.native.simd import LANES

JUMP_COST = 8.0

_BITS = 24  # that a float32 holds exactly


class Bigram(NamedTuple):
    """Arcs by source. `word_edge` is the cost of crossing into another word from each pdf."""

    first_arc: Ints
    target: Ints
    cost: Floats
    word_edge: Floats

    @classmethod
    def of(
        cls, source: Ints, target: Ints, cost: Floats, between_words: Bools, width: int
    ) -> "Bigram":
        """`width` is the number of pdfs, rounded up to whole vectors."""
        order = np.argsort(source, kind="stable")
        order = order[cost[order] < JUMP_COST]
        first_arc = np.searchsorted(source[order], np.arange(width + 1)).astype(np.int32)
        word_edge = np.full(width, JUMP_COST, np.float32)
        np.minimum.at(word_edge, source[between_words], cost[between_words])
        return cls(first_arc, target[order], cost[order], word_edge)


class Walk(NamedTuple):
    """Attributes:
    cost: [width] of the best path into each pdf, over that of the best path of all.
    arrivals: [any, width] the same before each of the latest frames was emitted.
    beam: the cost from which a pdf's arcs are not followed. JUMP_COST loses nothing.
    """

    cost: Floats
    arrivals: Floats
    active: np.ndarray
    marks: Ints
    beam: float

    @classmethod
    def start(cls, bigram: Bigram, kept_frames: int = 1, beam: float = JUMP_COST) -> "Walk":
        width = len(bigram.word_edge)
        costs = simd.aligned_empty((kept_frames + 1, width), np.float32)
        costs[0] = 0
        active, marks = np.empty(width, np.uint32), np.empty(LANES, np.int32)
        return cls(costs[0], costs[1:], active, marks, beam)


@kernel
def walk(
    bigram: Bigram, state: Walk, table: Floats, frames: tuple[int, int, int], edge_column: int
) -> None:
    """Go through `range(*frames)`, where frame `t` is `table[t % len(table)]`.

    Each row's `edge_column` gets the cost of a word's edge just beyond that frame. Going forward,
    the whole row is first lowered by what the frame costs the best path.
    """
    count = _select(state)
    for frame in range(frames[0], frames[1], frames[2]):
        row, arrivals = table[frame % len(table)], state.arrivals[frame % len(state.arrivals)]
        _arrive(bigram, state, count, arrivals)
        best = _emit(arrivals, row, state.cost)
        _lower(state.cost, best)
        if frames[2] > 0:
            _lower(row, best)
        count = _select(state)
        edge = JUMP_COST
        for pdf in state.active[:count]:
            edge = min(edge, float(state.cost[pdf] + bigram.word_edge[pdf]))
        row[edge_column] = edge


@kernel
def trace_back(backward: Bigram, arrivals: Floats, table: Floats, path: Ints) -> None:
    """The pdfs of the best path over the first rows, after a walk forward that kept them all."""
    pdf = -1
    for frame in range(len(path) - 1, -1, -1):
        arrived, row = arrivals[frame], table[frame]
        best, before = np.float32(JUMP_COST), -1
        if pdf >= 0:
            if arrived[pdf] + row[pdf] < best:
                best, before = arrived[pdf] + row[pdf], pdf
            for arc in range(backward.first_arc[pdf], backward.first_arc[pdf + 1]):
                source = backward.target[arc]
                if arrived[source] + row[source] + backward.cost[arc] < best:
                    best, before = arrived[source] + row[source] + backward.cost[arc], source
        path[frame] = pdf = before if before >= 0 else _cheapest(arrived, row)


@inline_step
def _cheapest(arrived: Floats, row: Floats) -> int:
    best = 0
    for pdf in range(len(arrived)):
        if arrived[pdf] + row[pdf] < arrived[best] + row[best]:
            best = pdf
    return best


@inline_step
def _select(state: Walk) -> int:
    """List the pdfs that can lead somewhere. Each lane marks its own in the bits of a number."""
    count, zero = 0, simd.splat(np.float32(0))
    for first in range(0, len(state.cost), _BITS * LANES):
        marks = zero
        for pdf in range(min(first + _BITS * LANES, len(state.cost)) - LANES, first - 1, -LANES):
            marks += marks + simd.where_less(simd.load(state.cost, pdf), state.beam, zero + 1, zero)
        simd.store(state.marks, 0, simd.convert(marks))
        for lane in range(LANES):
            bits = state.marks[lane]
            while bits:
                state.active[count] = first + simd.lowest_bit(bits) * LANES + lane
                count += 1
                bits &= bits - 1
    return count


@inline_step
def _arrive(bigram: Bigram, state: Walk, count: int, arrivals: Floats) -> None:
    for pdf in range(0, len(arrivals), LANES):
        simd.store(arrivals, pdf, simd.minimum(simd.load(state.cost, pdf), JUMP_COST))
    for source in state.active[:count]:
        so_far = state.cost[source]
        for arc in range(bigram.first_arc[source], bigram.first_arc[source + 1]):
            target = np.uint32(bigram.target[arc])
            arrivals[target] = min(arrivals[target], so_far + bigram.cost[arc])


@inline_step
def _emit(arrivals: Floats, row: Floats, cost: Floats) -> float:
    best = simd.splat(np.float32(np.inf))
    for pdf in range(0, len(cost), LANES):
        total = simd.load(arrivals, pdf) + simd.load(row, pdf)
        simd.store(cost, pdf, total)
        best = simd.minimum(best, total)
    return simd.smallest(best)


@inline_step
def _lower(costs: Floats, amount: float) -> None:
    for index in range(0, len(costs), LANES):
        simd.store(costs, index, simd.load(costs, index) - amount)
