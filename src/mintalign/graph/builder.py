"""The one graph builder: from a word network and a model's context rules to a composite HMM.

Each phone of the network becomes a bundle of units, one for each HMM that its possible neighbours
call for. A port is a pair of left and right histories at the point between two phones. Two units
are linked where one leaves by the port that the other enters by.
"""

import threading
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from mintalign.acoustic.model import Context, PhoneHmm
from mintalign.arrays import Ints
from mintalign.graph.hmm import Graph
from mintalign.graph.neighbours import CACHE_SIZE, EDGE, Histories, History, Side
from mintalign.graph.network import END, NO_FRAMES, START, Network
from mintalign.graph.states import HmmPool, Layout, Links

INSIDE_WORD = -1

_Ports: TypeAlias = dict[int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Expansion:
    """A network's graph, with what it takes to read a path through it.

    Attributes:
        hmms, unit_hmm: the HMM of a unit is `hmms[unit_hmm[unit]]`.
        link_arc: [links] the network arc that each link follows, or INSIDE_WORD.
    """

    graph: Graph
    network: Network
    layout: Layout
    hmms: list[PhoneHmm]
    unit_hmm: Ints
    link_arc: Ints


class _Bundle(NamedTuple):
    """The units of one phone, and which of them each port leads into and out of."""

    hmms: tuple[int, ...]
    entries: _Ports
    exits: _Ports


class _Units:
    """The units and links of a graph while it is being built."""

    def __init__(self) -> None:
        self.hmms = array("i")
        self.links: array[int] = array("i")  # source, target and network arc of each

    def link(self, exits: _Ports, source: int, entries: _Ports, target: int, arc: int) -> None:
        """Join two bundles, whose first units are `source` and `target`."""
        for port in exits if len(exits) < len(entries) else entries:
            if port in exits and port in entries:
                for leaving in exits[port]:
                    for entering in entries[port]:
                        self.links.extend((source + leaving, target + entering, arc))


class GraphBuilder:
    """Builds graphs for one model. It remembers the contexts it has met, so keep it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._left = Side(context, context.left, backward=False)
        self._right = Side(context, context.right, backward=True)
        self._pool = HmmPool()
        self._ports: dict[tuple[History, History], int] = {}
        self._bundle = lru_cache(CACHE_SIZE)(self._make_bundle)
        self._lock = threading.Lock()

    def build(
        self,
        network: Network,
        before: Iterable[str | None] = (None,),
        after: Iterable[str | None] = (None,),
    ) -> Expansion:
        """`before` and `after` are the phones that may stand beyond its ends; None is no phone."""
        with self._lock:
            units = self._lay_out(network, before, after)
            unit_hmm = np.array(units.hmms, np.int32)
            source, target, link_arc = np.frombuffer(units.links, np.int32).reshape(-1, 3).T.copy()
            costs = [cost + network.costs[node] for _, node, cost in network.arcs]
            link_cost = np.array([*costs, 0.0], np.float32)[link_arc]
            graph, layout = self._pool.compose(
                unit_hmm, Links(source, target, link_cost), START, END
            )
        return Expansion(graph, network, layout, self._pool.hmms, unit_hmm, link_arc)

    def _lay_out(
        self, network: Network, before: Iterable[str | None], after: Iterable[str | None]
    ) -> _Units:
        words, arcs = network.phones, network.arcs
        forward = ((source, target) for source, target, _ in arcs)
        backward = ((target, source) for source, target, _ in arcs)
        lefts = self._left.reaching(words, forward, START, self._left.beyond(before))
        rights = self._right.reaching(words, backward, END, self._right.beyond(after))

        units = _Units()
        heads: list[tuple[_Ports, int]] = []
        tails: list[tuple[_Ports, int]] = []
        for node in (START, END):
            ports = self._ports_between(lefts[node], rights[node])
            heads.append((ports, node))
            tails.append((ports, node))
            units.hmms.append(self._pool.number(NO_FRAMES))
        for node in range(END + 1, len(words)):
            fixed = network.fixed_hmms.get(node)
            bundles = self._word(words[node], lefts[node], rights[node], fixed)
            hmms, entries, exits = bundles[0]
            first = len(units.hmms)
            heads.append((entries, first))
            units.hmms.extend(hmms)
            for hmms, entries, next_exits in bundles[1:]:
                units.link(exits, first, entries, len(units.hmms), INSIDE_WORD)
                exits, first = next_exits, len(units.hmms)
                units.hmms.extend(hmms)
            tails.append((exits, first))
        for arc, (source, target, _) in enumerate(arcs):
            units.link(*tails[source], *heads[target], arc)
        return units

    def _word(
        self, phones: tuple[str, ...], lefts: Histories, rights: Histories, fixed: PhoneHmm | None
    ) -> list[_Bundle]:
        if not phones:
            return [self._bundle(None, lefts, rights, NO_FRAMES)]
        following = [rights]
        for phone in phones[:0:-1]:
            following.append(self._right.past_phone(following[-1], phone))
        bundles = []
        for phone in phones:
            bundles.append(self._bundle(phone, lefts, following.pop(), fixed))
            lefts = self._left.past_phone(lefts, phone)
        return self._seal(bundles)

    def _seal(self, bundles: list[_Bundle]) -> list[_Bundle]:
        """Without cross-word context, any word joins any other: all meet at one port."""
        if not self._context.cross_word:
            (port,) = self._ports_between(self._left.edge, self._right.edge)
            bundles[0] = bundles[0]._replace(entries={port: (0,)})
            bundles[-1] = bundles[-1]._replace(exits={port: (0,)})
        return bundles

    def _make_bundle(
        self, phone: str | None, lefts: Histories, rights: Histories, fixed: PhoneHmm | None
    ) -> _Bundle:
        """Contexts share a unit if they have the same HMM and may leave by the same ports."""
        if fixed is None and phone in self._context.independent:
            fixed = self._hmm((EDGE,) * self._context.left, phone, (EDGE,) * self._context.right)
        ways: dict[tuple[int, PhoneHmm], list[int]] = {}
        ahead = [(right, self._right.push(right, phone)) for right in sorted(rights)]
        for left in sorted(lefts):
            left_after = self._left.push(left, phone)
            for right, right_before in ahead:
                way_in = self._port(left, right_before), fixed or self._hmm(left, phone, right)
                ways.setdefault(way_in, []).append(self._port(left_after, right))

        units: dict[tuple[PhoneHmm, tuple[int, ...]], int] = {}
        entries: _Ports = {}
        exits: _Ports = {}
        for (entry, hmm), ways_out in ways.items():
            unit = units.setdefault((hmm, tuple(ways_out)), len(units))
            entries[entry] = (*entries.get(entry, ()), unit)
        for (_, ports), unit in units.items():
            for port in ports:
                exits[port] = (*exits.get(port, ()), unit)
        return _Bundle(tuple([self._pool.number(hmm) for hmm, _ in units]), entries, exits)

    def _hmm(self, left: History, phone: str | None, right: History) -> PhoneHmm:
        window = (*left[::-1], phone, *right)
        if EDGE in window:
            window = tuple([name or None for name in window])
        return self._context.hmm(window)

    def _port(self, left: History, right: History) -> int:
        return self._ports.setdefault((left, right), len(self._ports))

    def _ports_between(self, lefts: Histories, rights: Histories) -> _Ports:
        """Every port, each with a single unit."""
        return {self._port(left, right): (0,) for left in sorted(lefts) for right in sorted(rights)}
