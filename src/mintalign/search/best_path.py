"""The way in to every search of the MINT family."""

from dataclasses import replace
from functools import partial

from mintalign.errors import NoPathError
from mintalign.graph.hmm import Graph
from mintalign.scoring import Scores
from mintalign.search.mint import passes
from mintalign.search.mint.compact import NEVER
from mintalign.search.mint.problem import Problem, forget
from mintalign.search.options import SearchOptions
from mintalign.search.path import Effort, Path

LONGEST_WHOLE = 12_000
"""Frames past which `in_pieces` cuts."""

_DEFAULTS = SearchOptions()


def best_path(
    graph: Graph,
    scores: Scores,
    options: SearchOptions = _DEFAULTS,
    progress: passes.Progress = None,
) -> Path:
    """The cheapest path through `graph` that emits exactly the frames of `scores`.

    Args:
        progress: called now and then with the fraction done.

    Raises:
        NoPathError: if no path takes that many frames.
    """
    problem = Problem.whole(graph, scores, options.memory, Effort())
    frames, needed = scores.frame_count, problem.graph.frames_needed
    if needed == NEVER:
        raise NoPathError("no path through the graph reaches a final state")
    if needed > frames:
        raise NoPathError(f"the audio has {frames} frames, but at least {needed} are needed")
    if options.in_pieces and options.beam is None and frames > LONGEST_WHOLE:
        from mintalign.search.mint import pieces

        cuts, effort = pieces.find_cuts(graph, problem, progress), problem.effort
        del problem
        forget(graph)  # a long graph's prepared form is large, and the pieces have their own
        solve = partial(best_path, options=replace(options, in_pieces=False))
        return pieces.solve_between(graph, scores, cuts, solve, effort, progress)
    if options.variant.bidirectional and options.beam is None:
        from mintalign.search.mint.bidirectional import meet

        if met := meet(problem, options):
            arcs = problem.prepared.original_arcs(met.arcs)
            emissions = scores.along(graph.pdf[graph.emitting_states(arcs)])
            return Path(arcs, met.cost, emissions, "exact", problem.effort)
    outcome = passes.solve(problem, options, progress)
    if outcome is None and options.beam is not None and not options.widen:
        raise NoPathError(f"no path ends within a beam of {options.beam:g}")
    if outcome is None:
        raise NoPathError(f"no path through the graph takes exactly {frames} frames")
    return passes.path_of(problem, options, outcome)
