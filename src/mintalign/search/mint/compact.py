"""The form of a graph that the searches run on.

- Costs lie on a grid of 2 ** -16, as scores do. Sums are then exact in float64, so they do not
  depend on the order of the search, ties are real ties, and pruning needs no margin.
- A non-emitting state with few ways through it is bypassed: each way becomes one arc.
- Final costs become arcs into one non-emitting goal state.
- Non-emitting states come first, each before all that it leads to.
- States that the bound merges share a column: emitting ones by pdf, others by where they lead.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints, Longs
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.native.kernel import inline_step, kernel, step, view_step
from mintalign.native.simd import LANES
from mintalign.search.mint import hashing

GRID = 2.0**-16
NEVER = 2**31 - 1

# Indices are unsigned, which spares kernels the test for negative ones.
_STATE = np.dtype([("first_arc", np.uint32), ("column", np.uint32), ("frames_to_end", np.int32)])
_ARC = np.dtype([("target", np.uint32), ("column", np.uint32), ("cost", np.float32)])
_LONGEST_BYPASS = 24
_SPARE_ARCS = 4


class Links(NamedTuple):
    """What kernels read. `states` ends with one more, whose `first_arc` closes the last run."""

    states: np.ndarray
    arcs: np.ndarray
    first_emitting: int


class _Original(NamedTuple):
    """The graph with its goal state, its arcs grouped by source, and the fate of each state.

    `number` is -1 for a bypassed state; `ways` is then the number of arcs that replace an arc
    into it, and otherwise 1.
    """

    target: Ints
    cost: Floats
    first_out: Ints
    outgoing: Ints
    number: Ints
    ways: Ints


class _Incoming(NamedTuple):
    source: Ints
    first_in: Ints
    incoming: Ints


class Cycle(Exception):
    """The graph has a cycle of states that emit nothing."""


@dataclass(frozen=True, eq=False)
class CompactGraph:
    """Attributes:
    pdfs: of each emitting column.
    reach: [emitting columns, 2] the fewest frames from the start, and to the end, with its own.
    kept: each state's original number.
    """

    links: Links
    start: int
    pdfs: Ints
    reach: Ints
    column_count: int
    largest_fan: int
    kept: Ints
    _original: _Original
    _arc_count: int

    @property
    def state_count(self) -> int:
        return len(self.kept)

    @property
    def goal(self) -> int:
        return self.links.first_emitting - 1

    @property
    def frames_needed(self) -> int:
        return int(self.links.states["frames_to_end"][self.start])

    def original_arcs(self, arcs: Ints) -> Ints:
        """A whole path, as the arcs of the graph that this was made from."""
        found, size = np.empty(0, np.int32), 2 * len(arcs) + 16
        while size > len(found):
            found = np.empty(size, np.int32)
            size = _restore(self.links, self._original, self.kept, self.start, arcs, found)
        return found[:size][found[:size] < self._arc_count]


def compact(graph: Graph) -> CompactGraph:
    """Raises Cycle. The caller has checked that the pdfs are no more than its scores have."""
    ends, size = np.flatnonzero(graph.final < np.inf).astype(np.int32), graph.state_count + 1
    pdf = np.concatenate([graph.pdf, [NON_EMITTING]], dtype=np.int32)
    source = np.concatenate([graph.source, ends])
    target = np.concatenate([graph.target, np.full(len(ends), size - 1, np.int32)])
    cost = np.concatenate([graph.cost, graph.final[ends]])
    first_out, number, ways = (np.zeros(size + 1, np.int32) for _ in range(3))
    original = _Original(target, cost, first_out, np.empty_like(source), number, ways)
    back = _Incoming(source, np.zeros(size + 1, np.int32), np.empty_like(source))
    kept, frames = np.empty(size, np.int32), np.empty((2, size), np.int32)
    work, counts = np.zeros(2 * size + 2, np.int32), np.zeros(3, np.int64)
    if not _plan(pdf, graph.start, original, back, kept, frames, work, counts):
        raise Cycle
    del back, source, work

    first_emitting, state_count, arc_count = counts.tolist()
    kept = kept[:state_count].copy()
    links = Links(np.zeros(state_count + 1, _STATE), np.empty(arc_count, _ARC), first_emitting)
    is_used = np.bincount(pdf + 1)[1:] > 0
    pdfs = np.flatnonzero(is_used).astype(np.int32)
    reach = np.full((len(pdfs), 2), NEVER, np.int32)
    _label(links, kept, pdf, is_used.cumsum(), frames, reach)
    padded = -(-len(pdfs) // LANES) * LANES
    columns = _connect(links, original, kept, padded, hashing.new_table(first_emitting))
    first_arc, start = links.states["first_arc"], int(number[graph.start])
    fan = int((first_arc[1:] - first_arc[:-1]).max())
    return CompactGraph(links, start, pdfs, reach, columns, fan, kept, original, len(graph.cost))


@kernel
def _plan(
    pdf: Ints,
    start: int,
    original: _Original,
    back: _Incoming,
    kept: Ints,
    frames: Ints,
    work: Ints,
    counts: np.ndarray,
) -> bool:
    """Choose and number the states to keep. False if non-emitting states form a cycle."""
    _group(back.source, original.first_out, original.outgoing)
    _group(original.target, back.first_in, back.incoming)
    order = frames[0]  # free until the end
    non_emitting = _successors_first(pdf, original, back, order, work)
    if non_emitting < 0:
        return False
    work[:] = 0
    original.ways[:] = 1
    for state in order[1:non_emitting]:
        if state != start:
            _bypass_if_simple(state, original, back, work)
    size = 0
    for position in range(non_emitting + len(pdf)):
        if position == non_emitting:
            counts[0] = size
        is_early = position < non_emitting
        state = order[non_emitting - 1 - position] if is_early else position - non_emitting
        if original.number[state] == 0 if is_early else pdf[state] != NON_EMITTING:
            kept[size], original.number[state] = state, size
            size += 1
            for arc in _leaving(original, state):
                counts[2] += original.ways[original.target[arc]]
    counts[1] = size
    onward = original.target, original.first_out, original.outgoing
    _count_frames(pdf, original.cost, start, onward, frames[0], work)
    backward = back.source, back.first_in, back.incoming
    _count_frames(pdf, original.cost, len(pdf) - 1, backward, frames[1], work)
    return True


@view_step
def _leaving(original: _Original, state: int) -> Ints:
    return original.outgoing[original.first_out[state] : original.first_out[state + 1]]


@view_step
def _entering(back: _Incoming, state: int) -> Ints:
    return back.incoming[back.first_in[state] : back.first_in[state + 1]]


@step
def _group(states: Ints, first: Ints, arcs: Ints) -> None:
    """A stable counting sort of arcs by one of their states."""
    for state in states:
        first[state] += 1
    for state in range(1, len(first)):
        first[state] += first[state - 1]
    for arc in range(len(states) - 1, -1, -1):
        first[states[arc]] -= 1
        arcs[first[states[arc]]] = arc


@inline_step
def _successors_first(
    pdf: Ints, original: _Original, back: _Incoming, order: Ints, waiting: Ints
) -> int:
    """Order the non-emitting states from the goal back. Returns their count, or -1 on a cycle."""
    expected = size = done = 0
    for state in range(len(pdf) - 1, -1, -1):
        if pdf[state] == NON_EMITTING:
            expected += 1
            for arc in _leaving(original, state):
                waiting[state] += pdf[original.target[arc]] == NON_EMITTING
            if waiting[state] == 0:
                order[size] = state
                size += 1
    while done < size:
        for arc in _entering(back, order[done]):
            state = back.source[arc]
            if pdf[state] == NON_EMITTING:
                waiting[state] -= 1
                if waiting[state] == 0:
                    order[size] = state
                    size += 1
        done += 1
    return size if size == expected else -1


@inline_step
def _bypass_if_simple(state: int, original: _Original, back: _Incoming, hidden: Ints) -> None:
    """`hidden` counts the original arcs behind each bypassed state."""
    ways = arcs = 0
    for arc in _leaving(original, state):
        ways += original.ways[original.target[arc]]
        arcs += 1 + hidden[original.target[arc]]
    entries = len(_entering(back, state))
    if arcs <= _LONGEST_BYPASS and entries * ways <= entries + ways + _SPARE_ARCS:
        original.number[state], original.ways[state], hidden[state] = -1, ways, arcs


@step
def _count_frames(
    pdf: Ints,
    cost: Floats,
    origin: int,
    grouped: tuple[Ints, Ints, Ints],
    frames: Ints,
    deque: Ints,
) -> None:
    """The fewest frames between `origin` and each state, with the state's own.

    Breadth-first over arcs `grouped` by their near end; a state that takes no frame goes first.
    """
    far_end, first, arcs = grouped
    frames[:] = NEVER
    front, rear = len(pdf), len(pdf) + 1
    frames[origin], deque[front] = 0, origin
    while front < rear:
        state = deque[front]
        front += 1
        for arc in arcs[first[state] : first[state + 1]]:
            other = far_end[arc]
            if frames[other] != NEVER or cost[arc] == np.inf:
                continue
            if pdf[other] == NON_EMITTING:
                front -= 1
                frames[other], deque[front] = frames[state], other
            else:
                frames[other], deque[rear] = frames[state] + 1, other
                rear += 1


@kernel
def _label(
    links: Links, kept: Ints, pdf: Ints, pdfs_used: Longs, frames: Ints, reach: Ints
) -> None:
    for state in range(len(kept)):
        old = kept[state]
        links.states[state].frames_to_end = frames[1, old]
        if state >= links.first_emitting:
            column = pdfs_used[pdf[old]] - 1
            links.states[state].column = column
            for end in range(2):
                reach[column, end] = min(reach[column, end], frames[end, old])


@kernel
def _connect(links: Links, original: _Original, kept: Ints, columns: int, seen: np.ndarray) -> int:
    """Write the arcs, and give columns to the non-emitting states. Returns the column count."""
    size = 0
    for state in range(len(kept)):
        for first in _leaving(original, kept[state]):
            for way in range(original.ways[original.target[first]]):
                target, cost, rest = original.target[first], on_grid(original.cost[first]), way
                while original.number[target] < 0:
                    arc, rest = _branch(original, target, rest)
                    target, cost = original.target[arc], cost + on_grid(original.cost[arc])
                links.arcs[size].target, links.arcs[size].cost = original.number[target], cost
                size += 1
        links.states[state + 1].first_arc = size
    for state in range(links.first_emitting - 1, -1, -1):
        signature = 0
        for link in leaving(links, state):
            signature += hashing.scramble(links.states[link.target].column + 1)
        slot = seen[hashing.find(seen, signature)]
        if slot.value == 0:
            columns += 1
            slot.key, slot.value = signature, columns
        links.states[state].column = slot.value - 1
    for link in links.arcs:
        link.column = links.states[link.target].column
    return columns


@view_step
def leaving(links: Links, state: int) -> np.ndarray:
    return links.arcs[links.states[state].first_arc : links.states[state + 1].first_arc]


@inline_step
def on_grid(cost: float) -> float:
    return np.rint(np.float64(cost) * (1 / GRID)) * GRID


@inline_step
def _branch(original: _Original, state: int, way: int) -> tuple[int, int]:
    """The arc that starts the `way`th way out of `state`, and which way on from there it is."""
    position = original.first_out[state]
    while way >= original.ways[original.target[original.outgoing[position]]]:
        way -= original.ways[original.target[original.outgoing[position]]]
        position += 1
    return original.outgoing[position], way


@kernel
def _restore(
    links: Links, original: _Original, kept: Ints, state: int, arcs: Ints, found: Ints
) -> int:
    """Write as many of the original arcs as fit, and return how many there are."""
    size = 0
    for link in arcs:
        at, way = kept[state], link - links.states[state].first_arc
        state = links.arcs[link].target
        while True:
            arc, way = _branch(original, at, way)
            if size < len(found):
                found[size] = arc
            size += 1
            at = original.target[arc]
            if original.number[at] >= 0:
                break
    return size
