"""Forced alignment: when each word and phone of a transcript is spoken."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError
from mintalign.formats.audio import Audio
from mintalign.formats.files import PathLike
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.tokens import Token, Tokeniser
from mintalign.lexicon.unknown import unknown_pronunciations
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import Model, load_model
from mintalign.results import Alignment, Seconds
from mintalign.scoring import Scores
from mintalign.search.options import SearchOptions
from mintalign.tasks.confidence import MISMATCH_BELOW, confidences_of
from mintalign.tasks.job import Job
from mintalign.tasks.loud_pauses import with_loud_pauses
from mintalign.tasks.matching import Matcher
from mintalign.tasks.passes import final_scores, first_statistics, self_adapted
from mintalign.tasks.refine.times import refined_times
from mintalign.tasks.sections import Match
from mintalign.tasks.timing import Said, boundary_times, timed_words
from mintalign.tasks.utterance import Progress, Speech, Utterance, opened_audio

if TYPE_CHECKING:
    from mintalign.acoustic.fmllr import FmllrStatistics

_FIRST_PASS_BEAM = 12.0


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
        return self.run(self_adapted(self.model, speech, self.first_pass))

    def first_pass(self, speech: Speech) -> "FmllrStatistics":
        """What an utterance adds to its speaker's transform, for a speaker-adaptive model."""
        tokens = self._tokens(speech.text)
        search = replace(self.search, beam=self.search.beam or _FIRST_PASS_BEAM)
        return first_statistics(
            self.model,
            speech,
            self.model.acoustic.scale,
            lambda scores: self._matcher.first_pass(Job(tokens, scores, search), plain=self.plain),
            plain=self.plain,
        )

    def run(self, speech: Speech) -> Alignment:
        """Align an utterance whose speaker's statistics, and transform if any, are known."""
        return reduce(lambda value, stage: stage(value), self.stages, cast(Any, speech))

    @property
    def stages(self) -> tuple[Callable[[Any], Any], ...]:
        """`run` in steps, for a corpus to take several utterances through each in turn."""
        return self._read, self._compose, self._match, self._alignment

    def _read(self, speech: Speech) -> tuple[Speech, Job]:
        model, tokens = self.model, self._tokens(speech.text)
        scores = final_scores(model, speech, model.acoustic.scale, plain=self.plain)
        return speech, Job(tokens, scores, self.search, speech.progress, self._loudness(speech))

    def _compose(self, read: tuple[Speech, Job]) -> tuple[Speech, Job]:
        speech, job = read
        return speech, self._matcher.with_graph(job)

    def _match(self, composed: tuple[Speech, Job]) -> tuple[Speech, Job, Match]:
        speech, job = composed
        return speech, job, self._matcher.plain(job) if self.plain else self._matcher.match(job)

    def _alignment(self, matched: tuple[Speech, Job, Match]) -> Alignment:
        speech, job, match = matched
        model, scores = self.model, job.scores
        sure = None if self.plain else confidences_of(match.said, match.margins)
        states = np.where(match.pdfs < scores.pdf_count, match.pdfs, -1)
        times, table = self._times(match.said, states, scores, speech), model.transitions
        words = timed_words(match.said, times, scores.scale, sure)
        if job.loudness is not None:
            words = with_loud_pauses(words, job.loudness, model.front_end.framing, speech.duration)
        return Alignment(
            words,
            speech.duration,
            match.cost,
            match.guarantee,
            confidence=sure.utterance if sure else None,
            status="mismatch" if sure and sure.utterance < MISMATCH_BELOW else "ok",
            states=states,
            transition_ids=table.to_kaldi_order(match.labels) if table else None,
            unknown=tuple(unknown_pronunciations(job.tokens)),
        )

    def _tokens(self, text: str) -> list[Token]:
        if tokens := self.tokeniser.tokens(text):
            return tokens
        raise MintalignError("the transcript has no words")

    def _times(
        self, said: list[Said], states: Ints, scores: Scores, speech: Speech
    ) -> dict[int, Seconds]:
        front_end = self.model.front_end
        if self.plain:
            return boundary_times(said, front_end.framing, len(states), speech.duration)
        return refined_times(said, states, scores, speech, front_end)

    def _loudness(self, speech: Speech) -> Floats | None:
        """Of each frame, where gaps and skips are allowed and the front end has such a measure."""
        column = self.model.front_end.loudness_column
        return None if self.verbatim or column is None else speech.statics[:, column]

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.model, self.lexicon.pauses, verbatim=self.verbatim)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
