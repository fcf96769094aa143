"""Unrolling cycles of non-emitting states, so that a frame's states can be visited in one order."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mintalign.arrays import Ints
from mintalign.errors import MintalignError
from mintalign.graph.hmm import NON_EMITTING, Graph

MOST_UNROLLED_ARCS = 5_000_000
_ROUNDING = 1e-5


def strong_components(state_count: int, source: Ints, target: Ints) -> Ints:
    """A label for each state, shared by those on a cycle. No arc leads to a higher label."""
    links = coo_array((np.ones(len(source), bool), (source, target)), (state_count, state_count))
    return connected_components(links.tocsr(), connection="strong")[1]


def unrolled(graph: Graph) -> tuple[Graph, Ints]:
    """An equivalent graph with no such cycle, and the original of each of its arcs.

    A best path visits no state of a cycle twice in one frame. So a component of n states becomes n
    layers: paths enter at the first, each arc inside leads one layer on, and any layer can be left.
    """
    silent = graph.pdf == NON_EMITTING
    is_silent = silent[graph.source] & silent[graph.target]
    label = strong_components(graph.state_count, graph.source[is_silent], graph.target[is_silent])
    layers = np.bincount(label)[label]
    is_inside = is_silent & (label[graph.source] == label[graph.target])
    copies = layers[graph.source] - is_inside
    if copies.sum() - len(copies) > MOST_UNROLLED_ARCS:
        raise MintalignError("the graph's epsilon cycles are too large; remove them first")
    _refuse_negative_cycle(graph, np.flatnonzero(is_inside), int(layers.max()))

    first_copy = np.cumsum(layers) - layers
    arcs = np.repeat(np.arange(len(copies), dtype=np.int32), copies)
    layer = np.arange(len(arcs)) - (np.cumsum(copies) - copies)[arcs]
    acyclic = Graph.from_arrays(
        pdf=graph.pdf.repeat(layers),
        final=graph.final.repeat(layers),
        source=first_copy[graph.source[arcs]] + layer,
        target=first_copy[graph.target[arcs]] + (layer + 1) * is_inside[arcs],
        cost=graph.cost[arcs],
        start=first_copy[graph.start],
    )
    return acyclic, arcs


def _refuse_negative_cycle(graph: Graph, arcs: np.ndarray, longest: int) -> None:
    """Bellman and Ford: without one, distances stop falling within as many rounds as states."""
    source, target, cost = graph.source[arcs], graph.target[arcs], graph.cost[arcs]
    distance = np.zeros(graph.state_count)
    for _ in range(longest + 1):
        reached = distance[source] + cost
        if (reached >= distance[target] - _ROUNDING).all():
            return
        np.minimum.at(distance, target, reached)
    raise MintalignError("the graph has an epsilon cycle of negative cost, so no path is best")
