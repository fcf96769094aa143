"""The word network of a transcript, taken from a lexicon FST of any shape."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.openfst import Fst
from mintalign.graph.network import END, START, Network


class _Run(NamedTuple):
    """An arc together with those that must follow it."""

    phones: tuple[str, ...]
    cost: float
    target: int


class LexiconFst:
    """Kaldi's L.fst, from phones to words.

    Args:
        phones: the name of each phone id that the model has.
        silent: input labels that stand for no phone: the disambiguation symbols.
    """

    def __init__(
        self, fst: Fst, phones: Mapping[int, str], silent: Collection[int], source: PathLike
    ) -> None:
        if fst.start < 0:
            raise InputError(source, "is an empty FST")
        if unknown := set(np.unique(fst.input).tolist()) - {0, *phones, *silent}:
            raise InputError(
                source,
                f"has the phone {min(unknown)}, which the model lacks; is it from another lang "
                "directory, or does it need --read-disambig-syms?",
            )
        self._fst, self._phones = fst, phones
        keys = fst.source.astype(np.int64) << 32 | fst.output
        self._arc_order = np.argsort(keys, kind="stable")
        self._keys = keys[self._arc_order]
        self._only_arc = _only_arcs(fst)
        self._known: dict[tuple[int, int], list[_Run]] = {}

    def network(self, words: Sequence[int]) -> Network | None:
        """Every way to say `words`, or None if there is none."""
        network, said = Network(), [word for word in words if word]
        nodes = {(self._fst.start, 0): network.add_null()}
        network.add_arc(START, nodes[self._fst.start, 0])
        places = list(nodes)
        for state, position in places:
            node = nodes[state, position]
            if position == len(said) and self._fst.final[state] < np.inf:
                network.add_arc(node, END, float(self._fst.final[state]))
            for advance, word in enumerate([0, *said[position : position + 1]]):
                for run in self._runs(state, word):
                    place = run.target, position + advance
                    if place not in nodes:
                        nodes[place] = network.add_null()
                        places.append(place)
                    middle = network.add_word(run.phones, run.cost)
                    network.add_arc(node, middle)
                    network.add_arc(middle, nodes[place])
        return network if any(target == END for _, target, _ in network.arcs) else None

    def _runs(self, state: int, word: int) -> list[_Run]:
        if (state, word) not in self._known:
            key = state << 32 | word
            first, last = self._keys.searchsorted([key, key + 1])
            self._known[state, word] = [self._run(arc) for arc in self._arc_order[first:last]]
        return self._known[state, word]

    def _run(self, arc: int) -> _Run:
        arcs = [arc]
        while (arc := self._only_arc[self._fst.target[arc]]) >= 0:
            arcs.append(arc)
        labels = self._fst.input[arcs].tolist()
        phones = tuple(self._phones[label] for label in labels if label in self._phones)
        return _Run(phones, float(self._fst.weight[arcs].sum()), int(self._fst.target[arcs[-1]]))


def _only_arcs(fst: Fst) -> np.ndarray:
    """For a state in the middle of a chain, the arc that leaves it; else -1.

    Such a state has one way in, so no run through it can come round to it again.
    """
    ways_out = np.bincount(fst.source, minlength=fst.state_count)
    ways_in = np.bincount(fst.target, minlength=fst.state_count)
    is_middle = (ways_out == 1) & (ways_in == 1) & (fst.final == np.inf)
    is_middle[fst.start] = False
    arcs = np.flatnonzero(is_middle[fst.source] & (fst.output == 0))
    only = np.full(fst.state_count, -1)
    only[fst.source[arcs]] = arcs
    return only
