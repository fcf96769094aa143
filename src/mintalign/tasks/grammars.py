"""The two kinds of decoding graph, each with its way from a best path back to words."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mintalign.acoustic.model import PhoneHmm
from mintalign.arrays import Floats, Ints
from mintalign.errors import InputError, MintalignError
from mintalign.formats.files import PathLike
from mintalign.formats.openfst import Fst
from mintalign.graph import kaldi_path
from mintalign.graph.fst import fst_graph
from mintalign.graph.hmm import Graph
from mintalign.graph.kaldi_path import Phones
from mintalign.graph.trace import PhoneSpan, trace
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.phones import bare_phone
from mintalign.loading import hclg
from mintalign.loading.model import Model
from mintalign.tasks.timing import Said

_UNNAMED_HMM = PhoneHmm("", (), ())


class Weights(NamedTuple):
    """What multiplies the graph's own costs, and what each word costs on top."""

    language_scale: float
    word_penalty: float


class Heard(NamedTuple):
    """The words of a path, and the pdf and Kaldi transition id of each frame."""

    said: list[Said]
    pdfs: Ints
    transition_ids: Ints | None


class Grammar(Protocol):
    graph: Graph

    def read(self, arcs: Ints, emissions: Floats) -> Heard: ...


class NetworkGrammar:
    """An SLF word network, expanded with any model's phones."""

    def __init__(self, path: Path, model: Model, lexicon: Lexicon, weights: Weights) -> None:
        from mintalign.graph.builder import GraphBuilder
        from mintalign.loading.htk_network import slf_network

        network = slf_network(path, lexicon, **weights._asdict())
        self._expansion = GraphBuilder(model.acoustic.context).build(network)
        self._table = model.transitions
        self.graph = self._expansion.graph

    def read(self, arcs: Ints, emissions: Floats) -> Heard:
        path = trace(self._expansion, arcs, emissions)
        said = [
            Said(text, "word", start, end, [phone for phone in phones if phone.end > phone.start])
            for text, start, end, phones, *_ in path.words
            if text is not None
        ]
        ids = self._table.to_kaldi_order(path.labels) if self._table else None
        return Heard(said, path.pdfs, ids)


class FstGrammar:
    """An HCLG. Its word labels lie anywhere near their words, so times come from the phones.

    Args:
        lexicon: called only if neither the phones nor the graph's folder tell where words end.
    """

    def __init__(
        self,
        path: Path,
        words: PathLike | None,
        model: Model,
        lexicon: Callable[[], Lexicon] | None,
        weights: Weights,
    ) -> None:
        stored = hclg.load_hclg(path, words)
        if model.transitions is None or model.phone_ids is None:
            cause = f"is an FST over Kaldi's transition ids, which {model.name} does not have"
            raise InputError(path, f"{cause}; decode with a word network in SLF")
        if misfit := hclg.misfit(stored.fst, model.transitions):
            raise InputError(path, f"{misfit}; is it an HCLG, and was it made for {model.name}?")
        if stored.words is None:
            raise InputError(path, "has no words.txt beside it; name one with --words")
        self._source, self._table, self._words = path.name, model.transitions, stored.words
        self._phones = {number: name for name, number in model.phone_ids.items()}
        self._labelled = fst_graph(_weighted(stored.fst, weights), self._table, path)
        self.graph = self._labelled.graph

        self._positions = hclg.word_positions(stored, self._phones)
        self._positions = self._positions or kaldi_path.marked_positions(model.acoustic.phones)
        self._ways = {} if self._positions else hclg.pronunciations(stored, self._phones)
        self._lexicon = None if self._positions or self._ways or not lexicon else lexicon()
        if not (self._positions or self._ways or self._lexicon):
            cause = "has no phones/ folder beside it to tell where words end"
            raise InputError(path, f"{cause}; name its dictionary or lang directory with --dict")

    def read(self, arcs: Ints, emissions: Floats) -> Heard:
        ids, labels = self._labelled.transition_ids(arcs), self._labelled.words(arcs).tolist()
        runs = kaldi_path.phone_runs(ids, self._table, self._phones)
        if runs is None:
            raise MintalignError(f"{self._source} does not fit the model; is it for another?")
        pdfs = self._table.pdf[ids]
        costs = np.append(0, emissions.cumsum(dtype=np.float64))[runs.edges].tolist()
        spans = [
            PhoneSpan(name, _UNNAMED_HMM, start, end, after - before, 0.0)
            for name, (start, end), (before, after) in zip(
                runs.names, pairwise(runs.edges), pairwise(costs), strict=True
            )
        ]
        said = [
            Said(self._words[label], "word", runs.edges[first], runs.edges[last], spans[first:last])
            for label, word in zip(labels, self._phones_of_words(runs.names, labels), strict=True)
            for first, last in [(word.start, word.stop)]
        ]
        return Heard(said, pdfs, ids)

    def _phones_of_words(self, phones: Phones, labels: Sequence[int]) -> list[range]:
        words: list[range] | None
        if self._positions:
            words = kaldi_path.words_by_position(phones, self._positions)
        elif self._lexicon:
            ways = [self._pronunciations(self._lexicon, self._words[label]) for label in labels]
            pauses = set(map(bare_phone, self._lexicon.pauses.between))
            words = kaldi_path.words_by_pronunciation(phones, ways, pauses)
        else:
            ways = [self._ways.get(label, []) for label in labels]
            pauses = {bare_phone(phone) for way in self._ways.get(0, ()) for phone in way}
            words = kaldi_path.words_by_pronunciation(phones, ways, pauses)
        if words is None or len(words) != len(labels):
            text = " ".join(self._words[label] for label in labels)[:80]
            raise MintalignError(
                f"the phones that were heard do not make the words {text!r}; "
                f"was {self._source} made with another dictionary?"
            )
        return words

    @staticmethod
    def _pronunciations(lexicon: Lexicon, word: str) -> list[Phones]:
        return [way.phones for way in lexicon.pronunciations(word) or lexicon.noise]


def _weighted(fst: Fst, weights: Weights) -> Fst:
    if weights == (1, 0):
        return fst

    def scaled(costs: np.ndarray) -> np.ndarray:
        """Infinity forbids, even at a scale of 0."""
        return np.multiply(costs, weights.language_scale, costs.copy(), where=costs < np.inf)

    penalties = np.float32(weights.word_penalty) * (fst.output != 0)
    return replace(fst, weight=scaled(fst.weight) + penalties, final=scaled(fst.final))
