"""Which phones can stand before and after each node of a network."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from mintalign.acoustic.model import Context

EDGE = ""

History: TypeAlias = tuple[str, ...]
"""The phones on one side of a point, nearest first, with EDGE where there is none."""

Histories: TypeAlias = frozenset[History]

CACHE_SIZE = 1 << 15
_NONE: Histories = frozenset()


class Side:
    """Follows histories in one direction: forward for left contexts, backward for right ones."""

    def __init__(self, context: Context, width: int, *, backward: bool) -> None:
        self._context = context
        self._width = width
        self._order = -1 if backward else 1
        self.edge: Histories = self.beyond((None,))
        # The caches also make equal sets one object, which is quick to compare.
        self.past_phone = lru_cache(CACHE_SIZE)(self._past_phone)
        self.past_any = lru_cache(CACHE_SIZE)(self._past_word_from_anywhere)
        self._union = lru_cache(CACHE_SIZE)(lambda one, other: self._shared(one | other))
        self._shared = lru_cache(CACHE_SIZE)(lambda histories: histories)

    def beyond(self, phones: Iterable[str | None]) -> Histories:
        """The histories past an end of the network, where any of `phones` may stand."""
        return frozenset((phone or EDGE,) * self._width for phone in phones)

    def push(self, history: History, phone: str | None) -> History:
        """The history on the far side of `phone`. None is a null node."""
        if phone is None:
            return history
        if phone in self._context.transparent:
            return history if self._context.cross_word else (EDGE,) * self._width
        return (phone, *history)[: self._width]

    def reaching(
        self,
        words: Sequence[tuple[str, ...]],
        sources: Sequence[int],
        targets: Sequence[int],
        origin: int,
        outside: Histories,
    ) -> list[Histories]:
        """The histories that arrive at each node, along arcs given in this side's direction."""
        if not (self._context.cross_word and self._width):
            return [self.edge] * len(words)
        arriving = [_NONE] * len(words)
        arriving[origin] = outside
        leaving = list(map(self.past_any, words))
        onward: dict[int, list[int]] = {}  # from the nodes too short to hide what precedes them
        union = self._union
        for source, target in zip(sources, targets, strict=True):
            if histories := leaving[source]:
                known = arriving[target]
                arriving[target] = union(known, histories) if known else histories
            else:
                onward.setdefault(source, []).append(target)
        pending = dict.fromkeys(onward)
        while pending:
            sweep, pending = sorted(pending)[:: self._order], {}
            for source in sweep:
                pending.pop(source, None)
                histories = self.past_word(arriving[source], words[source])
                for target in onward[source]:
                    if not histories <= arriving[target]:
                        arriving[target] = union(arriving[target], histories)
                        if target in onward:
                            pending[target] = None
        return arriving

    def _past_phone(self, histories: Histories, phone: str | None) -> Histories:
        return self._shared(frozenset([self.push(history, phone) for history in histories]))

    def past_word(self, histories: Histories, phones: tuple[str, ...]) -> Histories:
        for phone in phones[:: self._order]:
            histories = self.past_phone(histories, phone)
        return histories

    def _past_word_from_anywhere(self, phones: tuple[str, ...]) -> Histories:
        """The one history after a word, or none if that depends on what came before it."""
        seen = [phone for phone in phones if phone not in self._context.transparent]
        if len(seen) < self._width:
            return _NONE
        return self._shared(frozenset([tuple(seen[:: -self._order][: self._width])]))
