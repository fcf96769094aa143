"""One recording's way from features to candidates, a block of frames at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.posteriors import BLOCK, Columns, Tabulator
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Floats, Ints
from mintalign.graph.keyword import KeywordGraph
from mintalign.native import simd
from mintalign.search.background import Bigram, Walk, trace_back, walk
from mintalign.search.idp.matches import Match, MatchFinder
from mintalign.search.idp.patterns import Patterns
from mintalign.tasks.spot.rivals import Rivals
from mintalign.tasks.spot.score import Evidence, Traits, evidence_of, score_of

_LOOK_AHEAD = 24  # frames, after which the background has forgotten where it started
_ROUGH_BEAM, _STRIDE = 5.0, 3
_RIVAL_REACH = 20  # frames by which a rival may overhang a candidate


@dataclass(frozen=True, eq=False)
class Plan:
    """What the searches of all recordings share.

    Attributes:
        forward, backward: the background, and the same with its arcs reversed.
        longest: the most frames that a hit is expected to take.
    """

    keywords: list[KeywordGraph]
    patterns: Patterns
    pools: list[tuple[int, ...]]
    forward: Bigram
    backward: Bigram
    rivals: Rivals
    traits: Traits
    longest: int

    def scores(self, mixtures: Mixtures, features: Floats) -> GmmScores:
        return GmmScores(mixtures, features, self.traits.scale)


class Candidate(NamedTuple):
    """A stretch of frames that the keyword with this number explains better than the background."""

    keyword: int
    start: int
    end: int
    evidence: Evidence
    passes: int


class Search:
    """Blocks lie on a fixed grid, so the candidates do not depend on how features are fed."""

    def __init__(self, plan: Plan, mixtures: Mixtures, threshold: float = 0.0) -> None:
        self.mixtures = mixtures  # may be swapped for the model's other set at any time
        self._plan, self._threshold = plan, threshold
        self._tabulator = Tabulator(mixtures.pdf_count, plan.pools)
        blocks = -(-(2 * plan.longest + _LOOK_AHEAD + _RIVAL_REACH) // BLOCK) + 1
        self._table = simd.aligned_empty((blocks * BLOCK, self._tabulator.width), np.float32)
        self._finder = MatchFinder(plan.patterns, self._table, 0, longest=plan.longest, widen=True)
        self._forward = Walk.start(plan.forward)
        self._waiting = np.empty((0, mixtures.dimension), np.float32)
        self._scored = self._searched = 0

    def feed(self, features: Floats) -> Iterator[Candidate]:
        """Yields the candidates that have become final."""
        features = np.concatenate([self._waiting, features])
        whole = len(features) - len(features) % BLOCK
        self._waiting = features[whole:]
        for first in range(0, whole, BLOCK):
            self._score(features[first : first + BLOCK])
            yield from self._search(self._scored - _LOOK_AHEAD, is_last=False)

    def finish(self) -> Iterator[Candidate]:
        self._score(self._waiting)
        yield from self._search(self._scored, is_last=True)

    def _score(self, features: Floats) -> None:
        first, self._scored = self._scored, self._scored + len(features)
        rows = self._table[first % len(self._table) :][:BLOCK]
        self._tabulator.fill(self._plan.scores(self.mixtures, features), rows)
        frames, column = (first, self._scored, 1), self._tabulator.columns.before
        walk(self._plan.forward, self._forward, self._table, frames, column)

    def _search(self, last: int, *, is_last: bool) -> Iterator[Candidate]:
        backward, columns = self._plan.backward, self._tabulator.columns
        frames, self._searched = (self._scored - 1, self._searched - 1, -1), last
        walk(backward, Walk.start(backward), self._table, frames, columns.after)
        for keyword, match in self._finder.advance(last, is_last=is_last):
            evidence = self._evidence(self._plan.keywords[keyword], match, columns)
            if evidence and score_of(evidence) >= self._threshold:  # rivals can only lower it
                around = (
                    max(match.start - _RIVAL_REACH, 0),
                    min(match.end + _RIVAL_REACH, self._scored),
                )
                evidence = evidence.against(
                    self._plan.rivals.best_gain(keyword, self._table, *around)
                )
                # The first and last frames are those beside the keyword.
                yield Candidate(keyword, match.start + 1, match.end - 1, evidence, match.passes)

    def _evidence(self, keyword: KeywordGraph, match: Match, columns: Columns) -> Evidence | None:
        rows = np.arange(match.start, match.end) % len(self._table)
        costs = self._table[rows, keyword.graph.pdf[match.states]]
        misfits = costs - self._table[rows, columns.total]
        gain = -match.cost - keyword.allowance
        return evidence_of(gain, misfits, keyword.phone[match.states], self._plan.traits)


def likeliest_pdfs(plan: Plan, mixtures: Mixtures, features: Floats) -> Ints:
    """The pdf of each frame on the background's best path, to adapt to a speaker by.

    For that it is enough to score every third frame, and to repeat its scores.
    """
    tabulator, size = Tabulator(mixtures.pdf_count), _STRIDE * BLOCK
    scored, table = (simd.aligned_empty((n, tabulator.width), np.float32) for n in (BLOCK, size))
    forward, pdfs = Walk.start(plan.forward, size, _ROUGH_BEAM), np.empty(len(features), np.int32)
    for first in range(0, len(features), size):
        path, scores = pdfs[first:][:size], plan.scores(mixtures, features[first:][:size:_STRIDE])
        tabulator.fill(scores, scored)
        table.reshape(BLOCK, _STRIDE, -1)[: scores.frame_count] = scored[: scores.frame_count, None]
        walk(plan.forward, forward, table, (0, len(path), 1), tabulator.columns.before)
        trace_back(plan.backward, forward.arrivals, table, path)
    return pdfs
