"""Matching a transcript to the sound: word for word, or else with gaps and skipped words.

Most transcripts are right, so a short one is first aligned as it stands. The larger, lenient graph
is built only if some stretch of that alignment fits so badly that a gap might do better. A long one
gets a rough survey first, and its graph is lenient only where that found trouble.
"""

from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.background import Background, background_of
from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Doubles, Ints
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
from mintalign.tasks.survey import survey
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
# A survey's long skips lie just inside its beam, where only words that fit at once survive.
_SURVEY_PRICES = _PRICES._replace(gap=140.0, passage=170.0, jump=0.7)
_SURVEY_BEAM, _SURVEY_HANDICAP = 260.0, 1.0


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

    scores: TableScores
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
            return self._rough_path(job, self._anything(job.scores)).pdfs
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
            return self._surveyed(job, anything)
        every = dict(enumerate(job.tokens))
        try:
            match = _measured(self.forced(job), anything)
        except NoPathError:
            # Too much text is an error, unless most of it is there.
            with suppress(NoPathError):
                match = self._surveyed(job, anything)
                if confidences_of(match.said, match.margins).utterance >= MISMATCH_BELOW:
                    return match
            raise
        handicap = _handicap(match.said, match.margins)
        if _losses(_frame_margins(match.path, anything) + handicap).max(initial=0) < _PRICES.gap:
            return match
        return self._with_gaps(job._replace(progress=None), anything, handicap, every, every)

    def _forced_graph(self, tokens: list[Token]) -> Expansion:
        return self._builder.build(transcript_network(tokens, self._pauses))

    def _surveyed(self, job: Job, anything: _Anything) -> Match:
        path = self._rough_path(job._replace(progress=_share(job.progress, 0, 0.3)), anything)
        margins = _frame_margins(path, anything)
        is_doubtful = _losses(margins + _SURVEY_HANDICAP) > _PRICES.gap / 2
        anchors, kept, loose = survey(path.words, is_doubtful, len(job.tokens))
        said = said_tokens(anchors, job.tokens)
        handicap = _handicap(said, margins_of(said, margins))
        del path, anchors, said
        job = job._replace(progress=_share(job.progress, 0.3, 1))
        return self._with_gaps(job, anything, handicap, {at: job.tokens[at] for at in kept}, loose)

    def _rough_path(self, job: Job, anything: _Anything) -> Trace:
        leniency = self._leniency(job, anything, _SURVEY_PRICES, _SURVEY_HANDICAP)
        expansion = self._builder.build(leniency.survey_network(job.tokens, self._pauses))
        scores = JoinedScores(job.scores, anything.scores)
        search = SearchOptions(beam=_SURVEY_BEAM * scores.scale, memory=job.search.memory)
        best = best_path(expansion.graph, scores, search, job.progress)
        return trace(expansion, best.arcs, scores)

    def _with_gaps(
        self,
        job: Job,
        anything: _Anything,
        handicap: float,
        tokens: Mapping[int, Token],
        loose: Container[int],
    ) -> Match:
        network = self._leniency(job, anything, _PRICES, handicap).network(
            tokens, loose, self._pauses
        )
        scores = JoinedScores(job.scores, anything.scores)
        return _measured(_match(job, self._builder.build(network), scores), anything)

    def _leniency(self, job: Job, anything: _Anything, nats: Prices, handicap: float) -> Leniency:
        nats = nats._replace(
            frame=nats.frame + handicap - anything.par,
            token=nats.token + handicap * _FRAMES_A_TOKEN,
        )
        prices = Prices(*(job.scores.scale * price for price in nats))
        if prices not in self._leniencies:
            seen_as = self._model.pause_phone or EDGE
            self._leniencies[prices] = Leniency(job.scores.pdf_count, seen_as, prices)
        return self._leniencies[prices]

    def _anything(self, scores: GmmScores) -> _Anything:
        if scores.mixtures not in self._backgrounds:
            self._backgrounds[scores.mixtures] = background_of(scores.mixtures, self._pause_pdfs)
        mixtures, par = self._backgrounds[scores.mixtures]
        background = GmmScores(mixtures, scores.features, scores.scale)
        costs = background.along(np.zeros(scores.frame_count, np.int32))
        return _Anything(TableScores(costs[:, None], scores.scale), par)

    @cached_property
    def _pause_pdfs(self) -> list[int]:
        graph = self._forced_graph([]).graph
        return graph.pdf[graph.pdf >= 0].tolist()


def _match(job: Job, expansion: Expansion, scores: Scores) -> Match:
    best = best_path(expansion.graph, scores, job.search, job.progress)
    path = trace(expansion, best.arcs, scores)
    return Match(best, path, scores, said_tokens(path.words, job.tokens), Margins([], []))


def _frame_margins(path: Trace, anything: _Anything) -> Doubles:
    """Those of a gap are zero."""
    gains = (anything.scores.table[:, 0] - path.acoustic).astype(np.float64)
    return np.where(gains == 0, 0, gains / anything.scores.scale - anything.par)


def _measured(match: Match, anything: _Anything) -> Match:
    return match._replace(margins=margins_of(match.said, _frame_margins(match.path, anything)))


def _handicap(said: list[Said], margins: Margins) -> float:
    """In steps of a half, so that there are few kinds of gap."""
    wanted = _SAFE_MARGIN - typical_margin(said, margins)
    return round(2 * min(max(wanted, 0), _MOST_HANDICAP)) / 2


def _losses(gains: Doubles) -> Doubles:
    """The most that any run of frames loses, for each frame that it could end in."""
    total = gains.cumsum()
    return np.maximum.accumulate(np.maximum(total, 0)) - total


def _share(progress: Progress | None, start: float, end: float) -> Progress | None:
    return (lambda done: progress(start + (end - start) * done)) if progress else None
