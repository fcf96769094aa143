"""MINT-LS's containment: follow the best token depth-first, storing none of its descendants.

A branch ends at a token that the queue holds, which it may improve, or at the limit. As published
this can take exponential time, so a table of fixed size remembers recent visits, and once the
dives have done the work of a whole Viterbi the search turns earliest-first.
"""

from typing import NamedTuple

import numpy as np

from mintalign.native.kernel import inline_step, kernel
from mintalign.search.mint import best_first, hashing, trail
from mintalign.search.mint.best_first import STATE_MASK
from mintalign.search.mint.engine import Run, turn_earliest_first
from mintalign.search.mint.hashing import pair
from mintalign.search.mint.problem import TRAIL_SHARE, Problem
from mintalign.search.mint.state import RUNNING, Search

_LEVEL = np.dtype([(name, np.int64) for name in ("frame", "back", "arc", "end")] + [("cost", "f8")])
_VISIT = np.dtype([("key", np.int64), ("cost", np.float64)])
_MOST_STEPS_A_CALL = 1_000_000


class _Dive(NamedTuple):
    stack: np.ndarray
    recent: np.ndarray


class DepthFirst:
    def __init__(self, problem: Problem) -> None:
        frames = problem.last - problem.first + 1
        self._steps_left = frames * problem.graph.state_count
        records = int(problem.memory * TRAIL_SHARE) // trail.BYTES_A_RECORD
        self._steps_a_call = min(self._steps_left, _MOST_STEPS_A_CALL, max(records // 4, 64))
        recent = np.full(1 << self._steps_a_call.bit_length(), -1, np.int64).repeat(2).view(_VISIT)
        self._dive = _Dive(np.empty(4 * frames + 64, _LEVEL), recent)

    def __call__(self, run: Run) -> int:
        steps = max(0, min(self._steps_a_call, self._steps_left))
        if run.control["trail_size"] + steps + 2 > len(run.search.trail):
            run.make_room(steps + 2)
        before = int(run.control["expanded"])
        status = _contain(run.search, self._dive, before + steps)
        self._steps_left -= int(run.control["expanded"]) - before
        return status


@kernel
def _contain(search: Search, dive: _Dive, stop: int) -> int:
    """Dive from an eighth of θ tokens, then drop the marks that no open token can reach."""
    control, rules = search.control[0], search.rules
    dives = 0
    while dives <= rules.theta // 8:
        if control.heap_size == 0:
            turn_earliest_first(search, search.window_last)
            return RUNNING
        number = best_first.take_best(search)
        token = search.queue.tokens[number]
        if number != 0 and token.key == pair(rules.last, rules.goal):
            return best_first.expand(search, number)
        if number != 0 and not _descend(search, dive, number, stop):
            token.is_open = True
            control.queue_open += 1
            turn_earliest_first(search, search.window_last)
            return RUNNING
        dives += number != 0
    _drop_marks_left_behind(search)
    return RUNNING


@inline_step
def _descend(search: Search, dive: _Dive, number: int, stop: int) -> bool:
    """Follow every branch from a token. False if time or room ran out first."""
    control, links, token = search.control[0], search.links, search.queue.tokens[number]
    if control.expanded >= stop:
        return False
    _enter(search, dive, 0, token.key, token.cost, token.origin)
    depth = 0
    while depth >= 0:
        level = dive.stack[depth]
        if level.arc == level.end:
            depth -= 1
            continue
        arc, origin = links.arcs[level.arc], level.arc << 32 | level.back
        level.arc += 1
        key, cost = pair(level.frame, arc.target), level.cost + arc.cost
        priority = best_first.promise(search, level.frame, arc.target, cost)
        if priority > search.rules.limit:
            continue
        held = best_first.token_at(search, key)
        if _must_be_queued(search, key, held):
            if not _has_room(search):
                return False
            best_first.offer(search, key, cost, origin, priority)
        elif (held == 0 or cost < search.queue.tokens[held].cost) and _is_news(dive, key, cost):
            depth += 1
            if depth == len(dive.stack) or control.expanded >= stop:
                return False
            _enter(search, dive, depth, key, cost, origin)
    return True


@inline_step
def _enter(search: Search, dive: _Dive, depth: int, key: int, cost: float, origin: int) -> None:
    level, state = dive.stack[depth], key & STATE_MASK
    level.frame, level.cost, level.back = best_first.leave(search, key >> 32, state, cost, origin)
    level.arc = search.links.states[state].first_arc
    level.end = search.links.states[state + 1].first_arc


@inline_step
def _must_be_queued(search: Search, key: int, held: int) -> bool:
    rules = search.rules
    is_waiting = held != 0 and search.queue.tokens[held].is_open
    is_past_window = key >> 32 == search.window_last < rules.last
    return is_waiting or is_past_window or key == pair(rules.last, rules.goal)


@inline_step
def _has_room(search: Search) -> bool:
    control, queue = search.control[0], search.queue
    return control.queue_size + 1 < len(queue.tokens) and control.heap_size < len(queue.heap)


@inline_step
def _is_news(dive: _Dive, key: int, cost: float) -> bool:
    visit = dive.recent[(hashing.scramble(key) >> 32) & (len(dive.recent) - 1)]
    if visit.key == key and visit.cost <= cost:
        return False
    visit.key, visit.cost = key, cost
    return True


@inline_step
def _drop_marks_left_behind(search: Search) -> None:
    tokens = search.queue.tokens[1 : search.control[0].queue_size + 1]
    earliest = search.window_last
    for token in tokens:
        if token.is_open:
            earliest = min(earliest, token.key >> 32)
    for token in tokens:
        if 0 <= token.key >> 32 < earliest:
            search.queue.heads[(token.key >> 32) - search.window_first] = 0
            token.key = -1
    best_first.rebuild(search)
