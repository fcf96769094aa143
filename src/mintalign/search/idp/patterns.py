"""Many small graphs side by side, with only their emitting states, in the forms that IDP reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.native.simd import LANES

OUTSIDE = 0
"""The state before every match and after it. Its cost is always 0, and no arc enters it."""


class Arcs(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    cost: Floats


class Lanes(NamedTuple):
    """Most arcs are loops or lead to the next state, and those need no index.

    Attributes:
        loop, advance: [states] the cost of staying, and of coming from the state before.
        others: every other arc, with those from OUTSIDE.
    """

    pdf: np.ndarray
    loop: Floats
    advance: Floats
    others: Arcs


@dataclass(frozen=True, eq=False)
class Patterns:
    """States are numbered from LANES on, graph after graph, and padded to whole vectors.

    Attributes:
        first_state: [graphs + 1]
        original: [states] each state's number in its own graph.
        arcs, first_arc: all arcs by target, and [graphs + 1] where each graph's begin.
        exits, first_exit: the ways to end, with the graph as their target, and the same.
    """

    first_state: Ints
    original: Ints
    arcs: Arcs
    first_arc: Ints
    exits: Arcs
    first_exit: Ints
    lanes: Lanes

    @classmethod
    def of(cls, graphs: Sequence[Graph]) -> "Patterns":
        first_state, original, pdfs = [LANES], [0] * LANES, [0] * LANES
        arcs: list[tuple[int, int, float]] = []
        exits: list[tuple[int, int, float]] = []
        for number, graph in enumerate(graphs):
            emitting = np.flatnonzero(graph.pdf != NON_EMITTING)
            renumbered = {old: new for new, old in enumerate(emitting.tolist(), len(original))}
            ways = _Ways(graph)
            for old, source in ((graph.start, OUTSIDE), *renumbered.items()):
                onward, ending = ways.leaving(old)
                arcs += [(source, renumbered[state], cost) for state, cost in onward.items()]
                if ending < math.inf and source != OUTSIDE:
                    exits.append((source, number, ending))
            original += renumbered
            pdfs += graph.pdf[emitting].tolist()
            first_state.append(len(original))
        pdf = np.array(pdfs + [0] * (-len(pdfs) % LANES), np.int32)
        all_arcs, all_exits = _by_target(arcs), _by_target(exits)
        return cls(
            np.array(first_state, np.int32),
            np.array(original, np.int32),
            all_arcs,
            np.searchsorted(all_arcs.target, first_state).astype(np.int32),
            all_exits,
            np.searchsorted(all_exits.target, range(len(graphs) + 1)).astype(np.int32),
            _lanes(pdf, all_arcs),
        )

    @property
    def count(self) -> int:
        return len(self.first_state) - 1


class _Ways:
    """The ways through a graph that take one frame, or none."""

    def __init__(self, graph: Graph) -> None:
        self._emits = (graph.pdf != NON_EMITTING).tolist()
        self._final = graph.final.tolist()
        self._arcs: list[list[tuple[int, float]]] = [[] for _ in self._final]
        columns = (graph.source.tolist(), graph.target.tolist(), graph.cost.tolist())
        for source, target, cost in zip(*columns, strict=True):
            self._arcs[source].append((target, cost))

    def leaving(self, state: int) -> tuple[dict[int, float], float]:
        """The least cost to each state that can emit the next frame, and that of ending."""
        onward: dict[int, float] = {}
        passed = {state: 0.0}
        queue = [(state, 0)]
        for source, depth in queue:
            if depth > len(self._final):
                raise MintalignError("graph has a loop of negative cost that takes no frames")
            for target, cost in self._arcs[source]:
                best = onward if self._emits[target] else passed
                if passed[source] + cost < best.get(target, math.inf):
                    best[target] = passed[source] + cost
                    if best is passed:
                        queue.append((target, depth + 1))
        return onward, min(cost + self._final[each] for each, cost in passed.items())


def _by_target(rows: list[tuple[int, int, float]]) -> Arcs:
    table = np.array(rows, np.float64).reshape(-1, 3)
    source, target, cost = table[np.argsort(table[:, 1], kind="stable")].T
    return Arcs(source.astype(np.int32), target.astype(np.int32), cost.astype(np.float32))


def _lanes(pdf: Ints, arcs: Arcs) -> Lanes:
    loop, advance = np.full((2, len(pdf)), np.inf, np.float32)
    distance = arcs.target - arcs.source
    for costs, chosen in ((loop, distance == 0), (advance, distance == 1)):
        costs[arcs.target[chosen]] = arcs.cost[chosen]
    rest = (distance < 0) | (distance > 1)
    # Unsigned, so that the sweep tests no index for being negative.
    source, target = (states[rest].astype(np.uint32) for states in (arcs.source, arcs.target))
    return Lanes(pdf.astype(np.uint32), loop, advance, Arcs(source, target, arcs.cost[rest]))
