"""Small random search problems, and their answers by brute force."""

import numpy as np

from mintalign.graph.hmm import NON_EMITTING, Graph

PDFS = 4


def random_problem(seed, *, states=6, frames=5, arcs_a_state=2.5):
    """A graph and costs [frames, PDFS], in quarters so that sums are exact and ties are common.

    Half have negative costs. Arcs between non-emitting states may form cycles, whose cost is never
    negative: each is a cost from 0 up plus a difference of potentials.
    """
    random = np.random.default_rng(seed)
    size, low = random.integers(2, states + 1), random.choice([0, -8])
    high = random.choice([2, 12])
    pdf = np.where(random.random(size) < 0.35, NON_EMITTING, random.integers(PDFS, size=size))
    pdf[0] = NON_EMITTING
    source, target = random.integers(size, size=(2, int(size * arcs_a_state) + 1))
    cost = random.integers(low, high, len(source))
    potential = random.integers(low, 1, size)
    is_silent = (pdf[source] == NON_EMITTING) & (pdf[target] == NON_EMITTING)
    cost = np.where(is_silent, abs(cost) + potential[source] - potential[target], cost)
    final = np.where(random.random(size) < 0.5, random.integers(low, high, size), np.inf)
    graph = Graph.from_arrays(pdf=pdf, final=final / 4, source=source, target=target, cost=cost / 4)
    table = random.integers(low, high, (random.integers(frames + 1), PDFS)) / 4
    table[random.random(table.shape) < 0.02] = np.inf
    return graph, table


def brute_force(graph, table):
    """The least cost over every path that repeats no state within a frame."""

    def best_from(state, frame, seen):
        options = [graph.final[state] if frame == len(table) else np.inf]
        for arc in np.flatnonzero(graph.source == state):
            target, cost = graph.target[arc], float(graph.cost[arc])
            if graph.pdf[target] != NON_EMITTING:
                if frame < len(table):
                    cost += table[frame, graph.pdf[target]]
                    options.append(cost + best_from(target, frame + 1, {target}))
            elif target not in seen:
                options.append(cost + best_from(target, frame, seen | {target}))
        return min(options)

    return best_from(graph.start, 0, {graph.start})


def cost_of(path, graph, table):
    """The cost of a path, worked out from its arcs, after checking that it is one."""
    states = np.append(graph.start, graph.target[path.arcs])
    np.testing.assert_array_equal(graph.source[path.arcs], states[:-1])
    pdfs = graph.pdf[path.states(graph)]
    assert len(pdfs) == len(table)
    np.testing.assert_array_equal(path.emissions, table[np.arange(len(table)), pdfs])
    emitted = path.emissions.sum(dtype=np.float64)
    return graph.cost[path.arcs].sum(dtype=np.float64) + emitted + graph.final[states[-1]]
