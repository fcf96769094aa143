"""Matching a transcript to the sound: word for word, or else with gaps and skipped words.

Most transcripts are right, so a short one is first aligned as it stands. The larger, lenient graph
is built only if some stretch of that alignment fits so badly that a gap might do better.
"""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.background import Background, background_of
from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Doubles, Floats, Ints
from mintalign.errors import NoPathError
from mintalign.graph.builder import Expansion, GraphBuilder
from mintalign.graph.lenient import Leniency, Prices
from mintalign.graph.neighbours import EDGE
from mintalign.graph.trace import Trace, trace
from mintalign.graph.transcript import transcript_network
from mintalign.lexicon.pronunciation import Pauses
from mintalign.lexicon.tokens import Token
from mintalign.loading.model import Model
from mintalign.scoring import JoinedScores, Scores, TableScores
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions
from mintalign.search.path import Path
from mintalign.tasks.confidence import (
    MISMATCH_BELOW,
    Margins,
    confidences_of,
    margins_of,
    typical_margin,
)
from mintalign.tasks.timing import Said, said_tokens
from mintalign.tasks.utterance import Progress

# On more frames than this, forcing a wrong transcript is too slow to be worth a try.
_LONGEST_FORCED = 4000
_MOST_TOKENS_KEPT = 3000

# In nats. `frame` is about what a real state pays to stay or move on.
_PRICES = Prices(gap=160.0, frame=0.7, token=20.0, passage=180.0, jump=3.0)
# Where even the better words are less than `_SAFE_MARGIN` above par, as in noise, a gap's frames
# pay the difference as a handicap, and skipped tokens pay it for about as long as they would last.
_SAFE_MARGIN, _MOST_HANDICAP, _FRAMES_A_TOKEN = 4.5, 3.0, 20


class Match(NamedTuple):
    """A best path and its reading. If the graph had gaps, theirs is the last pdf of `scores`.

    `margins` is empty until they are measured.
    """

    best: Path
    path: Trace
    scores: Scores
    said: list[Said]
    margins: Margins


class Job(NamedTuple):
    tokens: list[Token]
    scores: GmmScores
    search: SearchOptions
    progress: Progress | None = None


class _Anything(NamedTuple):
    """The background's cost in each frame, and its par."""

    costs: Floats
    par: float


class Matcher:
    """Holds what the graphs and backgrounds of one model have in common."""

    def __init__(self, model: Model, pauses: Pauses) -> None:
        self._model, self._pauses = model, pauses
        self._builder = GraphBuilder(model.acoustic.context)
        self._backgrounds: dict[Mixtures, Background] = {}
        self._leniencies: dict[Prices, Leniency] = {}
        self._kept: dict[tuple[Token, ...], Expansion] = {}

    def forced(self, job: Job) -> Match:
        """Every token, in order, with nothing else but pauses."""
        expansion = self._kept.pop(tuple(job.tokens), None) if self._kept else None
        return _match(job, expansion or self._forced_graph(job.tokens), job.scores)

    def first_pass(self, job: Job, *, verbatim: bool) -> Ints:
        """Only the pdf of each frame. The graph is kept for the second pass, if there is room."""
        if job.scores.frame_count > _LONGEST_FORCED and not verbatim:
            return self.lenient(job).path.pdfs
        expansion = self._kept[tuple(job.tokens)] = self._forced_graph(job.tokens)
        while sum(map(len, self._kept)) > _MOST_TOKENS_KEPT:
            del self._kept[next(iter(self._kept))]
        graph = expansion.graph
        return graph.pdf[best_path(graph, job.scores, job.search).states(graph)]

    def verbatim(self, job: Job) -> Match:
        """As `forced`, with margins."""
        return _measured(self.forced(job), self._anything(job.scores))

    def lenient(self, job: Job) -> Match:
        """With margins, and with gaps and words not found wherever they make a better path."""
        anything = self._anything(job.scores)
        if job.scores.frame_count > _LONGEST_FORCED:
            return self._with_fitting_gaps(job, anything)
        try:
            match = _measured(self.forced(job), anything)
        except NoPathError:
            # Too much text is an error, unless most of it is there.
            with suppress(NoPathError):
                match = self._with_fitting_gaps(job, anything)
                if confidences_of(match.said, match.margins).utterance >= MISMATCH_BELOW:
                    return match
            raise
        handicap = _handicap(match)
        if _worst_loss(_frame_margins(match, anything) + handicap) < _PRICES.gap:
            return match
        return self._with_gaps(job._replace(progress=None), anything, handicap)

    def _forced_graph(self, tokens: list[Token]) -> Expansion:
        return self._builder.build(transcript_network(tokens, self._pauses))

    def _with_fitting_gaps(self, job: Job, anything: _Anything) -> Match:
        match = self._with_gaps(job, anything, 0.0)
        has_gaps = match.path.pdfs.max(initial=0) == job.scores.pdf_count
        if has_gaps and (handicap := _handicap(match)) > 0:
            return self._with_gaps(job._replace(progress=None), anything, handicap)
        return match

    def _with_gaps(self, job: Job, anything: _Anything, handicap: float) -> Match:
        nats = _PRICES._replace(
            frame=_PRICES.frame + handicap - anything.par,
            token=_PRICES.token + handicap * _FRAMES_A_TOKEN,
        )
        prices = Prices(*(job.scores.scale * price for price in nats))
        if prices not in self._leniencies:
            seen_as = self._model.pause_phone or EDGE
            self._leniencies[prices] = Leniency(job.scores.pdf_count, seen_as, prices)
        expansion = self._builder.build(self._leniencies[prices].network(job.tokens, self._pauses))
        scores = JoinedScores(job.scores, TableScores(anything.costs[:, None]))
        return _measured(_match(job, expansion, scores), anything)

    def _anything(self, scores: GmmScores) -> _Anything:
        if scores.mixtures not in self._backgrounds:
            self._backgrounds[scores.mixtures] = background_of(scores.mixtures, self._pause_pdfs)
        mixtures, par = self._backgrounds[scores.mixtures]
        background = GmmScores(mixtures, scores.features, scores.scale)
        return _Anything(background.along(np.zeros(scores.frame_count, np.int32)), par)

    @cached_property
    def _pause_pdfs(self) -> list[int]:
        graph = self._forced_graph([]).graph
        return graph.pdf[graph.pdf >= 0].tolist()


def _match(job: Job, expansion: Expansion, scores: Scores) -> Match:
    best = best_path(expansion.graph, scores, job.search, job.progress)
    path = trace(expansion, best.arcs, scores)
    return Match(best, path, scores, said_tokens(path, job.tokens), Margins([], []))


def _frame_margins(match: Match, anything: _Anything) -> Doubles:
    gains = (anything.costs - match.path.acoustic).astype(np.float64)
    return gains / match.scores.scale - anything.par


def _measured(match: Match, anything: _Anything) -> Match:
    return match._replace(margins=margins_of(match.said, _frame_margins(match, anything)))


def _handicap(match: Match) -> float:
    """In steps of a half, so that there are few kinds of gap."""
    wanted = _SAFE_MARGIN - typical_margin(match.said, match.margins)
    return round(2 * min(max(wanted, 0), _MOST_HANDICAP)) / 2


def _worst_loss(gains: Doubles) -> float:
    """The most that any run of frames loses."""
    total = gains.cumsum()
    return float((np.maximum.accumulate(np.maximum(total, 0)) - total).max(initial=0))
