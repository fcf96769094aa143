"""Lower bounds on the cost still to come, served one window of frames at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.native import simd
from mintalign.native.kernel import view_step
from mintalign.search.mint.compact import GRID
from mintalign.search.mint.merged import CEILING, fill_backward
from mintalign.search.mint.problem import Problem, Window


class Bound(NamedTuple):
    """For frame t of a window, `base[t] + rows[t, column]`. A single row serves every frame."""

    base: Doubles
    rows: Floats


BoundSource = Callable[[Window], Bound]
Progress = Callable[[float], None] | None

# One kernel call's share, small enough for Ctrl-C.
_FRAMES_A_SWEEP, _ARCS_A_SWEEP = 256, 300_000_000


@view_step
def row_of(bound: Bound, frame: int) -> Floats:
    return bound.rows[min(frame, len(bound.rows) - 1)]


def no_bound(problem: Problem) -> BoundSource:
    """Zero throughout, which serves any search that goes frame by frame with no limit."""
    row = np.zeros((1, problem.graph.column_count), np.float32)
    return lambda window: Bound(np.zeros(window.frame_count + 1), row)


def step_bound(problem: Problem, *, above_zero: bool) -> BoundSource:
    """The paper's bounds, mended for negative costs.

    With `above_zero`, each frame to come counts as the cheapest step of any frame. Without, it
    counts only if it can cost less than nothing, so that priorities never fall along a path.
    """
    merged, row = problem.prepared.merged, np.zeros(problem.graph.column_count)
    for source, target, cost, _ in merged.jumps.tolist():
        row[source] = min(row[source], cost + row[target])
    onward = merged.steps["cost"] + row[merged.steps["target"]]
    ways = onward, merged.next_cost + row[merged.next_column], merged.loops
    cheapest_arc = np.concatenate(ways).min(initial=CEILING)
    pdfs, cheapest = problem.graph.pdfs, [np.zeros(0, np.float32)]
    for first, last in problem.spans:
        costs = problem.scores.costs(pdfs, first, last, optimistic=True)
        cheapest.append(costs.min(1, initial=CEILING))
        problem.effort.optimistic_scores += costs.size
    steps = np.floor((np.concatenate(cheapest).astype(np.float64) + cheapest_arc) / GRID) * GRID
    steps = np.full_like(steps, steps.min(initial=np.inf)) if above_zero else np.minimum(steps, 0)
    base = np.append(np.cumsum(steps[::-1])[::-1], 0)
    rows = row[None].astype(np.float32)
    return lambda window: Bound(
        base[window.first - problem.first : window.last - problem.first + 1], rows
    )


def merged_bound(problem: Problem) -> BoundSource:
    """Keeps one row for the end of each window, and fills a window's table from it when asked."""
    width = -(-problem.graph.column_count // simd.LANES) * simd.LANES
    longest = max(last - first for first, last in problem.spans)
    table = simd.aligned_empty((longest + 1, width), np.float32)
    closing = np.full(width, CEILING, np.float32)
    columns = problem.graph.links.states["column"]
    closing[columns[problem.goal]] = 0
    checkpoints = {problem.last: (0.0, closing)}

    def bound_in(window: Window) -> Bound:
        bound = Bound(np.empty(window.frame_count + 1), table[: window.frame_count + 1])
        bound.base[-1], bound.rows[-1] = checkpoints[window.last]
        merged, around = (
            problem.prepared.merged,
            (window.first, problem.scores.frame_count - window.last),
        )
        fill_backward(merged, window.scores, window.cache, around, bound.rows, bound.base)
        problem.effort.optimistic_scores += window.frame_count * len(problem.graph.pdfs)
        if window.first == 0 and problem.last == problem.scores.frame_count:
            problem.effort.lower_bound = float(
                bound.base[0] + bound.rows[0, columns[problem.start]]
            )
        return bound

    for first, last in reversed(problem.spans[1:]):
        bound = bound_in(problem.window(first, last))
        checkpoints[first] = bound.base[0], bound.rows[0].copy()
    return bound_in


def unmerged_bound(problem: Problem, progress: Progress) -> tuple[BoundSource, float]:
    """The bound, and the least that a whole path can cost.

    If a row for each frame does not fit in the budget, only each frame's least is kept.
    """
    from mintalign.search.mint.unmerged import closing_costs, sweep_back

    graph, sliced, frames = problem.graph, problem.prepared.sliced(problem.scores), problem.last
    keeps_rows = len(problem.spans) == 1
    rows = np.empty((frames + 1 if keeps_rows else _FRAMES_A_SWEEP + 1, graph.column_count), "f4")
    base, lowest = np.zeros(frames + 1), np.zeros(frames + 1, np.float32)
    latest = np.full(graph.column_count, sliced.ceiling, np.float32)
    to_go = closing_costs(sliced, problem.goal, latest)
    rows[-1], lowest[-1] = latest, latest.min()
    step = min(max(_ARCS_A_SWEEP // (len(graph.links.arcs) + 1), 1), _FRAMES_A_SWEEP)
    for first in reversed(range(0, frames, step)):
        last = min(first + step, frames)
        block = rows[first : last + 1] if keeps_rows else rows[: last - first + 1]
        block[-1] = latest
        costs = problem.scores.costs(graph.pdfs, first, last)
        sweep_back(sliced, costs, to_go, block, base[first : last + 1])
        latest, lowest[first:last] = block[0].copy(), block[:-1].min(1)
        problem.effort.scores_computed += costs.size
        if progress:
            progress(1 - first / frames)
    least = float(base[0] + to_go[0, sliced.node[problem.start]])
    if not keeps_rows:
        base, rows = base + lowest, np.zeros_like(rows[:1])
    return lambda window: Bound(base[window.first : window.last + 1], rows), least
