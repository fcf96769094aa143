"""The one search: best-first while the queue is within θ, and earliest-first when it is not."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Ints
from mintalign.native.kernel import inline_step, kernel
from mintalign.search.mint import best_first, earliest_first, trail
from mintalign.search.mint.bounds import BoundSource
from mintalign.search.mint.compact import NEVER
from mintalign.search.mint.problem import TRAIL_SHARE, Problem
from mintalign.search.mint.state import (
    CONTROL,
    FOUND,
    NO_LIMIT,
    QUEUE_FULL,
    RUNNING,
    TRAIL_FULL,
    WINDOW_DONE,
    Rules,
    Search,
    new_frontier,
    new_queue,
)

NO_RECORDS = 2**40
"""A stride for a pass that is after the cost alone."""

_TOKENS_A_CALL = 250_000
_FIRST_RECORDS_A_FRAME = 48
# With more tokens a frame than this, finding stretches again costs less than keeping records.
_CROWDED = 2000
_FIRST_STRIDE = 512
_NO_SURVIVORS = np.zeros(0, np.int32)


class Plan(NamedTuple):
    """How one pass runs. With `theta` 0 it goes frame by frame throughout.

    Attributes:
        fewest: a beam stretches to keep this many tokens.
        may_get_lost: whether to keep tokens that cannot end in time. A beam that has lost the way
            then fails, rather than dragging a poor path to the end.
        stride: frames between the records kept at first.
        crowd: tokens a frame, on average, past which the pass gives up by raising Crowded.
        contain: called when the queue is full, in place of turning earliest-first.
    """

    theta: int = 0
    delta: int = 0
    limit: float = np.inf
    beam: float = np.inf
    fewest: int = 20
    may_get_lost: bool = False
    stride: int = 1
    crowd: float = np.inf
    contain: "Callable[[Run], int] | None" = None


class Crowded(Exception):
    """The bound prunes too little for a pass to be worth finishing."""


class Outcome(NamedTuple):
    """The best path's records. Unless `stride` is 1, they are only waypoints and the goal."""

    cost: float
    records: np.ndarray
    stride: int


class Run:
    """One pass over a problem, a window at a time."""

    def __init__(
        self, problem: Problem, bound: BoundSource, plan: Plan, survivors: Ints = _NO_SURVIVORS
    ) -> None:
        self.problem, self._plan, self._bound = problem, plan, bound
        self._most_records = int(problem.memory * TRAIL_SHARE) // trail.BYTES_A_RECORD
        self._spans: Iterator[tuple[int, int]] = iter(problem.spans)
        graph, (first, last) = problem.graph, next(self._spans)
        horizon = NEVER - 1 if plan.may_get_lost else problem.scores.frame_count
        ends = problem.goal, problem.first, problem.last, horizon
        limits = min(float(plan.limit), NO_LIMIT), float(plan.beam), plan.fewest
        control = np.zeros(1, CONTROL)
        self.control = control[0]
        self.control["frame"], self.control["cutoff"] = first, np.inf
        self.control["trail_size"], self.control["stride"] = 1, plan.stride
        wanted = _FIRST_RECORDS_A_FRAME * (last - first) + 2 * graph.state_count
        window = problem.window(first, last)
        self.search = Search(
            control,
            Rules(*ends, *limits, plan.theta, plan.delta, plan.contain is not None),
            graph.links,
            new_frontier(graph),
            new_queue(graph, plan.theta, last - first),
            np.empty(min(wanted, self._most_records) + 1, trail.RECORD),
            survivors,
            first,
            last,
            bound(window),
            window.cache,
        )
        self._place_start()

    def finish(self, progress: Callable[[float], None] | None = None) -> Outcome | None:
        """Run to the end. None if no path is within the limit or the beam."""
        problem, status = self.problem, RUNNING
        while status == RUNNING:
            status = self.serve(advance(self.search, _TOKENS_A_CALL))
            done, expanded = self.control["frame"] - problem.first, self.control["expanded"]
            if status == RUNNING and expanded > max(_TOKENS_A_CALL, self._plan.crowd * (done + 1)):
                self.report_effort()
                raise Crowded
            if progress and problem.last > problem.first:
                progress(done / (problem.last - problem.first))
        self.report_effort()
        if status != FOUND:
            return None
        records = trail.follow(self.search.trail, int(self.control["trail_size"]))
        cost = float(self.search.trail["cost"][self.control["trail_size"]])
        return Outcome(cost, records, int(self.control["stride"]))

    def serve(self, status: int) -> int:
        """Do what a kernel stopped for, and return RUNNING if the search can go on."""
        if status == QUEUE_FULL and self._plan.contain:
            status = self._plan.contain(self)
        if status == TRAIL_FULL:
            self.make_room(self.room_needed())
        elif status == WINDOW_DONE:
            window = self.problem.window(*next(self._spans))
            self.search = self.search._replace(
                window_first=window.first,
                window_last=window.last,
                bound=self._bound(window),
                cache=window.cache,
            )
        else:
            return status
        return RUNNING

    def report_effort(self) -> None:
        effort = self.problem.effort
        effort.tokens_expanded += int(self.control["expanded"])
        effort.peak_queue = max(effort.peak_queue, int(self.control["peak"]))

    def room_needed(self) -> int:
        listed = self.search.frontier.extent[:, 0].sum() + self.control["queue_held"]
        return int(listed + self.search.links.first_emitting + self.problem.graph.state_count + 2)

    def make_room(self, records: int) -> None:
        """Grow the trail while the budget allows, then drop dead records, then thin the live."""
        size = len(self.search.trail)
        if size <= self._most_records:
            size = min(4 * size, self._most_records + 1)
        else:
            frames = self.control["frame"] - self.problem.first + 1
            if self.control["stride"] == 1 and self.control["expanded"] > _CROWDED * frames:
                self._thin()
            self._collect()
            while 2 * self.control["trail_size"] > size and self._thin():
                self._collect()
        used = int(self.control["trail_size"])
        size = max(size, used + used // 2 + records)
        if size > len(self.search.trail):
            grown = np.empty(size, trail.RECORD)
            grown[:used] = self.search.trail[:used]
            self.search = self.search._replace(trail=grown)

    def _thin(self) -> bool:
        """Keep fewer waypoints, down to one. A beam keeps all, as it cannot retrace a stretch."""
        stride, length = int(self.control["stride"]), self.problem.last - self.problem.first
        wider = min(_FIRST_STRIDE, (length + 1) // 2) if stride == 1 else 2 * stride
        if self._plan.beam < np.inf or not stride < wider < length:
            return False
        self.control["stride"] = wider
        return True

    def _collect(self) -> None:
        search, used = self.search, int(self.control["trail_size"])
        frontier = search.frontier.tokens.reshape(-1)
        queued = search.queue.tokens[1 : self.control["queue_size"] + 1]
        in_frontier, in_queue = np.flatnonzero(np.isfinite(frontier["cost"])), queued["is_open"]
        origins = np.concatenate([frontier["origin"][in_frontier], queued["origin"][in_queue]])
        self.control["trail_size"] = trail.collect(
            search.trail[:used],
            origins,
            search.links,
            self.problem.first,
            int(self.control["stride"]),
            np.zeros(used, np.int32),
        )
        frontier["origin"][in_frontier] = origins[: len(in_frontier)]
        queued["origin"][in_queue] = origins[len(in_frontier) :]

    def _place_start(self) -> None:
        frontier, state, side = self.search.frontier, self.problem.start, self.problem.first & 1
        frontier.tokens[side, state] = 0.0, trail.START_ORIGIN
        if state >= self.search.links.first_emitting:
            frontier.listed[side, 0], frontier.extent[side, 0] = state, 1
        else:
            frontier.marked.view(np.uint64)[side, state // 64] = 1 << state % 64
            frontier.extent[side, 1:] = state // 64


@kernel
def advance(search: Search, tokens: int) -> int:
    """Expand about so many tokens, or stop sooner for a reason that the status gives."""
    control, status = search.control[0], RUNNING
    stop = control.expanded + tokens
    while status == RUNNING and control.expanded < stop:
        if control.is_best_first:
            status = _step_best_first(search)
        elif _may_resume(search):
            resume_best_first(search)
        else:
            status = _step_earliest_first(search)
    return status


@inline_step
def _step_best_first(search: Search) -> int:
    control = search.control[0]
    if control.trail_size + 2 > len(search.trail):
        return TRAIL_FULL
    if control.heap_size == 0:  # what is left waits for the next window
        turn_earliest_first(search, search.window_last)
    elif best_first.is_full(search):
        if search.rules.stops_when_full:
            return QUEUE_FULL
        turn_earliest_first(search, control.frame + 1)
    else:
        number = best_first.take_best(search)
        if number != 0:
            return best_first.expand(search, number)
    return RUNNING


@inline_step
def resume_best_first(search: Search) -> None:
    best_first.rebuild(search)
    best_first.take_back(search)
    search.control[0].is_best_first = True


@inline_step
def turn_earliest_first(search: Search, until: int) -> None:
    control = search.control[0]
    control.is_best_first, control.may_resume_at = False, max(until, control.frame + 1)


@inline_step
def _may_resume(search: Search) -> bool:
    """The queue must also be well under θ, or the two orders would alternate at every token."""
    control, rules, extent = search.control[0], search.rules, search.frontier.extent
    side, is_new = control.frame & 1, control.frame == rules.first
    marked_at_most = max(0, extent[side, 2] - extent[side, 1] + 1) * 64
    held = control.queue_held + extent[side, 0]
    return (
        control.may_resume_at <= control.frame < search.window_last
        and (is_new or max(0, control.latest - control.frame) < rules.delta)
        and 2 * held + min(marked_at_most, search.links.first_emitting) * (not is_new)
        <= rules.theta
        and rules.theta > 0
    )


@inline_step
def _step_earliest_first(search: Search) -> int:
    control = search.control[0]
    best_first.hand_over(search)
    if control.frame == search.window_last < search.rules.last:
        return WINDOW_DONE
    if control.trail_size + len(search.links.states) + 1 > len(search.trail):
        return TRAIL_FULL
    return earliest_first.sweep_frame(search)
