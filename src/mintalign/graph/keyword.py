"""The graph of a keyword or phrase, with any phone beyond its two ends.

A phone at an end has dozens of HMMs, one for each neighbour. They become one HMM whose states each
emit the best of a pool of pdfs, so most keywords are a plain chain. One frame on either side pays
for a word's edge being there.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mintalign.acoustic.model import ENTRY, EXIT, Context, PhoneHmm, Transition
from mintalign.acoustic.posteriors import Columns
from mintalign.arrays import Ints
from mintalign.errors import MintalignError
from mintalign.graph.background import Background, free_transitions
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.hmm import Graph
from mintalign.graph.neighbours import EDGE
from mintalign.graph.network import END, START, Network
from mintalign.graph.transcript import Junction, add_pause, add_token, join
from mintalign.lexicon.pronunciation import Pauses, Pronunciation
from mintalign.lexicon.tokens import Token
from mintalign.lexicon.vocabulary import Spoken

NO_PHONE = -1

_PAUSE_FRAME_COST = 0.05  # so that words a second apart are no longer one phrase


class KeywordGraph(NamedTuple):
    """The graph's pdfs are columns of the table in `acoustic.posteriors`.

    Attributes:
        phone: [states] a number shared by the states of one phone; NO_PHONE in pauses and edges.
    """

    graph: Graph
    phone: Ints
    allowance: float


class KeywordBuilder:
    """It pickles, and threads may share it.

    Attributes:
        pools: the sets of pdfs that the graphs so far use, in the order of their columns.
    """

    def __init__(
        self, context: Context, background: Background, pauses: Pauses, columns: Columns
    ) -> None:
        self.pools: list[tuple[int, ...]] = []
        self._pool_columns: dict[tuple[int, ...], int] = {}
        self._context, self._columns, self._pauses = context, columns, pauses
        self._beyond = [
            [None, *(name for name in phones.tolist() if name not in context.transparent)]
            for phones in (background.last_phones, background.first_phones)
        ]
        self._edges = [_one_frame(column) for column in (columns.before, columns.after)]
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_builder"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._builder = GraphBuilder(replace(self._context, hmm=cache(self._hmm)))

    def build(self, tokens: Sequence[Token], allowance: float = 0.0) -> KeywordGraph:
        """A pause may come between any two words. `allowance` comes off the cost of every path."""
        network = Network()
        before, after = (network.add_filler(hmm, EDGE) for hmm in self._edges)
        network.add_arc(START, before, -allowance)
        network.add_arc(after, END)
        junction = Junction([(before, 0.0)], [])
        for index, token in enumerate(tokens, 1):
            endings = add_token(network, junction, _free_pauses(token), index, self._pauses)
            junction = add_pause(network, endings, self._pauses.between * (index < len(tokens)))
        join(network, junction, after, 0.0, 0.0)

        expansion = self._builder.build(network)
        names = (expansion.hmms[number].name for number in expansion.unit_hmm.tolist())
        phones = [unit if name else NO_PHONE for unit, name in enumerate(names)]
        sizes = np.diff(expansion.layout.first_state)
        return KeywordGraph(
            expansion.graph, np.repeat(np.array(phones, np.int32), sizes), allowance
        )

    def members(self, column: int) -> tuple[int, ...]:
        """The columns of which this one is the least."""
        pool = column - self._columns.first_pool
        return self.pools[pool] if pool >= 0 else (column,)

    def _hmm(self, window: tuple[str | None, ...]) -> PhoneHmm:
        """Only speech has a name."""
        phone = window[self._context.left] or ""
        variants = self._variants(window) or [self._context.hmm(window)]
        shape = variants[0]
        alike = [hmm.pdfs for hmm in variants if len(hmm.pdfs) == len(shape.pdfs)]
        pdfs = tuple(self._column(tuple(sorted(set(pool)))) for pool in zip(*alike, strict=True))
        name, cost = ("", _PAUSE_FRAME_COST) if phone in self._pauses.between else (phone, 0.0)
        steps = (Transition(a, b, own + cost) for a, b, own, _ in free_transitions(shape))
        return PhoneHmm(name, pdfs, tuple(steps))

    def _variants(self, window: tuple[str | None, ...]) -> list[PhoneHmm]:
        """The HMMs for each phone that could stand where the window has none."""
        context, middle = self._context, self._context.left
        if not context.cross_word or window[middle] in context.independent:
            return []
        lefts, rights = (
            [tuple(name or other for name in side) for other in others] if None in side else [side]
            for side, others in zip(
                (window[:middle], window[middle + 1 :]), self._beyond, strict=True
            )
        )
        variants = []
        for left, right in product(lefts, rights):
            with suppress(MintalignError):  # an HTK model may lack this triphone
                variants.append(context.hmm((*left, window[middle], *right)))
        return variants

    def _column(self, pool: tuple[int, ...]) -> int:
        if len(pool) == 1:
            return pool[0]
        if pool not in self._pool_columns:
            self._pool_columns[pool] = self._columns.first_pool + len(self.pools)
            self.pools.append(pool)
        return self._pool_columns[pool]


def token_of(text: str, ways: tuple[Pronunciation, ...]) -> Token:
    return Token(text, "word", ((Spoken(text, ways),),))


def _one_frame(column: int) -> PhoneHmm:
    return PhoneHmm("", (column,), (Transition(ENTRY, 0, 0.0), Transition(0, EXIT, 0.0)))


def _free_pauses(token: Token) -> Token:
    """A dictionary's odds of a pause would count against some keywords and not others."""

    def freed(word: Spoken) -> Spoken:
        ways = tuple(Pronunciation(way.phones, way.cost) for way in word.pronunciations)
        return word._replace(pronunciations=ways)

    return token._replace(readings=tuple(tuple(map(freed, each)) for each in token.readings))
