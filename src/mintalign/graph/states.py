"""From linked HMMs to the states and arcs of the composite HMM."""

from array import array
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.model import ENTRY, EXIT, PhoneHmm
from mintalign.arrays import Floats, Ints
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.native.kernel import kernel


class Links(NamedTuple):
    """The ways from the end of one unit into another. A unit is one use of an HMM."""

    source: Ints
    target: Ints
    cost: Floats


class Layout(NamedTuple):
    """Where units and links lie in the graph.

    A unit has its HMM's states and then one that emits nothing, in which it ends. The arcs of the
    links come first, one for each way into the target's HMM, and then the arcs inside the units.

    Attributes:
        first_state: [units + 1]
        first_arc: [links + 1]
        label: [arcs] each transition's label.
    """

    first_state: Ints
    first_arc: Ints
    label: Ints


class _Tables(NamedTuple):
    """`spans` has a row for each HMM: first state, first transition, first inner one, and ends."""

    spans: Ints
    pdf: Ints
    transitions: Ints
    cost: Floats


class _Output(NamedTuple):
    pdf: Ints
    source: Ints
    target: Ints
    cost: Floats


_STATES, _STATES_END, _ENTRIES, _INNER, _INNER_END = range(5)
_SOURCE, _TARGET, _LABEL = range(3)


class HmmPool:
    """The HMMs met so far, numbered and flattened."""

    def __init__(self) -> None:
        self.hmms: list[PhoneHmm] = []
        self._numbers: dict[PhoneHmm, int] = {}
        self._spans, self._pdf, self._transitions = array("i"), array("i"), array("i")
        self._cost = array("f")

    def number(self, hmm: PhoneHmm) -> int:
        number = self._numbers.get(hmm)
        if number is None:
            number = self._numbers[hmm] = len(self.hmms)
            self._append(hmm)
        return number

    def _append(self, hmm: PhoneHmm) -> None:
        state, entry = len(self._pdf), len(self._cost)
        inner, end_state = entry, len(hmm.pdfs)
        # ENTRY sorts first, and of tied predecessors the lowest should win.
        for source, target, cost, label in sorted(hmm.transitions):
            self._transitions.extend((source, end_state if target == EXIT else target, label))
            self._cost.append(cost)
            inner += source == ENTRY
        self._pdf.extend((*hmm.pdfs, NON_EMITTING))
        self._spans.extend((state, len(self._pdf), entry, inner, len(self._cost)))
        self.hmms.append(hmm)

    def compose(self, units: Ints, links: Links, start: int, end: int) -> tuple[Graph, Layout]:
        """The graph from the end of unit `start` to that of `end`. `units` holds HMM numbers."""
        tables = _Tables(
            np.frombuffer(self._spans, np.int32).reshape(-1, 5),
            np.frombuffer(self._pdf, np.int32),
            np.frombuffer(self._transitions, np.int32).reshape(-1, 3),
            np.frombuffer(self._cost, np.float32),
        )
        spans = tables.spans[units]
        first_state = _starts(spans[:, _STATES_END] - spans[:, _STATES])
        first_arc = _starts((spans[:, _INNER] - spans[:, _ENTRIES])[links.target])
        arcs = int(first_arc[-1]) + int((spans[:, _INNER_END] - spans[:, _INNER]).sum())
        layout = Layout(first_state, first_arc, np.empty(arcs, np.int32))
        output = _Output(
            np.empty(first_state[-1], np.int32),
            np.empty(arcs, np.int32),
            np.empty(arcs, np.int32),
            np.empty(arcs, np.float32),
        )
        _copy_hmms(tables, units, links, layout, output)
        final = np.full(len(output.pdf), np.inf, np.float32)
        final[first_state[end + 1] - 1] = 0
        pdf, source, target, cost = output
        return Graph(pdf, final, source, target, cost, int(first_state[start + 1]) - 1), layout


def _starts(counts: Ints) -> Ints:
    starts = np.zeros(len(counts) + 1, np.int32)
    np.add.accumulate(counts, out=starts[1:])
    return starts


@kernel
def _copy_hmms(tables: _Tables, units: Ints, links: Links, layout: Layout, graph: _Output) -> None:
    arc = 0
    for link in range(len(links.source)):
        span = tables.spans[units[links.target[link]]]
        for each in range(span[_ENTRIES], span[_INNER]):
            graph.source[arc] = layout.first_state[links.source[link] + 1] - 1
            first = layout.first_state[links.target[link]]
            graph.target[arc] = first + tables.transitions[each, _TARGET]
            graph.cost[arc] = links.cost[link] + tables.cost[each]
            layout.label[arc] = 0
            arc += 1
    for unit in range(len(units)):
        span, first = tables.spans[units[unit]], layout.first_state[unit]
        for state in range(span[_STATES_END] - span[_STATES]):
            graph.pdf[first + state] = tables.pdf[span[_STATES] + state]
        for each in range(span[_INNER], span[_INNER_END]):
            graph.source[arc] = first + tables.transitions[each, _SOURCE]
            graph.target[arc] = first + tables.transitions[each, _TARGET]
            graph.cost[arc] = tables.cost[each]
            layout.label[arc] = tables.transitions[each, _LABEL]
            arc += 1
