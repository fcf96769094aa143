"""Plain Viterbi: the reference that every other search is tested against.

It reads the graph as it was built, scores every state in every frame, and keeps every
back-pointer. It shares no code with the other searches.
"""

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.errors import MintalignError, NoPathError
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.native.kernel import kernel
from mintalign.scoring import Scores
from mintalign.search.path import Path


def viterbi(graph: Graph, scores: Scores) -> Path:
    emits = graph.pdf != NON_EMITTING
    steps, jumps = (np.flatnonzero(emits[graph.target] == kind) for kind in (True, False))
    pdfs, column = np.unique(graph.pdf[emits], return_inverse=True)
    emissions = scores.costs(pdfs)
    ends = (graph.source, graph.target, graph.cost)
    back = np.full((scores.frame_count + 1, graph.state_count), -1, np.int32)
    cost = np.full(graph.state_count, np.inf)
    cost[graph.start] = 0

    for frame in range(scores.frame_count + 1):
        if frame > 0:
            before, cost = cost, np.full(graph.state_count, np.inf)
            _relax(steps, *ends, before, cost, back[frame])
            cost[emits] += emissions[frame - 1, column]
        if all(_relax(jumps, *ends, cost, cost, back[frame]) for _ in range(graph.state_count + 1)):
            raise MintalignError("the graph has an epsilon cycle of negative cost")

    totals = cost + graph.final
    state, frame, arcs = int(totals.argmin()), scores.frame_count, []
    if totals[state] == np.inf:
        raise NoPathError(f"no path through the graph takes {frame} frames")
    while (arc := back[frame, state]) >= 0:
        arcs.append(arc)
        state, frame = graph.source[arc], frame - emits[state]
    taken = np.array(arcs[::-1], np.int32)
    return Path(taken, float(totals.min()), scores.along(graph.pdf[graph.emitting_states(taken)]))


@kernel
def _relax(
    arcs: np.ndarray,
    source: Ints,
    target: Ints,
    cost: Floats,
    before: Doubles,
    after: Doubles,
    back: Ints,
) -> bool:
    """Whether any of the arcs gave its target a lower cost."""
    improved = False
    for arc in arcs:
        if before[source[arc]] + cost[arc] < after[target[arc]]:
            after[target[arc]], back[target[arc]] = before[source[arc]] + cost[arc], arc
            improved = True
    return improved
