"""Forced alignment: when each word and phone of a transcript is spoken."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.scores import Frames, GmmScores
from mintalign.errors import MintalignError, NoPathError
from mintalign.formats.audio import Audio, array_audio, open_audio
from mintalign.formats.files import PathLike
from mintalign.graph.builder import Expansion, GraphBuilder
from mintalign.graph.trace import trace
from mintalign.graph.transcript import transcript_network
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.tokens import Token, Tokeniser
from mintalign.lexicon.unknown import unknown_pronunciations
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import Model, load_model
from mintalign.results import Alignment, Seconds
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions
from mintalign.tasks.timing import boundary_times, said_tokens, timed_words
from mintalign.tasks.utterance import Progress, Speech, Utterance, features_of

if TYPE_CHECKING:
    from mintalign.acoustic.fmllr import FmllrStatistics

_FIRST_PASS_BEAM = 16.0
_FRAMES_GATHERED_AT_ONCE = 1 << 16


class Script(NamedTuple):
    """A transcript's tokens and their graph."""

    tokens: list[Token]
    expansion: Expansion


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
        is_loaded = isinstance(dictionary, Lexicon)
        self.lexicon = dictionary if is_loaded else load_lexicon(dictionary, self.model)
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
        audio = _opened(audio, sample_rate, channel)
        script = self.prepare(text)
        statics = self.model.front_end.statics(audio, plain=self.plain)
        speech = Utterance(text, audio.duration, statics, audio=audio, progress=progress)
        if self.model.acoustic.unadapted is not None:
            from mintalign.acoustic.fmllr import FEWEST_FRAMES

            if len(statics) > FEWEST_FRAMES:
                speech = replace(speech, transform=self.first_pass(speech, script).transform())
        return self.run(speech, script)

    def prepare(self, text: str) -> Script:
        """Look up the words of `text` and build its graph."""
        tokens = self.tokeniser.tokens(text)
        if not tokens:
            raise MintalignError("the transcript has no words")
        return Script(tokens, self._builder.build(transcript_network(tokens, self.lexicon.pauses)))

    def first_pass(self, speech: Speech, script: Script | None = None) -> "FmllrStatistics":
        """What an utterance adds to its speaker's transform, for a speaker-adaptive model."""
        from mintalign.acoustic.fmllr import FmllrStatistics
        from mintalign.tasks.adapt import gather

        graph = (script or self.prepare(speech.text)).expansion.graph
        features = features_of(self.model.front_end, speech, adapted=False)
        scores = GmmScores(self._mixtures(is_adapted=False), features, self.model.acoustic.scale)
        search = replace(self.search, beam=self.search.beam or _FIRST_PASS_BEAM)
        total = FmllrStatistics()
        try:
            pdfs = graph.pdf[best_path(graph, scores, search).states(graph)]
        except NoPathError:
            return total
        for first in range(0, len(pdfs), _FRAMES_GATHERED_AT_ONCE):
            rows = slice(first, first + _FRAMES_GATHERED_AT_ONCE)
            total += gather(self.model, features[rows], pdfs[rows])
        return total

    def run(self, speech: Speech, script: Script | None = None) -> Alignment:
        """Align an utterance whose speaker's statistics, and transform if any, are known."""
        # Kaldi uses the speaker-adaptive mixtures even for a speaker with no transform.
        is_adapted = self.plain or speech.transform is not None
        script = script or self.prepare(speech.text)
        features = features_of(self.model.front_end, speech)
        return self.align_features(
            features, script, speech.duration, is_adapted=is_adapted, progress=speech.progress
        )

    def align_features(
        self,
        features: Frames,
        text: str | Script,
        duration: Seconds,
        *,
        is_adapted: bool = False,
        progress: Progress | None = None,
    ) -> Alignment:
        """Align finished features, [frames, dimension]."""
        tokens, expansion = text if isinstance(text, Script) else self.prepare(text)
        model = self.model
        scores = GmmScores(self._mixtures(is_adapted=is_adapted), features, model.acoustic.scale)
        best = best_path(expansion.graph, scores, self.search, progress)
        path = trace(expansion, best.arcs, scores)
        said = said_tokens(path, tokens)
        times = boundary_times(said, model.front_end.framing, scores.frame_count, duration)
        return Alignment(
            timed_words(said, times, scores.scale),
            duration,
            best.cost,
            best.guarantee,
            states=path.pdfs,
            transition_ids=model.transitions and model.transitions.to_kaldi_order(path.labels),
            unknown=tuple(unknown_pronunciations(tokens)),
        )

    def _mixtures(self, *, is_adapted: bool) -> Mixtures:
        acoustic = self.model.acoustic
        return acoustic.mixtures if is_adapted else acoustic.unadapted or acoustic.mixtures

    @cached_property
    def _builder(self) -> GraphBuilder:
        return GraphBuilder(self.model.acoustic.context)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _opened(
    audio: PathLike | np.ndarray | Audio, sample_rate: int | None, channel: int | None
) -> Audio:
    if isinstance(audio, Audio):
        return audio
    if isinstance(audio, str | os.PathLike):
        return open_audio(audio, channel=channel)
    if sample_rate is None:
        raise MintalignError("an array of samples needs its sample_rate")
    return array_audio(audio, sample_rate, channel=channel)
