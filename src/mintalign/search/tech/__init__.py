"""TECH: the exact cheapest way to cut a series into a given number of pieces."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Doubles, Longs
from mintalign.errors import MintalignError, NoPathError
from mintalign.search.tech.costs import PieceCosts, squared_errors, tabled_costs, total_cost
from mintalign.search.tech.relaxed import search_relaxed
from mintalign.search.tech.search import TOKEN_BYTES, Effort, Problem, search_in_full, search_within

Cost: TypeAlias = Callable[[int, int], float] | ArrayLike

ALGORITHMS = (
    "tech-relaxed",
    "tech",
    "tech-bound",
    "bidirectional",
    "bidirectional-bound",
    "tech-ls",
)
LONGEST_WITH_CUSTOM_COST = 5000
_MEMORY = 512 << 20
_LINEAR_ROWS = 8
_MOST_STEPS = 1e12  # about an hour


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Piece `k` is `series[boundaries[k] : boundaries[k + 1]]`."""

    boundaries: Longs
    cost: float
    effort: Effort


def segment_series(
    series: ArrayLike,
    pieces: int,
    *,
    cost: Cost | None = None,
    algorithm: str = ALGORITHMS[0],
    memory: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Segmentation:
    """Cut a series into exactly `pieces` pieces at the least total cost.

    Args:
        series: numbers [n] or vectors [n, dimension]. With `cost`, only its length matters.
        cost: `cost(start, end)` of the piece `series[start:end]`, or a table [n + 1, n + 1] of
            those. It may be negative, or infinite to forbid a piece. By default it is the sum of
            squared distances from the piece's mean, which gives the V-optimal histogram.
        algorithm: one of ALGORITHMS. All give the same cost.
        memory: bytes for the search's tables. `tech-ls` takes 8 rows by default, others 512 MB.

    >>> segment_series([1, 1, 2, 9, 8, 9, 4], 3).boundaries.tolist()
    [0, 3, 6, 7]
    """
    values = None if cost is not None else _as_vectors(series)
    length, pieces = len(series), operator.index(pieces)  # type: ignore[arg-type]
    _check(length, pieces, algorithm)
    if values is not None:
        costs = squared_errors(values)
    else:
        table = _as_table(cost, length)
        costs = tabled_costs(table, pieces)

    effort = Effort()
    if algorithm == "tech-relaxed" and pieces > 2:
        positions = np.arange(length + 1) if values is None else _changes(values, pieces)
        report = progress or (lambda _: None)
        boundaries = search_relaxed(costs, positions, pieces, memory or _MEMORY, effort, report)
    else:
        boundaries = _search(costs, length, pieces, algorithm, memory, effort)
    if boundaries is None:
        raise NoPathError(f"every way to cut {pieces} pieces has one of infinite cost")
    if values is None:
        return Segmentation(boundaries, float(table[boundaries[:-1], boundaries[1:]].sum()), effort)
    return Segmentation(boundaries, float(squared_error_of_each(values, boundaries).sum()), effort)


def squared_error_of_each(vectors: Doubles, boundaries: Longs) -> Doubles:
    """From the items themselves, which is more precise than from running sums."""
    starts, lengths = boundaries[:-1], np.diff(boundaries)
    means = np.add.reduceat(vectors, starts) / lengths[:, None]
    return np.add.reduceat(((vectors - means.repeat(lengths, axis=0)) ** 2).sum(axis=1), starts)


def _search(
    costs: PieceCosts, length: int, pieces: int, algorithm: str, memory: int | None, effort: Effort
) -> Longs | None:
    equal_widths = total_cost(costs, np.arange(pieces + 1) * length // pieces)
    problem = Problem(
        np.arange(length + 1), pieces, equal_widths + costs.margin, np.zeros(length + 1)
    )
    if algorithm in ("tech-ls", "tech-relaxed"):
        return search_within(costs, problem, memory or _LINEAR_ROWS * length * TOKEN_BYTES, effort)
    bound, two_sided = algorithm.endswith("bound"), algorithm.startswith("bidirectional")
    return search_in_full(
        costs, problem, memory or _MEMORY, effort, bound=bound, two_sided=two_sided
    )


def _changes(vectors: Doubles, pieces: int) -> Longs:
    """The positions worth a boundary: none gains by lying inside a run of equal items."""
    is_edge = np.concatenate(([True], (vectors[1:] != vectors[:-1]).any(axis=1), [True]))
    missing = max(0, pieces + 1 - int(is_edge.sum()))
    inside = np.flatnonzero(~is_edge)
    is_edge[inside[(2 * np.arange(missing) + 1) * len(inside) // (2 * missing or 1)]] = True
    return np.flatnonzero(is_edge)


def _check(length: int, pieces: int, algorithm: str) -> None:
    if algorithm not in ALGORITHMS:
        raise MintalignError(f"{algorithm} is not one of {', '.join(ALGORITHMS)}")
    if not 1 <= pieces <= length:
        raise MintalignError(f"cannot cut {length:,} items into {pieces:,} pieces")
    relaxed = algorithm == "tech-relaxed"
    steps = 10 * length**2 / pieces if relaxed else (length - pieces) ** 2 * pieces / 2
    if pieces > 2 and steps > _MOST_STEPS:
        advice = "ask for more pieces" if relaxed else "use tech-relaxed"
        raise MintalignError(
            f"cutting {length:,} items into {pieces:,} pieces could take {steps:.0e} steps, and"
            f" the limit is {_MOST_STEPS:.0e}; {advice}, or cut a shorter series"
        )


def _as_vectors(series: ArrayLike) -> Doubles:
    try:
        values = np.asarray(series, np.float64)
    except (TypeError, ValueError) as error:
        raise MintalignError(
            f"a series must hold numbers, or vectors of one size: {error}"
        ) from error
    if values.ndim not in (1, 2):
        raise MintalignError(
            f"a series has the shape [n] or [n, dimension], not {list(values.shape)}"
        )
    return values[:, None] if values.ndim == 1 else values


def _as_table(cost: Cost | None, length: int) -> Doubles:
    if length > LONGEST_WITH_CUSTOM_COST:
        raise MintalignError(
            f"a custom cost takes at most {LONGEST_WITH_CUSTOM_COST:,} items, not {length:,}"
        )
    size = length + 1
    if callable(cost):
        table = np.full((size, size), math.inf)
        for start in range(length):
            table[start, start + 1 :] = [cost(start, end) for end in range(start + 1, size)]
        return table
    table = np.asarray(cost, np.float64)
    if table.shape != (size, size):
        raise MintalignError(
            f"a table of costs has the shape {[size] * 2}, not {list(table.shape)}"
        )
    return table
