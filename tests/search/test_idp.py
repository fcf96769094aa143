"""IDP against brute force over all start and end frames."""

import itertools

import numpy as np
import pytest

from mintalign.errors import MintalignError, NoPathError
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.scoring import TableScores
from mintalign.search.idp.matches import MatchFinder, all_matches, best_match
from mintalign.search.idp.patterns import Patterns

PDFS = 5


def random_graph(rng):
    """A chain with loops, plus any other arcs. Those between non-emitting states cost >= 0."""
    count = int(rng.integers(2, 9))
    pdf = np.where(rng.random(count) < 0.25, NON_EMITTING, rng.integers(0, PDFS, count))
    pdf[0], pdf[-1] = NON_EMITTING, rng.integers(PDFS)
    arcs = [(state, state + 1) for state in range(count - 1)]
    arcs += [(state, state) for state in range(count) if rng.random() < 0.7]
    arcs += rng.integers(0, count, (rng.integers(0, 5), 2)).tolist()
    source, target = np.array(arcs).T
    cost = rng.normal(0.3, 1, len(arcs))
    cost = np.where((pdf[source] < 0) & (pdf[target] < 0), abs(cost), cost)
    final = np.where(rng.random(count) < 0.15, rng.normal(size=count), np.inf)
    final[-1] = rng.normal()
    return Graph.from_arrays(pdf=pdf, final=final, source=source, target=target, cost=cost)


def random_table(rng, frames):
    table = rng.normal(0.5, 2, (frames, PDFS)).astype(np.float32)
    table[rng.random(table.shape) < 0.03] = np.inf
    return table


def chain(pdfs):
    states = np.arange(1, len(pdfs) + 1)
    return Graph.from_arrays(
        pdf=[NON_EMITTING, *pdfs],
        final=[np.inf] * len(pdfs) + [0],
        source=[*(states - 1), *states],
        target=[*states, *states],
        cost=np.zeros(2 * len(pdfs)),
    )


def dense(graph):
    """Costs between states by way of non-emitting ones (Floyd and Warshall), and of ending."""
    costs = np.full((graph.state_count,) * 2, np.inf)
    np.minimum.at(costs, (graph.source, graph.target), graph.cost)
    silent = graph.pdf == NON_EMITTING
    for state in np.flatnonzero(silent):
        costs = np.minimum(costs, costs[:, [state]] + costs[[state]])
    ending = np.minimum(graph.final, (costs[:, silent] + graph.final[silent]).min(1))
    costs[:, silent] = np.inf
    return costs, ending


def averages(graph, table):
    """The best average of every segment, by a Viterbi run from each frame."""
    costs, ending = dense(graph)
    found = {}
    for start in range(len(table)):
        arriving = costs[graph.start]
        for end in range(start + 1, len(table) + 1):
            totals = arriving + table[end - 1, graph.pdf]
            found[start, end] = (totals + ending).min() / (end - start)
            arriving = (totals[:, None] + costs).min(0)
    return found


def greedy(graph, table, threshold):
    taken = []
    for (start, end), average in sorted(averages(graph, table).items(), key=lambda item: item[1]):
        if average < threshold and all(end <= low or high <= start for low, high in taken):
            taken.append((start, end))
    return sorted(taken)


def cost_of(match, graph, table):
    costs, ending = dense(graph)
    arcs = sum(costs[pair] for pair in itertools.pairwise([graph.start, *match.states]))
    emitted = table[np.arange(match.start, match.end), graph.pdf[match.states]].sum(dtype=float)
    return arcs + emitted + ending[match.states[-1]]


@pytest.mark.parametrize("seed", range(300))
def test_best_match_equals_brute_force_from_any_epsilon(seed):
    rng = np.random.default_rng(seed)
    graph, table = random_graph(rng), random_table(rng, int(rng.integers(1, 25)))
    best = min(averages(graph, table).values())
    for epsilon in (-1e6, -3.0, 0.0, rng.normal(), 3.0, 1e6):
        if best == np.inf:
            with pytest.raises(NoPathError):
                best_match(graph, TableScores(table), epsilon)
        else:
            match = best_match(graph, TableScores(table), epsilon)
            assert match.average == pytest.approx(best, abs=1e-5)
            assert match.cost == pytest.approx(cost_of(match, graph, table), abs=1e-4)


@pytest.mark.parametrize("seed", range(150))
def test_all_matches_are_the_greedy_choice_among_all_segments(seed):
    rng = np.random.default_rng(seed)
    graph, table = random_graph(rng), random_table(rng, 140 if seed % 25 == 0 else 30)
    threshold = rng.normal()
    found = all_matches(graph, TableScores(table), threshold)
    assert [(match.start, match.end) for match in found] == greedy(graph, table, threshold)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("step", [1, 7])
def test_many_graphs_fed_in_steps_equal_brute_force(seed, step):
    rng = np.random.default_rng(seed)
    graphs, table = [random_graph(rng) for _ in range(8)], random_table(rng, 35)
    finder = MatchFinder(Patterns.of(graphs), table, -0.3, longest=len(table))
    stops = range(step, len(table) + 1, step)
    found = [each for stop in stops for each in finder.advance(stop, is_last=stop == len(table))]
    for number, graph in enumerate(graphs):
        spans = [(match.start, match.end) for which, match in found if which == number]
        assert spans == greedy(graph, table, -0.3)


@pytest.mark.parametrize("gap", [0, 40])
def test_a_short_table_of_latest_frames_finds_each_occurrence_soon(gap):
    said = np.tile([0, 0, 1, 1, 2, 2] + [3] * gap, 30)
    costs = np.where(said[:, None] == np.arange(PDFS), -1, 5).astype(np.float32)
    latest = np.zeros((2 * 10 + 3, PDFS), np.float32)
    finder = MatchFinder(Patterns.of([chain([0, 1, 2])]), latest, 0, longest=10, widen=True)
    spans = []
    for now in range(3, len(costs) + 1, 3):
        latest[np.arange(now - 3, now) % len(latest)] = costs[now - 3 : now]
        for _, match in finder.advance(now, is_last=now == len(costs)):
            spans.append((match.start, match.end))
            assert now - match.end <= len(latest)
    assert spans == [(start, start + 6) for start in range(0, len(costs), 6 + gap)]


def test_audio_shorter_than_the_graph_has_no_match():
    for frames in (0, 2):
        scores = TableScores(np.zeros((frames, PDFS)))
        assert all_matches(chain([0, 1, 2]), scores, 1) == []
        with pytest.raises(NoPathError, match=f"{frames} frames"):
            best_match(chain([0, 1, 2]), scores)


def test_bad_input_is_refused():
    scores = TableScores(np.zeros((4, PDFS)))
    with pytest.raises(MintalignError, match="finite"):
        best_match(chain([0]), scores, np.nan)
    with pytest.raises(MintalignError, match="pdf"):
        best_match(chain([PDFS]), scores)
    gaining = Graph.from_arrays(
        pdf=[-1, -1, 0],
        final=[np.inf, np.inf, 0],
        source=[0, 1, 1],
        target=[1, 0, 2],
        cost=[-1] * 3,
    )
    with pytest.raises(MintalignError, match="negative"):
        best_match(gaining, scores)
