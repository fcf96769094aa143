"""What speech sounds like when no word is known: a bigram over a model's pdfs.

It is counted from made-up sentences, so it knows which sounds follow which in the language, and
where a word can end. It needs no training audio, and is the same for every list of keywords.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.model import ENTRY, EXIT, Context, PhoneHmm, Transition
from mintalign.arrays import Bools, Floats, Ints
from mintalign.errors import MintalignError
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.network import END, NO_FRAMES, START, Network

_WORDS_AT_ONCE = 1000
_LEAST_SHARE = 0.003


class Background(NamedTuple):
    """Arcs between pdfs. Staying in a pdf is free.

    Attributes:
        between_words: [arcs] whether an arc leads from one word or pause into the next.
        first_phones, last_phones: the names that a word or a pause usually begins and ends with.
    """

    source: Ints
    target: Ints
    cost: Floats
    between_words: Bools
    first_phones: np.ndarray
    last_phones: np.ndarray


def free_transitions(hmm: PhoneHmm) -> list[Transition]:
    """With loops free, and of each state's other arcs the likeliest. Toolkits scale those costs in
    different ways, and lengths are judged later, but a skip must stay as rare as it is."""
    least: dict[int, float] = defaultdict(lambda: math.inf)
    for source, target, cost, _ in hmm.transitions:
        if source != target:
            least[source] = min(least[source], cost)
    return [
        Transition(source, target, 0.0 if source == target else cost - least[source])
        for source, target, cost, _ in hmm.transitions
        if cost < math.inf
    ]


def background_of(words: Sequence[tuple[str, ...]], context: Context) -> Background:
    """`words` are the pronunciations of a running text, with its pauses."""
    builder = GraphBuilder(_forgiving(context))
    pairs: Counter[tuple[PhoneHmm, PhoneHmm, bool]] = Counter()
    for first in range(0, len(words), _WORDS_AT_ONCE):
        pairs.update(_neighbours(builder, words[first : first + _WORDS_AT_ONCE]))

    @cache
    def steps(hmm: PhoneHmm) -> list[tuple[int, int, float]]:
        """Between pdfs, ENTRY and EXIT, each with its odds."""
        pdf = {ENTRY: ENTRY, EXIT: EXIT, **dict(enumerate(hmm.pdfs))}
        return [(pdf[a], pdf[b], math.exp(-cost)) for a, b, cost, _ in free_transitions(hmm)]

    counts: dict[tuple[int, int, bool], float] = defaultdict(float)
    for (before, after, between_words), count in pairs.items():
        entering = [(pdf, odds) for a, pdf, odds in steps(after) if a == ENTRY and pdf != EXIT]
        for source, target, odds in steps(before):
            if source != ENTRY and target == EXIT:
                for pdf, entry_odds in entering:
                    counts[source, pdf, between_words] += count * odds * entry_odds
            elif source not in (ENTRY, target):
                counts[source, target, False] += count * odds

    sources, targets, is_between = np.array(list(counts), np.int32).reshape(-1, 3).T
    weight = np.array(list(counts.values())) + 1e-30
    cost = np.log(np.bincount(sources, weight)[sources] / weight).astype(np.float32)
    firsts, lasts = (_usual([word[end] for word in words]) for end in (0, -1))
    return Background(sources, targets, cost, is_between.astype(bool), firsts, lasts)


def _usual(phones: list[str]) -> np.ndarray:
    counts = Counter(phones)
    return np.array(sorted(p for p, count in counts.items() if count >= _LEAST_SHARE * len(phones)))


def _neighbours(
    builder: GraphBuilder, words: Sequence[tuple[str, ...]]
) -> Iterator[tuple[PhoneHmm, PhoneHmm, bool]]:
    """Each phone's HMM with the next one's, and whether that begins a word."""
    network = Network()
    for source, target in pairwise([START, *map(network.add_word, words), END]):
        network.add_arc(source, target)
    expansion = builder.build(network)
    # With no choice of neighbours, each phone is one unit.
    hmms = [expansion.hmms[number] for number in expansion.unit_hmm[END + 1 :].tolist()]
    begins = [place == 0 for word in words for place in range(len(word))]
    return zip(hmms[:-1], hmms[1:], begins[1:], strict=True)


def _forgiving(context: Context) -> Context:
    """An HTK model may lack the triphones that its training words lacked."""

    def hmm(window: tuple[str | None, ...]) -> PhoneHmm:
        try:
            return context.hmm(window)
        except MintalignError:
            return NO_FRAMES

    return replace(context, hmm=hmm)
