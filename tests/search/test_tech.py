import itertools
import math
import tracemalloc

import numpy as np
import pytest

from mintalign.errors import MintalignError, NoPathError
from mintalign.search.tech import ALGORITHMS, segment_series

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def error_table(series):
    table = np.full((len(series) + 1,) * 2, math.inf)
    for start, end in itertools.combinations(range(len(table)), 2):
        table[start, end] = ((series[start:end] - series[start:end].mean(axis=0)) ** 2).sum()
    return table


def dynamic_programming(table):
    """The least cost for each number of pieces."""
    table = np.where(np.tri(len(table), dtype=bool), math.inf, table)
    best, totals = table[0], {}
    for pieces in range(1, len(table)):
        totals[pieces] = best[-1]
        best = (best[:, None] + table).min(axis=0)
    return totals


def check(found, table, pieces, expected):
    boundaries = found.boundaries
    assert len(boundaries) == pieces + 1
    assert (boundaries[0], boundaries[-1]) == (0, len(table) - 1)
    assert (np.diff(boundaries) > 0).all()
    assert found.cost == pytest.approx(expected, abs=1e-9, rel=1e-9)
    assert table[boundaries[:-1], boundaries[1:]].sum() == pytest.approx(found.cost, abs=1e-9)


def random_series(generator, length):
    shape = (length,) if generator.random() < 0.6 else (length, generator.integers(1, 5))
    return [
        generator.integers(0, 51, shape),
        generator.integers(0, 2, shape),  # many ties
        generator.normal(size=shape).cumsum(axis=0),
        generator.normal(size=shape) + 1e6,
        np.sort(generator.integers(0, 4, shape), axis=0),  # long runs
        np.resize([0, 5, 0, 1], shape),  # far from convex in the number of pieces
    ][generator.integers(6)].astype(float)


@pytest.fixture(scope="module")
def solved_series():
    generator = np.random.default_rng(0)
    series = [random_series(generator, n) for n in [1, 2, 3, *generator.integers(4, 50, 25)]]
    return [(each, table := error_table(each), dynamic_programming(table)) for each in series]


@every_algorithm
def test_equals_dynamic_programming(algorithm, solved_series):
    for series, table, totals in solved_series:
        for pieces, expected in totals.items():
            check(segment_series(series, pieces, algorithm=algorithm), table, pieces, expected)


@pytest.mark.parametrize("algorithm", ["tech-ls", "tech-relaxed"])
@pytest.mark.parametrize("rows", [2, 3, 5])
def test_the_cost_does_not_depend_on_memory(algorithm, rows, solved_series):
    for series, table, totals in solved_series:
        for pieces in list(totals)[::3]:
            memory = 28 * rows * (len(series) - pieces + 1)
            found = segment_series(series, pieces, algorithm=algorithm, memory=memory)
            check(found, table, pieces, totals[pieces])
            assert found.effort.peak_queue <= memory / 28


def test_the_relaxed_bound_on_series_long_enough_for_it_to_rule_out_positions():
    generator = np.random.default_rng(4)
    searched = 0
    for _ in range(8):
        series = random_series(generator, 160)
        table = error_table(series)
        for pieces, expected in list(dynamic_programming(table).items())[::5]:
            found = segment_series(series, pieces, memory=28 * 2 * 160)
            check(found, table, pieces, expected)
            searched += found.effort.expanded > 0
    assert searched > 20


@every_algorithm
def test_custom_costs_may_be_negative_tied_or_forbidden(algorithm):
    generator = np.random.default_rng(1)
    impossible = 0
    for _ in range(30):
        size = generator.integers(2, 45)
        table = [generator.normal(size=(size, size)), generator.integers(-2, 2, (size, size))]
        table = table[generator.integers(2)].astype(float)
        table[generator.random(table.shape) < generator.choice([0, 0.3, 0.8])] = math.inf
        for pieces, expected in dynamic_programming(table).items():
            try:
                found = segment_series(range(size - 1), pieces, cost=table, algorithm=algorithm)
                check(found, table, pieces, expected)
            except NoPathError:
                assert expected == math.inf
                impossible += 1
    assert impossible


@every_algorithm
def test_a_bound_that_is_not_consistent_still_gives_the_optimum(algorithm):
    assert segment_series([3, 7, 8, 1, 3, 2, 7, 1, 6, 6], 4, algorithm=algorithm).cost == 24.5


def test_a_function_as_the_cost_equals_brute_force():
    words = ["aa", "ab", "b", "bb", "ba", "c", "cc", "a"]

    def letters_used(start, end):
        return len(set("".join(words[start:end]))) ** 2

    cuts = ((0, *inner, 8) for inner in itertools.combinations(range(1, 8), 2))
    expected = min(sum(map(letters_used, cut, cut[1:])) for cut in cuts)
    assert segment_series(words, 3, cost=letters_used).cost == expected


def test_the_bounds_spare_work():
    series = np.random.default_rng(2).integers(0, 51, 300)
    work = {name: segment_series(series, 40, algorithm=name).effort for name in ALGORITHMS}
    assert work["tech-relaxed"].evaluated < work["tech"].evaluated / 20
    assert work["tech"].expanded < 39 * 261  # the cells that dynamic programming fills


@pytest.mark.parametrize("algorithm", ["tech-ls", "tech-relaxed"])
def test_space_is_linear(algorithm):
    series = np.random.default_rng(3).normal(size=500)
    segment_series(series[:50], 20, algorithm=algorithm)
    tracemalloc.start()
    segment_series(series, 250, algorithm=algorithm)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * len(series)  # the whole table would take 3,500 bytes an item


@pytest.mark.parametrize(
    ("series", "pieces", "options", "message"),
    [
        ([1, 2], 3, {}, "cannot cut 2 items into 3 pieces"),
        ([], 1, {}, "cannot cut 0 items"),
        ([1, 2], 0, {}, "into 0 pieces"),
        ([1, math.nan], 1, {}, "NaN"),
        ([1e200, -1e200], 1, {}, "too large"),
        (["a", "b"], 1, {}, "must hold numbers"),
        (np.zeros((2, 2, 2)), 1, {}, "shape"),
        ([1, 2], 1, {"algorithm": "best"}, "not one of tech-relaxed"),
        ([1, 2], 1, {"cost": np.zeros((2, 2))}, r"shape \[3, 3\]"),
        ([1, 2], 1, {"cost": lambda *_: math.nan}, "from 0 to 1 is nan"),
        (range(6000), 2, {"cost": max}, "at most 5,000 items"),
        (range(100), 50, {"algorithm": "tech", "memory": 1000}, "needs 93,636 bytes"),
        (range(100), 50, {"algorithm": "tech-ls", "memory": 1000}, "needs 2,856 bytes"),
        (range(100_000), 5000, {"algorithm": "tech-ls"}, "use tech-relaxed"),
    ],
)
def test_bad_input_is_refused_with_the_numbers(series, pieces, options, message):
    with pytest.raises(MintalignError, match=message):
        segment_series(series, pieces, **options)
