"""The background's kernels against dense NumPy, and its counts against a worked example."""

import numpy as np
import pytest
from scipy.special import logsumexp

from mintalign.acoustic.model import ENTRY, EXIT, Context, PhoneHmm, Transition
from mintalign.acoustic.posteriors import BLOCK, Tabulator
from mintalign.graph.background import background_of
from mintalign.scoring import TableScores
from mintalign.search.background import JUMP_COST, Bigram, Walk, trace_back, walk

WIDTH = 400


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("direction", [1, -1])
def test_walk_equals_viterbi_over_all_pairs(seed, direction):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(0, WIDTH, (2, 2000), np.int32)
    cost, between = rng.uniform(0, 10, 2000).astype(np.float32), rng.random(2000) < 0.3
    costs = rng.uniform(0, 12, (40, WIDTH + 16)).astype(np.float32)
    table, bigram = costs.copy(), Bigram.of(source, target, cost, between, WIDTH)
    frames = range(len(table))[::direction]
    walk(bigram, Walk.start(bigram), table, (frames.start, frames.stop, frames.step), WIDTH)

    arcs = np.where(np.eye(WIDTH), 0, JUMP_COST)
    np.minimum.at(arcs, (source, target), cost)
    totals = np.zeros(WIDTH)
    for frame in frames:
        before = totals.min()
        totals = (totals[:, None] + arcs).min(0) + costs[frame, :WIDTH]
        edge = (totals[source] + cost)[between].min() - totals.min()
        assert table[frame, WIDTH] == pytest.approx(min(edge, JUMP_COST), abs=1e-4)
        lowered = costs[frame, :WIDTH] - (totals.min() - before) * (direction > 0)
        assert table[frame, :WIDTH] == pytest.approx(lowered, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_traced_path_has_the_least_cost(seed):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(0, WIDTH, (2, 1000), np.int32)
    cost, between = rng.uniform(0, 10, 1000).astype(np.float32), np.zeros(1000, bool)
    costs = rng.uniform(0, 30, (40, WIDTH + 16)).astype(np.float32)
    forward = Bigram.of(source, target, cost, between, WIDTH)
    table, state, path = costs.copy(), Walk.start(forward, 40), np.empty(40, np.int32)
    walk(forward, state, table, (0, 40, 1), WIDTH)
    trace_back(Bigram.of(target, source, cost, between, WIDTH), state.arrivals, table, path)

    arcs = np.where(np.eye(WIDTH), 0, JUMP_COST)
    np.minimum.at(arcs, (source, target), cost)
    totals = np.zeros(WIDTH)
    for row in costs:
        totals = (totals[:, None] + arcs).min(0) + row[:WIDTH]
    traced = costs[np.arange(40), path].sum() + arcs[path[:-1], path[1:]].sum()
    assert traced == pytest.approx(totals.min(), abs=1e-3)


def test_table_holds_costs_pools_and_their_total():
    costs = np.random.default_rng(0).normal(20, 2, (70, 37)).astype(np.float32)
    tabulator = Tabulator(37, [(3, 5, 36), (0, 1)])
    rows, columns = np.empty((BLOCK, tabulator.width), np.float32), tabulator.columns
    tabulator.fill(TableScores(costs), rows)
    assert (rows[:70, :37] == costs).all()
    assert (rows[:70, columns.first_pool] == costs[:, [3, 5, 36]].min(1)).all()
    assert rows[:70, columns.total] == pytest.approx(-logsumexp(-2.7 * costs, 1) / 2.7, abs=0.04)


def test_counts_of_a_small_text():
    steps = tuple(Transition(a, b, 0) for a, b in ((ENTRY, 0), (0, 0), (0, 1), (1, 1), (1, EXIT)))
    hmms = {"a": PhoneHmm("a", (0, 1), steps), "b": PhoneHmm("b", (2, 3), steps)}
    context = Context(0, 0, lambda window: hmms[window[0]], cross_word=False)
    counted = background_of([("a", "b"), ("a",), ("a", "b"), ("b",)], context)
    chances = zip(counted.source, counted.target, counted.between_words, strict=True)
    assert dict(zip(chances, np.exp(-counted.cost), strict=True)) == pytest.approx(
        {
            (0, 1, False): 1,
            (2, 3, False): 1,
            (1, 2, False): 2 / 3,
            (1, 0, True): 1 / 3,
            (3, 0, True): 1 / 2,
            (3, 2, True): 1 / 2,
        }
    )
