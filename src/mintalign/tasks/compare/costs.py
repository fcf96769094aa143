"""What a path that someone else found costs under a model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mintalign.acoustic import transitions
from mintalign.acoustic.model import ENTRY, EXIT, PhoneHmm, Transition
from mintalign.arrays import Ints
from mintalign.errors import MintalignError, NoPathError
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.graph.neighbours import EDGE, History, Side
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.phones import PhoneSet, bare_phone
from mintalign.loading.lexicon import model_pauses
from mintalign.loading.model import Model
from mintalign.results import Word
from mintalign.scoring import Scores, TableScores
from mintalign.search.best_path import best_path
from mintalign.tasks.compare.tiers import Tiers, central_phone, phone_frames


@dataclass(frozen=True)
class Scales:
    """The options that the aligners ran with. The defaults are those of Kaldi's recipes."""

    acoustic_scale: float | None = None
    transition_scale: float = transitions.TRANSITION_SCALE
    self_loop_scale: float = transitions.SELF_LOOP_SCALE
    boost_silence: float = 1.0


class _Stretch(NamedTuple):
    """Frames that one phone takes. Of several pause phones, any may follow any."""

    phones: tuple[str, ...]
    start: int
    end: int
    word: int


class PathCosts:
    """Acoustic and transition costs, and apart from them those of pronunciations and pauses."""

    def __init__(self, model: Model, lexicon: Lexicon | None, scales: Scales) -> None:
        self._model, self._lexicon = model, lexicon
        self._phones = PhoneSet(model.acoustic.phones)
        pauses = lexicon.pauses if lexicon else model_pauses(model, self._phones)[0]
        self._pauses = tuple(dict.fromkeys(pauses.between + pauses.start + pauses.end))
        self.scale = scales.acoustic_scale or model.acoustic.scale
        self._of_ids: np.ndarray = np.zeros(0)
        if (table := model.transitions) is not None:
            self._of_ids = table.costs(scales.transition_scale, scales.self_loop_scale)
            silent = [(model.phone_ids or {}).get(name, 0) for name in self._pauses]
            is_boosted = np.isin(table.pdf, table.pdf[np.isin(table.phone, silent)])
            self._of_ids = self._of_ids - is_boosted * self.scale * math.log(scales.boost_silence)

    def of_ids(self, ids: Ints, scores: Scores) -> float:
        assert self._model.transitions is not None
        if len(ids) != scores.frame_count:
            cause = f"has {len(ids)} frames, but the features have {scores.frame_count}"
            raise MintalignError(f"its alignment {cause}")
        acoustic = scores.along(self._model.transitions.pdf[ids])
        return float(acoustic.sum(dtype=np.float64) + self._of_ids[ids].sum(dtype=np.float64))

    def of_times(self, tiers: Tiers, scores: Scores) -> float:
        """The best way through the states of each phone, within that phone's own frames."""
        stretches = list(self._stretches(tiers, scores.frame_count))
        hmms = self._hmms(stretches)
        try:
            cost = best_path(*self._pinned(stretches, hmms, scores)).cost
        except NoPathError:
            raise MintalignError("one of its phones is shorter than the model allows") from None
        is_joined = (-1 < one.word < other.word for one, other in pairwise(stretches))
        return cost + sum(is_joined) * self._skipped_pause()

    def of_words(self, tiers: Tiers) -> float | None:
        """None if there is no lexicon, or it does not have the words as they were said."""
        lexicon, words = self._lexicon, tiers.words
        if lexicon is None or not words or not all(word.text for word in words):
            return None
        pauses = lexicon.pauses
        ends = [0.0, *(word.end for word in words)]
        starts = [*(word.start for word in words), tiers.duration]
        paused = [start - end > 1e-3 for end, start in zip(ends, starts, strict=True)]
        cost = pauses.pause_at_start if paused[0] else pauses.no_pause_at_start
        cost += pauses.pause_at_end if paused[-1] else pauses.no_pause_at_end
        for word, (before, after) in zip(words, pairwise(paused), strict=True):
            phones = self._model_phones(word)
            ways = (*lexicon.pronunciations(word.text), *lexicon.noise)
            if (way := next((way for way in ways if way.phones == phones), None)) is None:
                return None
            cost += way.cost + (way.pause_before if before else way.no_pause_before)
            cost += way.pause_after if after else way.no_pause_after
        return cost if math.isfinite(cost) else None

    def _model_phones(self, word: Word) -> tuple[str, ...]:
        bare = []
        for phone in word.phones:
            own = bare_phone(phone.text)
            name = self._phones.resolve(central_phone(phone.text)) or self._phones.resolve(own)
            if name is None:
                raise MintalignError(f"it has the phone {phone.text}, which the model lacks")
            bare.append(name)
        return self._phones.in_word(bare) if bare else ()

    def _stretches(self, tiers: Tiers, frame_count: int) -> Iterator[_Stretch]:
        """They cover all frames. A pause belongs to the word -1."""
        named = [
            (phone, index)
            for index, word in enumerate(tiers.words or ())
            for phone in self._model_phones(word)
        ]
        if not named or len(named) != len(tiers.phones or ()):
            raise MintalignError("it needs both words and phones")
        frames = phone_frames(tiers, self._model.front_end.framing, frame_count)
        if frames is None:
            raise MintalignError("its times lie between frames; align with --plain")
        reached = 0
        for (phone, word), (start, end) in zip(named, frames.tolist(), strict=True):
            if not reached <= start < end:
                raise MintalignError("its phones overlap, or do not fit the features")
            if start > reached:
                yield _Stretch(self._pauses, reached, start, -1)
            yield _Stretch((phone,), start, end, word)
            reached = end
        if reached < frame_count:
            yield _Stretch(self._pauses, reached, frame_count, -1)

    def _hmms(self, stretches: Sequence[_Stretch]) -> list[list[PhoneHmm]]:
        context = self._model.acoustic.context
        lefts = self._neighbours(stretches, context.left)
        rights = reversed(list(self._neighbours(stretches[::-1], context.right)))
        return [
            [self._hmm(left, phone, right) for phone in stretch.phones]
            for stretch, left, right in zip(stretches, lefts, rights, strict=True)
        ]

    def _hmm(self, left: History, phone: str, right: History) -> PhoneHmm:
        context = self._model.acoustic.context
        if phone in context.independent:
            left, right = (EDGE,) * context.left, (EDGE,) * context.right
        return context.hmm(tuple(name or None for name in (*reversed(left), phone, *right)))

    def _neighbours(self, stretches: Sequence[_Stretch], width: int) -> Iterator[History]:
        """The phones that come before each stretch, nearest first."""
        context = self._model.acoustic.context
        side, edge = Side(context, width, backward=False), (EDGE,) * width
        history, word = edge, None
        for stretch in stretches:
            history = history if context.cross_word or stretch.word == word else edge
            yield history
            history, word = side.push(history, next(iter(stretch.phones), None)), stretch.word

    def _pinned(
        self, stretches: Sequence[_Stretch], hmms: list[list[PhoneHmm]], scores: Scores
    ) -> tuple[Graph, TableScores]:
        """A chain of the HMMs, and scores that hold each to its own frames.

        Stretches take turns at the two halves of the columns, and the idle half is forbidden.
        """
        half = max(sum(len(hmm.pdfs) for hmm in choices) for choices in hmms)
        table = np.full((scores.frame_count, 2 * half), np.inf, np.float32)
        columns, arcs = [NON_EMITTING] * (len(stretches) + 1), []
        for place, ((_, start, end, _), choices) in enumerate(zip(stretches, hmms, strict=True)):
            first = len(columns)
            for hmm in choices:
                states = {ENTRY: place, EXIT: place + 1}
                states.update(enumerate(range(first, first + len(hmm.pdfs))))
                arcs += [
                    (states[arc.source], states[arc.target], self._cost(arc))
                    for arc in hmm.transitions
                    if (arc.source, arc.target) != (ENTRY, EXIT)
                ]
                first += len(hmm.pdfs)
            if len(choices) > 1:
                arcs.append((place + 1, place, 0.0))
            pdfs = np.array([pdf for hmm in choices for pdf in hmm.pdfs], np.int32)
            own = range(place % 2 * half, place % 2 * half + len(pdfs))
            table[start:end, own] = scores.costs(pdfs, start, end)
            columns += own
        final = np.where(np.arange(len(columns)) == len(stretches), 0, np.inf)
        source, target, cost = zip(*arcs, strict=True)
        graph = Graph.from_arrays(pdf=columns, final=final, source=source, target=target, cost=cost)
        return graph, TableScores(table, scores.scale)

    def _cost(self, arc: Transition) -> float:
        return self._of_ids[arc.label] if arc.label else arc.cost

    def _skipped_pause(self) -> float:
        """What HTK pays for passing over the `sp` at the end of a word."""
        context = self._model.acoustic.context
        left, right = (EDGE,) * context.left, (EDGE,) * context.right
        hmms = (self._hmm(left, phone, right) for phone in self._pauses)
        arcs = (arc for hmm in hmms for arc in hmm.transitions)
        return min((a.cost for a in arcs if (a.source, a.target) == (ENTRY, EXIT)), default=0.0)
