"""The one graph builder: from a word network and a model's context rules to a composite HMM.

Each phone of the network becomes a bundle of units, as `bundles` describes.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from mintalign.acoustic.model import Context, PhoneHmm
from mintalign.arrays import Ints
from mintalign.graph.bundles import Bundles, bundle, linked
from mintalign.graph.hmm import Graph
from mintalign.graph.neighbours import CACHE_SIZE, EDGE, Histories, History, Side
from mintalign.graph.network import END, NO_FRAMES, START, Network
from mintalign.graph.states import HmmPool, Layout, Links

_Phones: TypeAlias = tuple[str, ...]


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


class _Parts(NamedTuple):
    """A word as a head and a tail, which hear its neighbours, around a middle that does not."""

    head: _Phones
    after_head: Histories
    middle: Bundles
    before_tail: Histories
    tail: _Phones


class GraphBuilder:
    """Builds graphs for one model. It remembers the contexts it has met, so keep it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._left = Side(context, context.left, backward=False)
        self._right = Side(context, context.right, backward=True)
        self._pool = HmmPool()
        self._ports: dict[tuple[History, History], int] = {}
        self._bundle = lru_cache(2 * CACHE_SIZE)(self._make_bundle)
        self._parts = lru_cache(CACHE_SIZE)(self._split)
        self._lock = threading.Lock()

    def build(
        self,
        network: Network,
        before: Iterable[str | None] = (None,),
        after: Iterable[str | None] = (None,),
    ) -> Expansion:
        """`before` and `after` are the phones that may stand beyond its ends; None is no phone."""
        words = network.phones
        sources, targets, costs = zip(*network.arcs, strict=True) if network.arcs else ((), (), ())
        with self._lock:
            lefts = self._left.reaching(words, sources, targets, START, self._left.beyond(before))
            rights = self._right.reaching(words, targets, sources, END, self._right.beyond(after))
            fixed = map(network.fixed_hmms.get, range(len(words)))
            nodes = [*map(self._word, words, lefts, rights, fixed)]
            for end in (START, END):
                nodes[end] = self._end(lefts[end], rights[end])
            unit_hmm, (source, target, link_arc) = linked(nodes, sources, targets)
            arc_costs = np.add(costs, [network.costs[node] for node in targets])
            link_cost = np.append(arc_costs, 0).astype(np.float32)[link_arc]
            graph, layout = self._pool.compose(
                unit_hmm, Links(source, target, link_cost), START, END
            )
        return Expansion(graph, network, layout, self._pool.hmms, unit_hmm, link_arc)

    def _end(self, lefts: Histories, rights: Histories) -> Bundles:
        """A single unit that takes no frame, behind every port."""
        doors = [(self._port(left, right), 0) for left in sorted(lefts) for right in sorted(rights)]
        return bundle([self._pool.number(NO_FRAMES)], doors, doors)

    def _word(
        self, phones: _Phones, lefts: Histories, rights: Histories, fixed: PhoneHmm | None
    ) -> Bundles:
        if not phones:
            return self._bundle(None, lefts, rights, NO_FRAMES)
        if fixed or not (parts := self._parts(phones)):
            return self._row(phones, lefts, rights, fixed)
        head, after_head, middle, before_tail, tail = parts
        return self._row(head, lefts, after_head) + middle + self._row(tail, before_tail, rights)

    def _split(self, phones: _Phones) -> _Parts | None:
        """None for a word so short that some phone hears both its neighbours."""
        first, last = self._context.left, len(phones) - self._context.right
        head, middle, tail = phones[:first], phones[first:last], phones[last:]
        if first > last or not self._context.transparent.isdisjoint(head + tail):
            return None
        past_head, past_tail = self._left.past_any(head), self._right.past_any(tail)
        after_head = self._right.past_word(past_tail, middle)
        before_tail = self._left.past_word(past_head, middle)
        return _Parts(head, after_head, self._row(middle, past_head, past_tail), before_tail, tail)

    def _row(
        self, phones: _Phones, lefts: Histories, rights: Histories, fixed: PhoneHmm | None = None
    ) -> Bundles:
        if len(phones) == 1:  # as every head and tail is, with triphones
            return self._bundle(phones[0], lefts, rights, fixed)
        following = [rights]
        for phone in phones[:0:-1]:
            following.append(self._right.past_phone(following[-1], phone))
        bundles = []
        for phone in phones:
            bundles.append(self._bundle(phone, lefts, following.pop(), fixed))
            lefts = self._left.past_phone(lefts, phone)
        return b"".join(bundles)

    def _make_bundle(
        self, phone: str | None, lefts: Histories, rights: Histories, fixed: PhoneHmm | None
    ) -> Bundles:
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
        entries = [
            (entry, units.setdefault((hmm, tuple(ways_out)), len(units)))
            for (entry, hmm), ways_out in ways.items()
        ]
        exits = [(port, unit) for (_, ports), unit in units.items() for port in ports]
        return bundle([self._pool.number(hmm) for hmm, _ in units], entries, exits)

    def _hmm(self, left: History, phone: str | None, right: History) -> PhoneHmm:
        window = (*left[::-1], phone, *right)
        if EDGE in window:
            window = tuple([name or None for name in window])
        return self._context.hmm(window)

    def _port(self, left: History, right: History) -> int:
        """Without cross-word context, a phone has one unit and any word joins any other."""
        if not self._context.cross_word:
            return 0
        return self._ports.setdefault((left, right), len(self._ports))
