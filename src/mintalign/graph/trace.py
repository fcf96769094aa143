"""From a path through a network's graph back to its words, phones and states."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mintalign.acoustic.model import PhoneHmm
from mintalign.arrays import Floats, Ints
from mintalign.graph.builder import Expansion
from mintalign.graph.bundles import INSIDE_WORD
from mintalign.graph.hmm import NON_EMITTING


class PhoneSpan(NamedTuple):
    """A phone's frames, `end` excluded, and its costs. A tee model that was skipped has none."""

    name: str
    hmm: PhoneHmm
    start: int
    end: int
    acoustic: float
    transition: float


class WordSpan(NamedTuple):
    """One visit to a node. `language` is the cost of the arcs taken since the word before."""

    label: Any
    start: int
    end: int
    phones: list[PhoneSpan]
    language: float
    pronunciation: float


@dataclass(frozen=True, eq=False)
class Trace:
    """A path in the network's terms. Its words' and phones' costs and `closing` add up to its cost.

    Attributes:
        words: every node on the path but the null ones.
        closing: the cost of the arcs taken after the last word.
        pdfs, acoustic: [frames] the pdf that emitted each frame, and at what cost.
        hmm_states: [frames] the state's number within its HMM.
        labels, leaving: [frames] the label and cost of the transition taken after each frame.
    """

    words: list[WordSpan]
    closing: float
    pdfs: Ints
    acoustic: Floats
    hmm_states: Ints
    labels: Ints
    leaving: Floats


def trace(expansion: Expansion, arcs: Ints, acoustic: Floats) -> Trace:
    """Read the path that takes `arcs` through `expansion.graph`, with each frame's score."""
    graph, layout = expansion.graph, expansion.layout
    states = graph.target[arcs]
    pdfs = graph.pdf[states]
    emitting = np.flatnonzero(pdfs != NON_EMITTING)
    pdfs, frame_states, leaving_arcs = pdfs[emitting], states[emitting], arcs[emitting + 1]
    leaving = graph.cost[leaving_arcs]

    # Each unit on the path is entered by the arc of a link.
    entering = np.flatnonzero(arcs < layout.first_arc[-1])
    links = layout.first_arc.searchsorted(arcs[entering], "right") - 1
    units = layout.first_state.searchsorted(states[entering], "right") - 1
    starts = emitting.searchsorted(entering)
    ends = np.append(starts, len(pdfs))[1:]
    acoustic_before = np.zeros(len(pdfs) + 1)
    np.cumsum(acoustic, dtype=np.float64, out=acoustic_before[1:])
    words, closing = _words(
        expansion,
        zip(
            expansion.link_arc[links].tolist(),
            expansion.unit_hmm[units].tolist(),
            starts.tolist(),
            ends.tolist(),
            (acoustic_before[ends] - acoustic_before[starts]).tolist(),
            np.add.reduceat(graph.cost[arcs], entering, dtype=np.float64).tolist(),
            strict=True,
        ),
    )
    hmm_states = frame_states - layout.first_state[units].repeat(ends - starts)
    return Trace(words, closing, pdfs, acoustic, hmm_states, layout.label[leaving_arcs], leaving)


def _words(
    expansion: Expansion, visits: "zip[tuple[int, int, int, int, float, float]]"
) -> tuple[list[WordSpan], float]:
    """Group the units visited into words, and take the network's costs out of their arcs' costs."""
    network, hmms = expansion.network, expansion.hmms
    words: list[WordSpan] = []
    phones: list[PhoneSpan] = []
    language = 0.0
    for arc, hmm, start, end, acoustic, cost in visits:
        if arc != INSIDE_WORD:
            _, node, arc_cost = network.arcs[arc]
            names, pronunciation = network.phones[node], network.costs[node]
            language += arc_cost
            cost -= arc_cost + pronunciation
            if not names:
                language += pronunciation
                continue
        phones.append(PhoneSpan(names[len(phones)], hmms[hmm], start, end, acoustic, cost))
        if len(phones) == len(names):
            label = network.labels[node]
            words.append(WordSpan(label, phones[0].start, end, phones, language, pronunciation))
            phones, language = [], 0.0
    return words, language
