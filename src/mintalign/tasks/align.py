"""Forced alignment: when each word and phone of a transcript is spoken."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mintalign.acoustic.scores import Frames, GmmScores
from mintalign.errors import MintalignError, NoPathError
from mintalign.formats.audio import Audio
from mintalign.formats.files import PathLike
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.tokens import Token, Tokeniser
from mintalign.lexicon.unknown import unknown_pronunciations
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import Model, load_model
from mintalign.results import Alignment
from mintalign.search.options import SearchOptions
from mintalign.tasks.confidence import MISMATCH_BELOW, confidences_of
from mintalign.tasks.matching import Job, Match, Matcher
from mintalign.tasks.refine.times import refined_times
from mintalign.tasks.timing import boundary_times, timed_words
from mintalign.tasks.utterance import Progress, Speech, Utterance, features_of, opened_audio

if TYPE_CHECKING:
    from mintalign.acoustic.fmllr import FmllrStatistics

_FIRST_PASS_BEAM = 12.0
_FRAMES_GATHERED_AT_ONCE = 1 << 16


class Aligner:
    """Loads a model and a dictionary once, to align many recordings.

    Args:
        model: a Kaldi directory, an MFA archive or an HTK model; None for the bundled English one.
        dictionary: dictionary files or a lang directory; None for the model's own.
        plain: do the textbook job and nothing else, as Kaldi or HTK would.
        verbatim: trust that the text holds all that was said and no more.
        exact: search a long recording as a whole, not in pieces.
        search: the algorithm and its limits.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        dictionary: Lexicon | PathLike | Sequence[PathLike] | None = None,
        *,
        plain: bool = False,
        verbatim: bool = False,
        exact: bool = False,
        search: SearchOptions | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.lexicon = (
            dictionary if isinstance(dictionary, Lexicon) else load_lexicon(dictionary, self.model)
        )
        self.plain, self.verbatim = plain, verbatim or plain
        self.search = replace(search or SearchOptions(), in_pieces=not (exact or plain))
        self.tokeniser = Tokeniser(self.lexicon, plain=plain)

    def align(
        self,
        audio: PathLike | np.ndarray | Audio,
        text: str,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        progress: Progress | None = None,
    ) -> Alignment:
        """Align one recording, as the only one of its speaker.

        Args:
            audio: a file, or samples as [samples] or [samples, channels] with `sample_rate`.
            channel: the one to use, counted from 0; None mixes them down.
            progress: called now and then with the fraction done.
        """
        audio = opened_audio(audio, sample_rate, channel)
        statics = self.model.front_end.statics(audio, plain=self.plain)
        speech = Utterance(text, audio.duration, statics, audio=audio, progress=progress)
        if self.model.acoustic.unadapted is not None:
            from mintalign.acoustic.fmllr import FEWEST_FRAMES

            if len(statics) > FEWEST_FRAMES:
                speech = replace(speech, transform=self.first_pass(speech).transform())
        return self.run(speech)

    def first_pass(self, speech: Speech) -> "FmllrStatistics":
        """What an utterance adds to its speaker's transform, for a speaker-adaptive model."""
        from mintalign.acoustic.fmllr import FmllrStatistics
        from mintalign.tasks.adapt import gather

        tokens = self._tokens(speech.text)
        features = features_of(self.model.front_end, speech, adapted=False)
        search = replace(self.search, beam=self.search.beam or _FIRST_PASS_BEAM)
        job = Job(tokens, self._scores(features, is_adapted=False), search)
        total = FmllrStatistics()
        try:
            pdfs = self._matcher.first_pass(job, verbatim=self.verbatim)
        except NoPathError:
            return total
        for first in range(0, len(pdfs), _FRAMES_GATHERED_AT_ONCE):
            rows = slice(first, first + _FRAMES_GATHERED_AT_ONCE)
            total += gather(self.model, features[rows], pdfs[rows])
        return total

    def run(self, speech: Speech) -> Alignment:
        """Align an utterance whose speaker's statistics, and transform if any, are known."""
        model, tokens = self.model, self._tokens(speech.text)
        # Kaldi uses the speaker-adaptive mixtures even for a speaker with no transform.
        is_adapted = self.plain or speech.transform is not None
        scores = self._scores(features_of(model.front_end, speech), is_adapted=is_adapted)
        best, path, _, said, margins = self._match(
            Job(tokens, scores, self.search, speech.progress)
        )
        sure = None if self.plain else confidences_of(said, margins)
        states = np.where(path.pdfs < scores.pdf_count, path.pdfs, -1)
        if self.plain:
            times = boundary_times(said, model.front_end.framing, len(states), speech.duration)
        else:
            times = refined_times(said, states, scores, speech, model.front_end)
        return Alignment(
            timed_words(said, times, scores.scale, sure),
            speech.duration,
            best.cost,
            best.guarantee,
            confidence=sure.utterance if sure else None,
            status="mismatch" if sure and sure.utterance < MISMATCH_BELOW else "ok",
            states=states,
            transition_ids=model.transitions and model.transitions.to_kaldi_order(path.labels),
            unknown=tuple(unknown_pronunciations(tokens)),
        )

    def _tokens(self, text: str) -> list[Token]:
        if tokens := self.tokeniser.tokens(text):
            return tokens
        raise MintalignError("the transcript has no words")

    def _scores(self, features: Frames, *, is_adapted: bool) -> GmmScores:
        acoustic = self.model.acoustic
        mixtures = acoustic.mixtures if is_adapted else acoustic.unadapted or acoustic.mixtures
        return GmmScores(mixtures, features, acoustic.scale)

    def _match(self, job: Job) -> Match:
        if self.plain:
            return self._matcher.forced(job)
        return self._matcher.verbatim(job) if self.verbatim else self._matcher.lenient(job)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.model, self.lexicon.pauses)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
