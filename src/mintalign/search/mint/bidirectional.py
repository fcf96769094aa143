"""Bidirectional MINT: the engine run on the graph and on its mirror image, a token at a time."""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Ints, Longs
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.native.kernel import inline_step, kernel
from mintalign.scoring import TableScores
from mintalign.search.mint import best_first, cache, passes, trail
from mintalign.search.mint.best_first import STATE_MASK
from mintalign.search.mint.compact import CompactGraph
from mintalign.search.mint.engine import Plan, Run, resume_best_first
from mintalign.search.mint.hashing import pair
from mintalign.search.mint.problem import Problem
from mintalign.search.mint.state import EXHAUSTED, FOUND, QUEUE_FULL, RUNNING, Search
from mintalign.search.options import SearchOptions

_TOKENS_A_CALL = 1_000_000


class Meeting(NamedTuple):
    cost: float
    arcs: Ints


class _Best(NamedTuple):
    """The best whole path so far: its cost, and its two halves' origins where they meet."""

    cost: Doubles
    origins: Longs


def meet(problem: Problem, options: SearchOptions) -> Meeting | None:
    """None if the searches do not meet, or do not fit in the budget together."""
    theta = passes.theta_for(problem, options) // 2
    if len(problem.spans) > 1 or theta < 2 or problem.last == 0:
        return None
    mirror = _mirrored(problem)
    if len(mirror.spans) > 1:
        return None
    runs = [Run(each, passes.bound_for(each, options), Plan(theta)) for each in (problem, mirror)]
    # Nothing is expanded twice, so a trail with a record for each token of the queue never fills.
    forward, backward = (r.search._replace(trail=np.empty(theta + 2, trail.RECORD)) for r in runs)
    overlap = _largest_overlap(problem.graph) + max(forward.bound.base[0], backward.bound.base[0])
    best, status = _Best(np.full(1, np.inf), np.zeros(2, np.int64)), RUNNING
    while status == RUNNING:
        status = _alternate(forward, backward, best, float(overlap))
    for run in runs:
        run.report_effort()
        run.problem.release()
    problem.effort.peak_queue = sum(int(run.control["peak"]) for run in runs)
    if status != FOUND:
        return None
    first_half, second_half = map(_arcs_up_to, (forward, backward), best.origins.tolist())
    arcs = np.concatenate([first_half, mirror.prepared.original_arcs(second_half)[::-1]])
    return Meeting(float(best.cost[0]), arcs)


def _mirrored(problem: Problem) -> Problem:
    """Arcs keep their numbers, and emitting states their order."""
    graph, states = problem.graph, problem.graph.links.states
    numbers = np.arange(graph.state_count)
    mirror = Graph.from_arrays(
        pdf=np.where(numbers > graph.goal, states["column"][:-1].astype(np.int32), NON_EMITTING),
        final=np.where(numbers == graph.start, 0, np.inf),
        source=graph.links.arcs["target"],
        target=numbers.repeat(np.diff(states["first_arc"])),
        cost=graph.links.arcs["cost"],
        start=graph.goal,
    )
    costs = TableScores(problem.scores.costs(graph.pdfs)[::-1], problem.scores.scale)
    return Problem.whole(mirror, costs, problem.memory, problem.effort)


def _largest_overlap(graph: CompactGraph) -> float:
    """The most that both searches can have counted of a path on which they have not yet met.

    That is the arcs between two frames. With a negative arc no sum of priorities proves anything.
    """
    costs = graph.links.arcs["cost"]
    if costs.min(initial=0) < 0:
        return np.inf
    return float(costs[costs < np.inf].max(initial=0)) * (graph.links.first_emitting + 1)


def _arcs_up_to(search: Search, origin: int) -> Ints:
    before = trail.follow(search.trail, origin & trail.BACK_MASK)["arc"]
    return np.append(before, np.int32(origin >> 32))


@kernel
def _alternate(forward: Search, backward: Search, best: _Best, overlap: float) -> int:
    """Stop when either priority reaches the best path, or their sum less `overlap` does."""
    searches = (forward, backward)
    for search in searches:
        if not search.control[0].is_best_first:
            resume_best_first(search)
    for turn in range(_TOKENS_A_CALL):
        ahead, behind = _top(forward), _top(backward)
        if max(ahead, behind) >= best.cost[0] or ahead + behind - overlap >= best.cost[0]:
            return FOUND if best.cost[0] < np.inf else EXHAUSTED
        side = turn & 1
        if best_first.is_full(searches[side]):
            return QUEUE_FULL
        number = best_first.take_best(searches[side])
        if number != 0:
            _look_across(searches[side], searches[1 - side], number, side, best)
            if best_first.expand(searches[side], number) == FOUND:
                return EXHAUSTED
    return RUNNING


@inline_step
def _top(search: Search) -> float:
    return search.queue.heap[0].priority if search.control[0].heap_size > 0 else np.inf


@inline_step
def _look_across(search: Search, other: Search, number: int, side: int, best: _Best) -> None:
    token = search.queue.tokens[number]
    frame, state = token.key >> 32, token.key & STATE_MASK
    if state >= search.links.first_emitting:
        twin_state = state - search.links.first_emitting + other.links.first_emitting
        twin = best_first.token_at(other, pair(search.rules.last - 1 - frame, twin_state))
        if twin != 0:
            emission = cache.score(search.cache, frame, search.links.states[state].column)
            cost = token.cost + emission + other.queue.tokens[twin].cost
            if cost < best.cost[0]:
                best.cost[0], best.origins[side] = cost, token.origin
                best.origins[1 - side] = other.queue.tokens[twin].origin
