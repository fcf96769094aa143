"""Matching a transcript to the sound: word for word, or else with gaps and skipped words.

Most transcripts are right, so a short one is first aligned as it stands. The larger, lenient graph
is built only if some stretch of that alignment fits so badly that a gap might do better. A long one
gets a rough survey first, and its graph is lenient only where that found trouble.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.background import Background, background_of
from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Doubles, Ints
from mintalign.errors import NoPathError
from mintalign.graph.builder import Expansion, GraphBuilder
from mintalign.graph.hmm import NON_EMITTING
from mintalign.graph.lenient import Leniency, Prices
from mintalign.graph.neighbours import EDGE
from mintalign.graph.trace import Trace, trace
from mintalign.graph.transcript import transcript_network
from mintalign.lexicon.pronunciation import Pauses
from mintalign.lexicon.tokens import Token
from mintalign.loading.model import Model
from mintalign.scoring import JoinedScores, RoughScores, Scores, TableScores
from mintalign.search.best_path import best_path
from mintalign.search.mint.problem import prepare
from mintalign.search.options import SearchOptions
from mintalign.tasks.confidence import (
    JUDGED,
    MISMATCH_BELOW,
    Margins,
    confidences_of,
    margins_of,
    typical_margin,
)
from mintalign.tasks.job import Job, Plan
from mintalign.tasks.loud_pauses import has_sound
from mintalign.tasks.sections import (
    LONGEST_WHOLE,
    MOST_TOKENS,
    SECTION_FRAMES,
    Cut,
    Match,
    delayed,
    joined,
    likely_tokens,
    sure_cut,
)
from mintalign.tasks.stretches import around_losses, around_runs, losses_of, spliced, troubles
from mintalign.tasks.survey import skips_in_pauses, survey
from mintalign.tasks.timing import Said, said_tokens

# On more frames than this, forcing a wrong transcript is too slow to be worth a try.
_LONGEST_FORCED = 4000
_MOST_TOKENS_KEPT = 3000
# A doubtful stretch is first tried with gaps on its own, unless it is more than this of the whole.
_LARGEST_TRIAL = 0.7
# Searching all again takes seconds up to here, and adds no cuts to move the frames beside them.
_LONGEST_REDONE = 60_000
_MOST_RETRIES = 3  # holding some words in place can make the search skip others
# Frames times tokens that an exact search covers in seconds. Loose tokens defeat its bound.
_LARGEST_STRETCH, _LOOSE_TOKEN_WEIGHT = 120_000 * 3000, 100
_WORTHWHILE = 50.0  # nats; a stretch can gain less than this from its own ends alone
_LOST = 500.0  # nats; words that lose this much in a row are in the wrong place
# Words that last less than this can beat the background even in silence, so must beat a pause too.
_FEW_FRAMES = 150

# In nats. `frame` is about what a real state pays to stay or move on.
_PRICES = Prices(gap=160.0, frame=0.7, token=20.0, passage=140.0, jump=3.0)
# Where even the better words are less than `_SAFE_MARGIN` above par, as in noise, a gap's frames
# pay the difference as a handicap, and skipped tokens pay it for about as long as they would last.
_SAFE_MARGIN, _MOST_HANDICAP, _FRAMES_A_TOKEN = 4.5, 3.0, 20
# A survey's long skips lie just inside its beam, where only words that fit at once survive.
_SURVEY_PRICES = _PRICES._replace(gap=140.0, passage=130.0, jump=0.7)
_SURVEY_BEAM, _SURVEY_HANDICAP = 260.0, 0.5
_SURVEY_SHARE = 0.3  # of the time


class _Anything(NamedTuple):
    """The background's cost in each frame, and its par."""

    scores: TableScores
    par: float


class Matcher:
    """Holds what the graphs and backgrounds of one model have in common."""

    def __init__(self, model: Model, pauses: Pauses, *, verbatim: bool) -> None:
        self._model, self._pauses, self._verbatim = model, pauses, verbatim
        self._builder = GraphBuilder(model.acoustic.context)
        self._backgrounds: dict[Mixtures, Background] = {}
        self._leniencies: dict[Prices, Leniency] = {}
        self._kept: dict[tuple[Token, ...], Expansion] = {}

    def with_graph(self, job: Job) -> Job:
        """A short job, with the graph that it will be tried on first."""
        if job.scores.frame_count > _LONGEST_FORCED:
            return job
        forced = self._forced_graph(job)
        prepare(forced.graph, job.scores)
        return job._replace(forced=forced)

    def plain(self, job: Job) -> Match:
        """Every token in order, with nothing else but pauses, and no margins."""
        return self._search(job, self._forced_graph(job), job.scores, None)[0]

    def first_pass(self, job: Job, *, plain: bool) -> Ints:
        """Only the pdfs, of all frames or of the first section's."""
        frames = job.scores.frame_count
        if job.search.in_pieces and frames > LONGEST_WHOLE:
            job = job.between(Cut(0, 0), Cut(SECTION_FRAMES, MOST_TOKENS))
        elif self._verbatim or frames <= _LONGEST_FORCED:
            expansion = self._kept[tuple(job.tokens)] = self._forced_graph(job)
            while sum(map(len, self._kept)) > _MOST_TOKENS_KEPT:
                del self._kept[next(iter(self._kept))]
            graph, scores = expansion.graph, job.scores if plain else RoughScores(job.scores)
            return graph.pdf[best_path(graph, scores, job.search).states(graph)]
        return self._rough_path(job, self._anything(job.scores)).pdfs

    def match(self, job: Job) -> Match:
        """With margins and, unless verbatim, gaps and skips wherever they make a better path."""
        if job.search.in_pieces and job.scores.frame_count > LONGEST_WHOLE:
            return joined(list(self._sections(job)))
        anything = self._anything(job.scores)
        if self._verbatim:
            return self._search(job, self._forced_graph(job), job.scores, anything)[0]
        if job.scores.frame_count > _LONGEST_FORCED:
            return self._surveyed(job, anything)
        try:
            match, margins = self._search(job, self._forced_graph(job), job.scores, anything)
        except NoPathError:
            # Too much text is an error, unless most of it is there.
            with suppress(NoPathError):
                match = self._surveyed(job, anything)
                if confidences_of(match.said, match.margins).utterance >= MISMATCH_BELOW:
                    return match
            raise
        job, handicap = job.share(1, 1), _handicap(match.said, match.margins)
        losses = losses_of(margins + handicap)
        if losses.max(initial=0) < _PRICES.gap:
            return match
        first, last = around_losses(match.said, losses, _PRICES.gap)
        is_small = last.frame - first.frame < _LARGEST_TRIAL * len(losses)
        if is_small and not self._leaves_text(job.between(first, last), handicap):
            return match
        return self._with_gaps(job, anything, Plan.everywhere(job, handicap))

    def _leaves_text(self, job: Job, handicap: float) -> bool:
        """Whether the best path takes a gap or a skip, given the choice."""
        match = self._lenient(job, self._anything(job.scores), Plan.everywhere(job, handicap))
        return bool(match.pdfs.max() >= job.scores.pdf_count)

    def _surveyed(self, job: Job, anything: _Anything) -> Match:
        plan = self._survey(job.share(0, _SURVEY_SHARE), anything)[0]
        return self._with_gaps(job.share(_SURVEY_SHARE, 1), anything, plan)

    def _sections(self, job: Job) -> Iterator[Match]:
        done, end = Cut(0, 0), Cut(job.scores.frame_count, len(job.tokens))
        while end.frame - done.frame > SECTION_FRAMES * 3 // 2:
            plan, cut = self._next_section(job._replace(progress=None), done, end)
            section = job.between(done, cut).share(done.frame / end.frame, cut.frame / end.frame)
            anything = self._anything(section.scores)
            match = (
                self.match(section) if self._verbatim else self._with_gaps(section, anything, plan)
            )
            yield delayed(match, done.frame)
            done = cut
        last = job.between(done, end).share(done.frame / end.frame, 1)
        yield delayed(self.match(last), done.frame)

    def _next_section(self, job: Job, done: Cut, end: Cut) -> tuple[Plan, Cut]:
        """Survey against more and more of the text until some of it is found."""
        frame = done.frame + SECTION_FRAMES
        count = likely_tokens(end.frame - done.frame, end.token - done.token)
        while True:
            ahead = job.between(done, Cut(frame, done.token + min(count, MOST_TOKENS)))
            plan, cut = self._survey(ahead, self._anything(ahead.scores))
            if cut:
                plan = plan._replace(kept=[index for index in plan.kept if index < cut.token])
                return plan, Cut(done.frame + cut.frame, done.token + cut.token)
            if count >= min(MOST_TOKENS, end.token - done.token):
                return plan._replace(kept=[]), Cut(frame - _LONGEST_FORCED, done.token)
            count *= 4

    def _survey(self, job: Job, anything: _Anything) -> tuple[Plan, Cut | None]:
        path = self._rough_path(job, anything)
        unread = job.scores.frame_count - len(path.pdfs)
        margins = np.pad(_frame_margins(path, anything), (0, unread))
        is_doubtful = losses_of(margins) > _SURVEY_PRICES.gap
        anchors, kept, loose, passable = survey(path.words, is_doubtful, len(job.tokens))
        said = said_tokens(anchors, job.tokens)
        # With dearer gaps, the first pass of a search in pieces forces text on stray speech.
        handicap = min(_handicap(said, margins_of(said, margins)), _SURVEY_HANDICAP)
        return Plan(kept, loose, passable, handicap), sure_cut(anchors, margins)

    def _rough_path(self, job: Job, anything: _Anything) -> Trace:
        leniency = self._leniency(job, anything, _SURVEY_PRICES, _SURVEY_HANDICAP)
        expansion = self._builder.build(leniency.survey_network(job.tokens, self._pauses))
        scores = JoinedScores(job.scores, anything.scores)
        search = SearchOptions(beam=_SURVEY_BEAM * scores.scale, memory=job.search.memory)
        # It may end in any state, so it cannot be lost. It is read up to its last whole phone.
        graph = replace(expansion.graph, final=np.zeros_like(expansion.graph.final))
        best = best_path(graph, scores, search, job.progress)
        emits = graph.pdf[graph.target[best.arcs]] != NON_EMITTING
        whole = int(np.flatnonzero(~emits).max(initial=-1)) + 1
        return trace(expansion, best.arcs[:whole], best.emissions[: emits[:whole].sum()])

    def _with_gaps(self, job: Job, anything: _Anything, plan: Plan) -> Match:
        """In noise, a pause can fit speech better than its words do. So words are not given up
        for a pause that has time for them and is not quiet."""
        match, job = self._mended(job, anything, plan), job.share(1, 1)
        for _ in range(_MOST_RETRIES):
            if not (skips := _drowned(job, match)):
                break
            plan = plan.holding({token for skip in skips for token in range(*skip)})
            if match.guarantee == "exact_in_pieces" and job.scores.frame_count > _LONGEST_REDONE:
                firmer = self._again(job, match, around_runs(match, skips), plan, _not_found, 0)
            else:
                firmer = self._mended(job, anything, plan)
            if _not_found(firmer) >= _not_found(match):
                break
            match = firmer
        return match

    def _mended(self, job: Job, anything: _Anything, plan: Plan) -> Match:
        """Among gaps, the beam that chooses the cuts can run ahead on words that were not said."""
        match, worthwhile = self._lenient(job, anything, plan), _WORTHWHILE * job.scores.scale
        if match.guarantee != "exact_in_pieces":
            return match
        stretches = [
            ends
            for ends in around_runs(match, troubles(match, _LOST))
            if _is_affordable(plan, *ends)
        ]
        job = job.share(1, 1)._replace(search=replace(job.search, in_pieces=False))
        return self._again(job, match, stretches, plan, _cost, worthwhile)

    def _again(
        self,
        job: Job,
        match: Match,
        stretches: list[tuple[Cut, Cut]],
        plan: Plan,
        fault: Callable[[Match], float],
        least_gain: float,
    ) -> Match:
        """Search each stretch on its own, and keep what is better."""
        for first, last in stretches:
            part = job.between(first, last)
            found = self._lenient(part, self._anything(part.scores), plan.between(first, last))
            other = spliced(match, first, last, found)
            match = other if fault(other) < fault(match) - least_gain else match
        return match

    def _lenient(self, job: Job, anything: _Anything, plan: Plan) -> Match:
        leniency = self._leniency(job, anything, _PRICES, plan.handicap)
        tokens = {index: job.tokens[index] for index in plan.kept}
        expansion = self._builder.build(
            leniency.network(tokens, plan.loose, plan.passable, self._pauses)
        )
        return self._search(job, expansion, JoinedScores(job.scores, anything.scores), anything)[0]

    def _forced_graph(self, job: Job) -> Expansion:
        known = job.forced or (self._kept.pop(tuple(job.tokens), None) if self._kept else None)
        return known or self._builder.build(transcript_network(job.tokens, self._pauses))

    def _search(
        self, job: Job, expansion: Expansion, scores: Scores, anything: _Anything | None
    ) -> tuple[Match, Doubles]:
        """The best path, and each frame's margin if there is a background to measure against."""
        best = best_path(expansion.graph, scores, job.search, job.progress)
        path = trace(expansion, best.arcs, best.emissions)
        said = said_tokens(path.words, job.tokens)
        of_frames, margins = np.empty(0), Margins([], [])
        if anything:
            of_frames = _frame_margins(path, anything)
            over_pause = self._over_pause(said, path, scores)
            margins = margins_of(said, of_frames)._replace(over_pause=over_pause)
        costs = best.frame_costs(expansion.graph)
        match = Match(best.cost, costs, best.guarantee, path.pdfs, path.labels, said, margins)
        return match, of_frames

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

    def _over_pause(self, said: list[Said], path: Trace, scores: Scores) -> float:
        words = [(start, end) for _, kind, start, end, _ in said if kind in JUDGED and end > start]
        frames = sum(end - start for start, end in words)
        if not (0 < frames < _FEW_FRAMES and self._pause_pdfs):
            return math.inf
        pause = sum(scores.costs(self._pause_pdfs, *span).min(1).sum() for span in words)
        own = sum(path.acoustic[start:end].sum() for start, end in words)
        return float(pause - own) / (scores.scale * frames)

    def _anything(self, scores: GmmScores) -> _Anything:
        if scores.mixtures not in self._backgrounds:
            self._backgrounds[scores.mixtures] = background_of(scores.mixtures, self._pause_pdfs)
        mixtures, par = self._backgrounds[scores.mixtures]
        background = GmmScores(mixtures, scores.features, scores.scale)
        costs = background.along(np.zeros(scores.frame_count, np.int32))
        return _Anything(TableScores(costs[:, None], scores.scale), par)

    @cached_property
    def _pause_pdfs(self) -> list[int]:
        graph = self._builder.build(transcript_network([], self._pauses)).graph
        return sorted(set(graph.pdf[graph.pdf >= 0].tolist()))


def _drowned(job: Job, match: Match) -> list[tuple[int, int]]:
    """The runs of tokens that were skipped where there was time and sound for them."""
    return [
        (first.token, last.token)
        for first, last in skips_in_pauses(match.said, job.scores.frame_count)
        if job.loudness is not None and has_sound(job.loudness, first.frame, last.frame)
    ]


def _is_affordable(plan: Plan, first: Cut, last: Cut) -> bool:
    kept, loose, _, _ = plan.between(first, last)
    tokens = len(kept) + _LOOSE_TOKEN_WEIGHT * len(loose)
    return (last.frame - first.frame) * tokens <= _LARGEST_STRETCH


def _cost(match: Match) -> float:
    return match.cost


def _not_found(match: Match) -> int:
    return sum(word.kind == "not_found" for word in match.said)


def _frame_margins(path: Trace, anything: _Anything) -> Doubles:
    """Those of a gap are zero."""
    gains = (anything.scores.table[: len(path.pdfs), 0] - path.acoustic).astype(np.float64)
    return np.where(gains == 0, 0, gains / anything.scores.scale - anything.par)


def _handicap(said: list[Said], margins: Margins) -> float:
    """In steps of a half, so that there are few kinds of gap."""
    wanted = _SAFE_MARGIN - typical_margin(said, margins)
    return round(2 * min(max(wanted, 0), _MOST_HANDICAP)) / 2
