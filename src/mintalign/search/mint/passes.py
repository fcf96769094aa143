"""The passes that make up a search: a beam for an upper bound, the exact pass, and its gaps."""

import math
from dataclasses import replace

import numpy as np

from mintalign.arrays import Ints
from mintalign.results import Guarantee
from mintalign.search.mint import bounds
from mintalign.search.mint.bounds import Progress
from mintalign.search.mint.compact import GRID
from mintalign.search.mint.engine import NO_RECORDS, Crowded, Outcome, Plan, Run
from mintalign.search.mint.merged import COARSE
from mintalign.search.mint.problem import QUEUE_SHARE, Problem
from mintalign.search.mint.state import BYTES_A_QUEUED_TOKEN
from mintalign.search.options import SearchOptions
from mintalign.search.path import Path

DEFAULT_THETA = 512
# The first pass's beam in nats. It decides how fast the search is, and never what it finds.
_FIRST_BEAM, _LONG_FIRST_BEAM = 100.0, 400.0
# Expanding a token takes as long as sweeping this many arcs in vectors.
_ARCS_A_TOKEN = 30
# Frames past which the merged bound is too slack to be worth a try.
_LONGEST_MERGED = 12_000
_MARGINS = (1, 10, 100, 1000)
_FIRST_FEWEST = 8
_WIDENINGS = (4.0, 16.0, 64.0, np.inf)


def beam_pass(
    problem: Problem, plan: Plan, progress: Progress = None, *survivors: Ints
) -> Outcome | None:
    """Widens the beam until a path ends, and in the end drops it."""
    wider = [plan._replace(beam=plan.beam * times) for times in _WIDENINGS]
    for attempt in [plan._replace(may_get_lost=True), *wider]:
        run = Run(problem, bounds.no_bound(problem), attempt, *survivors)
        if outcome := run.finish(progress):
            return outcome
    return None


def first_beam(problem: Problem) -> float:
    """On a long input a poor upper bound costs far more than a wide beam does."""
    nats = _FIRST_BEAM if len(problem.spans) == 1 else _LONG_FIRST_BEAM
    return nats * problem.scores.scale or _FIRST_BEAM


def exact_pass(
    problem: Problem,
    options: SearchOptions,
    limit: float,
    progress: Progress = None,
    crowd: float = np.inf,
) -> Outcome | None:
    """The best path that costs no more than `limit`."""
    variant, length = options.variant, problem.last - problem.first
    # With no bound and negative costs to come, a token above the limit may yet win.
    limit = limit if variant.best_first else np.inf
    plan = Plan(theta_for(problem, options), options.delta, limit, crowd=crowd)
    if variant.checkpoints and length == problem.scores.frame_count:
        plan = plan._replace(stride=max(1, math.isqrt(length)))
    if variant.containment == "depth-first":
        from mintalign.search.mint.depth_first import DepthFirst

        plan = plan._replace(contain=DepthFirst(problem))
    return Run(problem, bound_for(problem, options), plan).finish(progress)


def solve(problem: Problem, options: SearchOptions, progress: Progress = None) -> Outcome | None:
    if options.beam is not None and not options.widen:
        plan = Plan(beam=options.beam, may_get_lost=True)
        return Run(problem, bounds.no_bound(problem), plan).finish(progress)
    if options.beam is not None:
        return beam_pass(problem, Plan(beam=options.beam), progress)
    if options.variant.bound != "merged":
        return exact_pass(problem, options, np.inf, progress)
    may_unmerge = options.variant.containment == "earliest-first"
    prepared = problem.prepared
    if may_unmerge and (prepared.merges_badly or prepared.goes_round(problem.scores)):
        return unmerged_pass(problem, np.inf, progress)
    plan = Plan(beam=first_beam(problem), fewest=_FIRST_FEWEST, stride=NO_RECORDS)
    if (first := beam_pass(problem, plan)) is None:
        return None
    if may_unmerge and problem.last > _LONGEST_MERGED:
        return unmerged_pass(problem, first.cost, progress)
    crowd = len(problem.graph.links.arcs) / _ARCS_A_TOKEN if may_unmerge else np.inf
    try:
        outcome = exact_pass(problem, options, first.cost, progress, crowd)
    except Crowded:
        prepared.merges_badly = True
        return unmerged_pass(problem, first.cost, progress)
    # The limit can fail only where costs are too large for float64 to add them exactly.
    return outcome or exact_pass(problem, options, np.inf, progress)


def unmerged_pass(problem: Problem, known: float, progress: Progress = None) -> Outcome | None:
    """Any path found within a limit is the best, so the limit starts where rounding leaves it."""
    problem.release()
    bound, least = bounds.unmerged_bound(problem, progress)
    rounding = problem.prepared.sliced(problem.scores).grid - GRID
    margin = 2 * (rounding * problem.last + 16 * COARSE)
    limits = [min(least + margin * times, known) for times in _MARGINS]
    for limit in [*dict.fromkeys(limits), np.inf]:
        if outcome := Run(problem, bound, Plan(limit=limit)).finish():
            return outcome
    return None


def path_of(problem: Problem, options: SearchOptions, outcome: Outcome) -> Path:
    records, links = recover(problem, options, outcome), problem.graph.links
    arcs = np.ascontiguousarray(records["arc"])
    taken = links.arcs.take(arcs)
    # Sums are exact, so a score is what its frame added to the cost besides the next arc.
    added = records["cost"][1:] - records["cost"][:-1] - taken["cost"][1:]
    emissions = added[taken["target"][:-1] >= links.first_emitting].astype(np.float32)
    guarantee: Guarantee = "exact" if options.beam is None else "beam"
    original = problem.prepared.original_arcs(arcs)
    return Path(original, outcome.cost, emissions, guarantee, problem.effort)


def recover(problem: Problem, options: SearchOptions, outcome: Outcome) -> np.ndarray:
    """All records of the path: divide at its waypoints, and conquer each stretch between two."""
    problem.release()
    if outcome.stride == 1:
        return outcome.records
    stretches, state, frame, cost = [], problem.start, problem.first, 0.0
    for record in outcome.records:
        goal = int(problem.graph.links.arcs["target"][record["arc"]])
        part = replace(problem, start=state, goal=goal, first=frame, last=int(record["frame"]))
        found = exact_pass(part, options, record["cost"] - cost) or exact_pass(
            part, options, np.inf
        )
        assert found is not None, "a stretch of a path that was found has a path"
        stretches.append(recover(part, options, found))
        stretches[-1]["cost"] += cost
        state, frame, cost = part.goal, part.last, record["cost"]
    return np.concatenate(stretches)


def bound_for(problem: Problem, options: SearchOptions) -> bounds.BoundSource:
    variant = options.variant
    if variant.bound == "merged":
        return bounds.merged_bound(problem)
    if variant.best_first:
        return bounds.step_bound(problem, above_zero=variant.bound == "constant")
    return bounds.no_bound(problem)


def theta_for(problem: Problem, options: SearchOptions) -> int:
    variant = options.variant
    if not variant.best_first:
        return 0
    fitting = int(problem.memory * QUEUE_SHARE) // BYTES_A_QUEUED_TOKEN
    possible = 2 * problem.graph.state_count * (problem.last - problem.first + 1)
    if variant.containment == "none" or options.theta is None:
        wanted = DEFAULT_THETA if variant.containment == "earliest-first" else possible
    else:
        wanted = options.theta
    return min(wanted, fitting, possible)
