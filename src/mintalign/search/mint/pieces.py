"""Long inputs in linear time: cut where a first pass is sure, and solve each piece exactly."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Ints
from mintalign.errors import NoPathError
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.scoring import Scores
from mintalign.search.mint import passes
from mintalign.search.mint.cycles import strong_components
from mintalign.search.mint.engine import Plan
from mintalign.search.mint.problem import Problem
from mintalign.search.options import SearchOptions
from mintalign.search.path import Effort, Path

SHORTEST_PIECE, LONGEST_PIECE = 300, 900
# The first pass is sure where it had few tokens alive over this many frames.
_CALM_FRAMES = 41
_FIRST_PASS_SHARE = 0.3
_ANYWHERE = -1


class Cut(NamedTuple):
    """The path is in `state` when it has emitted `frame` frames. _ANYWHERE is any final state."""

    frame: int
    state: int


def find_cuts(graph: Graph, problem: Problem, progress: passes.Progress) -> list[Cut]:
    frames, survivors = problem.last, np.zeros(problem.last, np.int32)
    report = progress and (lambda done: progress(done * _FIRST_PASS_SHARE))
    outcome = passes.beam_pass(problem, Plan(beam=passes.first_beam(problem)), report, survivors)
    if outcome is None:
        raise NoPathError(f"no path through the graph takes exactly {frames} frames")
    states = passes.path_of(problem, SearchOptions(), outcome).states(graph)
    doubt = np.convolve(survivors, np.ones(_CALM_FRAMES, np.float32), "same")
    cuts = [Cut(0, graph.start)]
    while cuts[-1].frame + LONGEST_PIECE + SHORTEST_PIECE < frames:
        earliest, latest = cuts[-1].frame + SHORTEST_PIECE, cuts[-1].frame + LONGEST_PIECE
        surest = earliest + int(doubt[earliest:latest].argmin())
        cuts.append(Cut(surest + 1, int(states[surest])))
    return [*cuts, Cut(frames, _ANYWHERE)]


def solve_between(
    graph: Graph,
    scores: Scores,
    cuts: list[Cut],
    solve: Callable[[Graph, Scores], Path],
    effort: Effort,
    progress: passes.Progress,
) -> Path:
    slicer, arcs, emissions, cost = _Slicer(graph), [], [], 0.0
    for before, after in pairwise(cuts):
        piece, original_arcs = slicer.between(before.state, after.state)
        path = solve(piece, scores.part(before.frame, after.frame))
        arcs.append(original_arcs[path.arcs])
        emissions.append(path.emissions)
        cost += path.cost
        effort.add(path.stats)
        if progress:
            progress(_FIRST_PASS_SHARE + (1 - _FIRST_PASS_SHARE) * after.frame / cuts[-1].frame)
    return Path(np.concatenate(arcs), cost, np.concatenate(emissions), "exact_in_pieces", effort)


class _Slicer:
    """Ranks states so that no arc leads down. A path then keeps between its ends' ranks."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._rank = -strong_components(graph.state_count, graph.source, graph.target)
        self._states = np.argsort(self._rank, kind="stable").astype(np.int32)
        self._state_ranks = self._rank[self._states]
        self._arcs = np.argsort(self._rank[graph.source], kind="stable").astype(np.int32)
        self._arc_ranks = self._rank[graph.source[self._arcs]]
        self._local = np.empty(graph.state_count, np.int32)

    def between(self, first: int, last: int) -> tuple[Graph, Ints]:
        """The graph of paths that leave `first` and end in `last`, and its arcs' old numbers."""
        graph, local = self._graph, self._local
        ranks = np.array(
            [self._rank[first], 1 if last == _ANYWHERE else self._rank[last] + 1], np.int32
        )
        states = np.sort(self._states[slice(*self._state_ranks.searchsorted(ranks))])
        arcs = np.sort(self._arcs[slice(*self._arc_ranks.searchsorted(ranks))])
        arcs = arcs[self._rank[graph.target[arcs]] < ranks[1]]
        opening = arcs[graph.source[arcs] == first]
        local[states] = np.arange(len(states))
        final = graph.final[states] if last == _ANYWHERE else np.where(states == last, 0, np.inf)
        both = np.concatenate([arcs, opening])
        piece = Graph.from_arrays(
            pdf=np.append(graph.pdf[states], NON_EMITTING),
            final=np.append(final, np.inf),
            source=np.append(local[graph.source[arcs]], np.full(len(opening), len(states))),
            target=local[graph.target[both]],
            cost=graph.cost[both],
            start=len(states),
        )
        return piece, both
