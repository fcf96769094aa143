"""Every search against brute force and the reference Viterbi, on tables of scores."""

import numpy as np
import pytest
from random_graphs import brute_force, cost_of, random_problem

from mintalign.errors import MintalignError, NoPathError
from mintalign.graph.hmm import Graph
from mintalign.scoring import TableScores
from mintalign.search.best_path import best_path
from mintalign.search.mint import bounds, passes
from mintalign.search.mint.problem import Prepared, Problem, prepare
from mintalign.search.options import ALGORITHMS, MEGABYTE, SearchOptions
from mintalign.search.path import Effort
from mintalign.search.viterbi import viterbi

# θ, Δ and bytes: the defaults, no queue at all, frequent turns, and budgets that force division.
LIMITS = [
    {},
    {"theta": 0, "memory": 0},
    {"theta": 4, "delta": 2},
    {"theta": 20, "delta": 100, "memory": 60_000},
    {"theta": 300, "delta": 1, "memory": MEGABYTE},
    {"theta": 50, "delta": 3, "memory": 9_000},
]


def least_cost(search, graph, table, *options):
    try:
        path = search(graph, TableScores(table), *options)
    except NoPathError:
        return np.inf
    assert path.cost == cost_of(path, graph, table)
    return path.cost


def chain(length, pdfs, random):
    """A left-to-right HMM with self-loops, like a transcript's."""
    states = np.arange(1, length + 1)
    return Graph.from_arrays(
        pdf=[-1, *random.integers(pdfs, size=length)],
        final=[np.inf] * length + [0],
        source=[*states - 1, *states],
        target=[*states, *states],
        cost=random.integers(1, 8, 2 * length) / 8,
    )


def spoken_chain(length, seed, pdfs=30, margin=3):
    """A chain, and noisy costs that favour one way through it."""
    random = np.random.default_rng(seed)
    graph = chain(length, pdfs, random)
    said = graph.pdf[1:].repeat(random.integers(1, 6, length))
    table = random.integers(0, 64, (len(said), pdfs)) / 16
    table[np.arange(len(said)), said] -= margin
    return graph, table


def test_the_reference_equals_brute_force():
    costs = []
    for seed in range(300):
        graph, table = random_problem(seed)
        costs.append(brute_force(graph, table))
        assert least_cost(viterbi, graph, table) == costs[-1], seed
    assert 60 < np.isfinite(costs).sum() < 290 and min(costs) < 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_equals_brute_force(algorithm):
    for seed in range(120):
        graph, table = random_problem(seed)
        options = SearchOptions(algorithm, **LIMITS[seed % len(LIMITS)])
        assert least_cost(best_path, graph, table, options) == brute_force(graph, table), seed


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_equals_viterbi_on_larger_graphs(algorithm, limits):
    for seed in range(12):
        graph, table = random_problem(seed, states=60, frames=70)
        options = SearchOptions(algorithm, **limits)
        assert least_cost(best_path, graph, table, options) == least_cost(viterbi, graph, table)


@pytest.mark.parametrize("memory", [0, MEGABYTE])
def test_the_unmerged_bound_finds_the_same_path(memory):
    for seed in range(60):
        graph, table = random_problem(seed, states=90, frames=300, arcs_a_state=[2, 7][seed % 2])
        table = table * [1, 37.3, 900][seed % 3]
        problem = Problem.whole(graph, TableScores(table), memory, Effort())
        outcome = passes.unmerged_pass(problem, np.inf)
        if outcome is None:
            assert least_cost(viterbi, graph, table) == np.inf
            continue
        arcs = passes.path_of(problem, SearchOptions(), outcome).arcs
        swept = best_path(graph, TableScores(table), SearchOptions("viterbi"))
        assert (outcome.cost, arcs.tolist()) == (swept.cost, swept.arcs.tolist()), seed


@pytest.mark.parametrize("scale", [0.001, 0.1, 1.0])
def test_any_graph_is_searched_exactly_under_the_low_ceiling_of_a_looping_one(scale, monkeypatch):
    monkeypatch.setattr(Prepared, "goes_round", lambda *_: True)
    solved = 0
    for seed in range(90):
        graph, table = random_problem(seed, states=90, frames=300, arcs_a_state=[2, 7][seed % 2])
        scores = TableScores(table * [1.37, 37.3, 900][seed % 3], scale)
        try:
            swept = best_path(graph, scores, SearchOptions("viterbi"))
        except NoPathError:
            continue
        path = best_path(graph, scores, SearchOptions(memory=[0, MEGABYTE][seed % 5 > 0]))
        assert (path.cost, path.arcs.tolist()) == (swept.cost, swept.arcs.tolist()), seed
        solved += 1
    assert solved > 40


def test_the_bound_of_a_looping_graph_loses_nothing_to_rounding():
    source, target = np.divmod(np.arange(9, 81), 9)
    source, target = np.append(0, source[target > 0]), np.append(1, target[target > 0])
    random = np.random.default_rng(0)
    costs = random.random(len(source))
    graph = Graph.from_arrays(
        pdf=np.arange(-1, 8), final=np.zeros(9), source=source, target=target, cost=costs
    )
    scores = TableScores(5 * random.random((5000, 8)), 0.1)
    _, least = bounds.unmerged_bound(Problem.whole(graph, scores, MEGABYTE, Effort()), None)
    assert least == best_path(graph, scores, SearchOptions("viterbi")).cost


def test_a_crowded_search_changes_its_bound_and_still_reports_the_merged_one():
    """Costs that favour nothing are to the merged graph what a wrong transcript is."""
    graph, table = spoken_chain(900, 3, margin=0)
    path = best_path(graph, TableScores(table))
    swept = best_path(graph, TableScores(table), SearchOptions("viterbi"))
    assert path.arcs.tolist() == swept.arcs.tolist()
    assert prepare(graph, TableScores(table)).merges_badly
    assert path.stats.lower_bound < 0.8 * path.cost


def test_ties_fall_the_same_way_at_any_limits():
    compared = 0
    for seed in range(30):
        graph, table = random_problem(seed, states=30, frames=60)
        if least_cost(viterbi, graph, table) < np.inf:
            paths = [best_path(graph, TableScores(table), SearchOptions(**each)) for each in LIMITS]
            assert len({path.arcs.tobytes() for path in paths}) == 1, seed
            compared += 1
    assert compared > 15


@pytest.mark.parametrize("algorithm", ["mint-ls+", "mint-ls", "mint-bound"])
def test_a_limit_equal_to_the_optimum_keeps_it(algorithm):
    """With costs that are not round, and of the size of unscaled log-likelihoods."""
    for seed in range(20):
        graph, table = spoken_chain(40, seed)
        noise = np.random.default_rng(seed).normal(size=table.shape)
        scores = TableScores((table + noise) * [1, 37.3, 900][seed % 3])
        options = SearchOptions(algorithm, **LIMITS[seed % len(LIMITS)])
        optimum = best_path(graph, scores, SearchOptions("viterbi")).cost
        assert optimum == pytest.approx(viterbi(graph, scores).cost, abs=1e-3)
        problem = Problem.whole(graph, scores, options.memory, Effort())
        assert passes.exact_pass(problem, options, optimum).cost == optimum
        assert passes.exact_pass(problem, options, optimum - 1e-4) is None


@pytest.mark.parametrize("theta", [2, 16, 200])
def test_the_queue_stays_within_theta_plus_two_frames(theta):
    graph, table = spoken_chain(60, 0, margin=0)
    scores = TableScores(table)
    assert best_path(graph, scores, SearchOptions("mint")).stats.tokens_expanded > 4000
    for delta in (1, 8, 1000):
        problem = Problem.whole(graph, scores, MEGABYTE, Effort())
        passes.exact_pass(problem, SearchOptions(theta=theta, delta=delta), np.inf)
        assert 0 < problem.effort.peak_queue <= theta + 2 * graph.state_count


def test_best_first_order_saves_work_and_so_does_the_merged_bound():
    graph, table = spoken_chain(100, 1, pdfs=200)
    expanded = {}
    for algorithm in ("viterbi", "mint", "mint-ls+"):
        problem = Problem.whole(graph, TableScores(table + 3), 64 * MEGABYTE, Effort())
        passes.exact_pass(problem, SearchOptions(algorithm, theta=100_000), np.inf)
        expanded[algorithm] = problem.effort.tokens_expanded
    assert expanded["mint-ls+"] < 4 * len(table) < expanded["mint"] < expanded["viterbi"]


def test_two_directions_expand_fewer_tokens_than_one():
    random = np.random.default_rng(0)
    source = np.arange(2000).repeat(3)
    graph = Graph.from_arrays(
        pdf=[-1, *range(1999)],
        final=[np.inf] * 1999 + [0],
        source=source,
        target=random.integers(1, 2000, len(source)),
        cost=np.zeros(len(source)),
    )
    scores = TableScores(random.integers(0, 64, (12, 1999)) / 16)
    one, two = (best_path(graph, scores, SearchOptions(name)) for name in ("mint", "bidirectional"))
    assert one.cost == two.cost
    assert two.stats.tokens_expanded < one.stats.tokens_expanded / 2


def test_a_beam_widens_until_a_path_ends():
    """The cheap state's only way out can emit nothing."""
    graph = Graph.from_arrays(
        pdf=[-1, 0, 1, 2],
        final=[np.inf, np.inf, 0, 0],
        source=[0, 0, 1, 2, 1],
        target=[1, 2, 1, 2, 3],
        cost=[0] * 5,
    )
    scores = TableScores([[0, 50, np.inf]] * 4)
    path = best_path(graph, scores, SearchOptions(beam=1))
    assert (path.cost, path.guarantee) == (200, "beam")
    with pytest.raises(NoPathError, match="within a beam of 1"):
        best_path(graph, scores, SearchOptions(beam=1, widen=False))


def test_pieces_join_into_the_best_path():
    graph, table = spoken_chain(4500, 2)
    seen = []
    cut = best_path(graph, TableScores(table), SearchOptions(in_pieces=True), seen.append)
    whole = best_path(graph, TableScores(table), SearchOptions(memory=2 * MEGABYTE))
    assert (cut.guarantee, whole.guarantee) == ("exact_in_pieces", "exact")
    assert cut.cost == whole.cost == cost_of(cut, graph, table) == cost_of(whole, graph, table)
    assert seen == sorted(seen) and seen[-1] == 1


def test_too_few_frames_are_counted():
    graph = chain(10, 2, np.random.default_rng(0))
    with pytest.raises(NoPathError, match="has 4 frames, but at least 10"):
        best_path(graph, TableScores(np.zeros((4, 2))))


def test_a_negative_epsilon_cycle_is_refused():
    graph = Graph.from_arrays(
        pdf=[-1, -1], final=[0, 0], source=[0, 1], target=[1, 0], cost=[1, -2]
    )
    with pytest.raises(MintalignError, match="cycle of negative cost"):
        best_path(graph, TableScores(np.zeros((0, 1))))


def test_a_graph_for_another_model_is_refused():
    graph = chain(10, 50, np.random.default_rng(0))
    with pytest.raises(MintalignError, match="another model"):
        best_path(graph, TableScores(np.zeros((20, 2))))
