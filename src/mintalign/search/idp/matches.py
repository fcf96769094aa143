"""Iterative Dynamic Programming (Silaghi and Berinde, 1999): the best average cost a frame.

One pass charges `epsilon` for each frame outside a match, and so finds the segment with the least
`cost - epsilon * frames`. Its average becomes the next epsilon, until that stops falling.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError, NoPathError
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.native import simd
from mintalign.scoring import Scores
from mintalign.search.idp.kernels import Regions, Tokens, Trellis, cheapest_segment, sweep
from mintalign.search.idp.patterns import Arcs, Patterns

_ROUNDING = 1e-12
_FRAMES_AT_ONCE = 128


class Match(NamedTuple):
    """A path through a graph, over the frames from `start` up to `end`.

    Attributes:
        cost: its total, with the costs of its arcs and of its final state.
        states: the graph's state in each frame.
        passes: how many passes it took to find the match and to prove it the best.
    """

    start: int
    end: int
    cost: float
    states: Ints
    passes: int = 1

    @property
    def average(self) -> float:
        return self.cost / (self.end - self.start)


def best_match(graph: Graph, scores: Scores, epsilon: float = 0.0) -> Match:
    """The segment and path with the least average cost, whatever `epsilon` it starts from."""
    patterns, table = _tabulate(graph, scores, epsilon)
    match = Matcher(patterns, table).best(0, 0, len(table), epsilon)
    if match is None:
        raise NoPathError(f"no path through the graph fits in {len(table)} frames")
    return match


def all_matches(graph: Graph, scores: Scores, threshold: float) -> list[Match]:
    """The best match, then the best beside it, and so on while averages are under `threshold`.

    They come in order of time.
    """
    patterns, table = _tabulate(graph, scores, threshold)
    finder = MatchFinder(patterns, table, threshold, longest=len(table))
    stops = [*range(_FRAMES_AT_ONCE, len(table), _FRAMES_AT_ONCE), len(table)]
    found = (finder.advance(stop, is_last=stop == len(table)) for stop in stops)
    return [match for each in found for _, match in each]


def renumbered(graph: Graph) -> tuple[Graph, Ints]:
    """The graph with its pdfs numbered from 0 without gaps, and the old number of each."""
    used = np.union1d(graph.pdf[graph.pdf != NON_EMITTING], [0]).astype(np.int32)
    pdf = np.where(graph.pdf == NON_EMITTING, NON_EMITTING, np.searchsorted(used, graph.pdf))
    return replace(graph, pdf=pdf.astype(np.int32)), used


def _tabulate(graph: Graph, scores: Scores, epsilon: float) -> tuple[Patterns, Floats]:
    if not math.isfinite(epsilon):
        raise MintalignError(f"the cost of a frame outside a match must be finite, not {epsilon}")
    graph, used = renumbered(graph)
    return Patterns.of([graph]), scores.costs(used)


class Matcher:
    """IDP for one graph at a time, between two frames. Frame `t` is `table[t % len(table)]`."""

    def __init__(self, patterns: Patterns, table: Floats) -> None:
        if patterns.lanes.pdf.max() >= table.shape[1]:
            raise MintalignError("a graph has a pdf that the scores lack")
        self._patterns, self._table = patterns, table
        width = int(np.diff(patterns.first_state).max(initial=0)) + 1
        self._trellis = Trellis(
            np.empty(2 * width),
            np.empty(len(table) * width, np.int32),
            np.empty(len(table), np.int32),
            np.zeros(2, np.int64),
        )

    def one_pass(self, graph: int, first: int, last: int, epsilon: float) -> Match | None:
        """The match with the least `cost - epsilon * frames`, or None if no path fits."""
        patterns, trellis = self._patterns, self._trellis
        if last - first > len(self._table):
            raise ValueError("the table no longer holds these frames")
        low, high = patterns.first_state[graph : graph + 2].tolist()
        excess = cheapest_segment(
            _part(patterns.arcs, patterns.first_arc, graph),
            _part(patterns.exits, patterns.first_exit, graph),
            patterns.lanes.pdf[low:high],
            low,
            self._table,
            (first, last),
            float(epsilon),
            trellis,
        )
        if excess == math.inf:
            return None
        start, end = trellis.span.tolist()
        states = patterns.original[trellis.path[start - first : end - first]]
        return Match(start, end, excess + epsilon * (end - start), states)

    def best(self, graph: int, first: int, last: int, epsilon: float) -> Match | None:
        match = self.one_pass(graph, first, last, epsilon)
        return match and self._iterate(graph, first, last, match)

    def all_under(self, graph: int, first: int, last: int, threshold: float) -> list[Match]:
        matches, spans = [], [(first, last)]
        while spans:
            first, last = spans.pop()
            match = self.one_pass(graph, first, last, threshold)
            if match and match.average < threshold:
                match = self._iterate(graph, first, last, match)
                matches.append(match)
                spans += [s for s in ((first, match.start), (match.end, last)) if s[0] < s[1]]
        return sorted(matches, key=lambda match: match.start)

    def _iterate(self, graph: int, first: int, last: int, match: Match) -> Match:
        passes = 2
        while (following := self.one_pass(graph, first, last, match.average)) is not None:
            gain = match.average - following.average
            match = following
            if gain <= _ROUNDING * (1 + abs(match.average)):
                break
            passes += 1
        return match._replace(passes=passes)


def _part(arcs: Arcs, firsts: Ints, graph: int) -> Arcs:
    part = slice(*firsts[graph : graph + 2].tolist())
    return Arcs(arcs.source[part], arcs.target[part], arcs.cost[part])


class MatchFinder:
    """Every match of many graphs under a threshold, as frames arrive.

    One sweep at the threshold marks the regions where a match exists. Nothing is lost by running
    IDP only there: of the paths that end in a frame, the one with the best average starts no
    earlier than the sweep's (Lemma 7 of the paper).

    Args:
        table: the caller writes frame `t` to row `t % len(table)` before it calls `advance`.
        longest: the frames to wait for a path that might still displace a match. The table must
            hold twice as many, plus those of one advance.
        widen: report each match as the path around it with the least `cost - threshold * frames`.
            The best average tends to trim a word down to its clearest part.
    """

    def __init__(
        self,
        patterns: Patterns,
        table: Floats,
        threshold: float,
        *,
        longest: int,
        widen: bool = False,
    ) -> None:
        self._patterns, self._table, self._matcher = patterns, table, Matcher(patterns, table)
        self._threshold, self._longest, self._widen = float(threshold), longest, widen
        shape = (2, len(patterns.lanes.pdf))
        self._tokens = Tokens(*(simd.aligned_empty(shape, np.float32) for _ in Tokens._fields))
        self._tokens.cost[:], self._tokens.age[:] = np.inf, 0
        self._tokens.cost[:, 0] = 0
        self._regions = Regions(*np.zeros((2, patterns.count), np.int64))
        self._settled = [0] * patterns.count  # no further match may start before this frame
        self._now = 0

    def advance(self, now: int, *, is_last: bool = False) -> list[tuple[int, Match]]:
        """Take in the frames up to `now`. Returns the matches made final, each after its graph."""
        patterns, regions = self._patterns, self._regions
        oldest = max(self._now - 2 * self._longest, 0)
        frames, self._now = (self._now, now), now
        sweep(
            patterns.lanes,
            patterns.exits,
            self._table,
            frames,
            self._threshold,
            self._tokens,
            regions,
        )
        found = []
        for graph in np.flatnonzero(regions.last).tolist():
            first = max(int(regions.first[graph]), self._settled[graph], oldest)
            last = int(regions.last[graph])
            horizon = now if is_last else self._horizon(graph)
            if last <= horizon or now - first > 2 * self._longest:
                matches = self._matches(graph, first, last)
                final = [match for match in matches if match.end <= horizon]
                found += [(graph, match) for match in final]
                if final:
                    self._settled[graph] = final[-1].end
                regions.first[graph] = min([horizon, *(m.start for m in matches[len(final) :])])
                regions.last[graph] = 0 if last <= horizon else last
        return found

    def _horizon(self, graph: int) -> int:
        """The earliest frame at which a match that has not yet ended could start."""
        states = slice(*self._patterns.first_state[graph : graph + 2])
        age = self._tokens.age[(self._now - 1) & 1, states].max()
        return self._now - min(int(age), self._longest)

    def _matches(self, graph: int, first: int, last: int) -> list[Match]:
        matches = self._matcher.all_under(graph, first, last, self._threshold)
        if self._widen:
            for index, match in enumerate(matches):
                low = matches[index - 1].end if index else first
                high = matches[index + 1].start if index + 1 < len(matches) else last
                wide = self._matcher.one_pass(graph, low, high, self._threshold) or match
                matches[index] = wide._replace(passes=match.passes)
        return matches
