"""Decoding: the words of a graph that best explain a recording, and when each is spoken."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Ints
from mintalign.errors import MintalignError
from mintalign.formats.audio import Audio
from mintalign.formats.files import PathLike
from mintalign.lexicon.lexicon import Lexicon
from mintalign.loading.hclg import graph_file, is_word_network
from mintalign.loading.model import Model, load_model
from mintalign.results import Alignment
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions
from mintalign.tasks.grammars import FstGrammar, Grammar, NetworkGrammar, Weights
from mintalign.tasks.passes import final_scores, first_statistics, self_adapted
from mintalign.tasks.timing import boundary_times, timed_words
from mintalign.tasks.utterance import Progress, Speech, Utterance, opened_audio

if TYPE_CHECKING:
    from mintalign.acoustic.fmllr import FmllrStatistics

LANGUAGE_WEIGHT = 10.0
"""How much more a graph's costs count than log-likelihoods, unless scales are given."""

_LARGEST_WEIGHT = 1e6


class Decoder:
    """Loads a model and a decoding graph once, to decode many recordings.

    Args:
        model: a Kaldi directory, an MFA archive or an HTK model; None for the bundled English one.
        graph: an HCLG, binary or text, or its folder; or a word network in HTK's SLF.
            None for `graph/` in the model's folder.
        dictionary: the pronunciations of a network's words, or of those of an HCLG that has no
            other way to tell where its words end. None for the model's own.
        words: an HCLG's words.txt, if it is not beside it.
        acoustic_scale: multiplies log-likelihoods. None for 0.1 with Kaldi's models, 1 with HTK's.
        language_scale: multiplies the graph's costs. None for 1 with Kaldi's models, 10 with HTK's.
        word_penalty: a cost for each word. More gives fewer words.
        plain: take features as the toolkit does, and a language scale of 1.
        search: the algorithm and its limits.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        graph: PathLike | None = None,
        dictionary: Lexicon | PathLike | Sequence[PathLike] | None = None,
        *,
        words: PathLike | None = None,
        acoustic_scale: float | None = None,
        language_scale: float | None = None,
        word_penalty: float = 0.0,
        plain: bool = False,
        search: SearchOptions | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self.model = model = model if isinstance(model, Model) else load_model(model)
        self.plain, self.search = plain, search or SearchOptions()
        self.scale = model.acoustic.scale if acoustic_scale is None else acoustic_scale
        if language_scale is None:
            language_scale = 1.0 if plain else LANGUAGE_WEIGHT * model.acoustic.scale
        weights = _checked(self.scale, language_scale, word_penalty)

        def lexicon() -> Lexicon:
            from mintalign.loading.lexicon import load_lexicon

            if isinstance(dictionary, Lexicon):
                return dictionary
            return load_lexicon(dictionary, model, encoding=encoding)

        path = graph_file(_own_graph(model) if graph is None else graph)
        self._grammar: Grammar
        if is_word_network(path):
            self._grammar = NetworkGrammar(path, model, lexicon(), weights)
        else:
            if words is None and not path.with_name("words.txt").exists():
                words = _words_of_lang(dictionary)
            known = lexicon if dictionary or model.dictionary else None
            self._grammar = FstGrammar(path, words, model, known, weights)

    def decode(
        self,
        audio: PathLike | np.ndarray | Audio,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        progress: Progress | None = None,
    ) -> Alignment:
        """Decode one recording, as the only one of its speaker.

        Args:
            audio: a file, or samples as [samples] or [samples, channels] with `sample_rate`.
            channel: the one to use, counted from 0; None mixes them down.
            progress: called now and then with the fraction done.
        """
        audio = opened_audio(audio, sample_rate, channel)
        statics = self.model.front_end.statics(audio, plain=self.plain)
        speech = Utterance("", audio.duration, statics, progress=progress)
        return self.run(self_adapted(self.model, speech, self.first_pass))

    def first_pass(self, speech: Speech) -> "FmllrStatistics":
        """What an utterance adds to its speaker's transform, for a speaker-adaptive model."""
        return first_statistics(self.model, speech, self.scale, self._best_pdfs, plain=self.plain)

    def run(self, speech: Speech) -> Alignment:
        """Decode an utterance whose speaker's statistics, and transform if any, are known."""
        scores = final_scores(self.model, speech, self.scale, plain=self.plain)
        if not scores.frame_count:
            raise MintalignError("the audio is shorter than one frame")
        best = best_path(self._grammar.graph, scores, self.search, speech.progress)
        said, pdfs, ids = self._grammar.read(best.arcs, best.emissions)
        times = boundary_times(said, self.model.front_end.framing, len(pdfs), speech.duration)
        words = timed_words(said, times, self.scale)
        return Alignment(
            words, speech.duration, best.cost, best.guarantee, states=pdfs, transition_ids=ids
        )

    def _best_pdfs(self, scores: GmmScores) -> Ints:
        graph = self._grammar.graph
        return graph.pdf[best_path(graph, scores, self.search).states(graph)]


def _checked(acoustic_scale: float, language_scale: float, word_penalty: float) -> Weights:
    for name, value, lowest in (
        ("acoustic scale", acoustic_scale, 1 / _LARGEST_WEIGHT),
        ("language scale", language_scale, 0),
        ("word penalty", word_penalty, -_LARGEST_WEIGHT),
    ):
        if not lowest <= value <= _LARGEST_WEIGHT:
            limits = f"from {lowest:g} to {_LARGEST_WEIGHT:g}"
            raise MintalignError(f"the {name} must be {limits}, but is {value:g}")
    return Weights(language_scale, word_penalty)


def _own_graph(model: Model) -> Path:
    if model.kaldi_file is None or not (folder := model.kaldi_file.with_name("graph")).is_dir():
        raise MintalignError("the model has no graph/ folder; name an HCLG or SLF with --graph")
    return folder


def _words_of_lang(dictionary: Lexicon | PathLike | Sequence[PathLike] | None) -> Path | None:
    """Only a lang directory that the user named can be trusted to number the graph's words."""
    if dictionary is None or isinstance(dictionary, Lexicon):
        return None
    paths = [dictionary] if isinstance(dictionary, str | os.PathLike) else dictionary
    return next(filter(Path.is_file, (Path(path, "words.txt") for path in paths)), None)
