"""The pronunciations and pause costs in a Kaldi lang directory's L.fst.

Words leave from one hub state, or from two in a lexicon with silence probabilities: one that is
reached through a pause, and one that is not. A word is read by walking from hub to hub.
"""

import functools
import math
from array import array
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mintalign.errors import InputError
from mintalign.formats.dictionary import fold
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.openfst import read_fst
from mintalign.lexicon.phones import PhoneSet
from mintalign.lexicon.pronunciation import Pauses, Pronunciation

_MOST_STEPS = 5000  # from one arc; a word that takes more is a loop of phones
_MOST_EXAMPLES = 50_000  # to learn spellings from, since a walk takes far longer than a line


class _Walk(NamedTuple):
    phones: tuple[str, ...]
    cost: float
    state: int


class LangLayer:
    def __init__(self, folder: Path, phones: PhoneSet) -> None:
        self.source = folder / "L.fst"
        self._phones = phones
        self._fst = fst = read_fst(self.source)
        self._words = read_symbols(folder / "words.txt")
        self._names = {
            number: () if number == 0 or name.startswith("#") else (name,)
            for name, number in read_symbols(folder / "phones.txt").items()
        }
        if not np.isin(fst.input, list(self._names)).all():
            raise InputError(self.source, "has a phone that phones.txt lacks")
        first_arc = np.searchsorted(fst.source, np.arange(len(fst.final) + 1))
        self._first_arc, self._source, self._target, self._input, self._weight = (
            array(column.dtype.char, column.tobytes())  # far quicker to index than NumPy's
            for column in (first_arc, fst.source, fst.target, fst.input, fst.weight)
        )
        word_arcs = np.flatnonzero(fst.output)
        self._word_arcs = word_arcs[np.argsort(fst.output[word_arcs], kind="stable")]
        self._arc_words = fst.output[self._word_arcs].astype(np.int64)
        self._hubs = set(np.flatnonzero(np.bincount(fst.source[word_arcs])).tolist())
        self._read_start()

    @property
    def content(self) -> bytes:
        columns = (self._fst.source, self._fst.target, self._fst.input, self._fst.output)
        return (
            b"".join(map(np.ndarray.tobytes, columns)) + repr((self._words, self._names)).encode()
        )

    def lookup(self, word: str) -> dict[str, list[Pronunciation]]:
        found = ((each, self._pronunciations(each)) for each in self._spellings.get(fold(word), ()))
        return {spelling: group for spelling, group in found if group}

    def text(self) -> str:
        lines: list[str] = []
        for word in list(self._words)[:: len(self._words) // _MOST_EXAMPLES + 1]:
            with suppress(InputError):  # reported if a transcript has the word
                lines += (" ".join((word, *each.phones)) for each in self._pronunciations(word))
        return "\n".join(lines)

    @functools.cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for word in self._words:
            spellings.setdefault(fold(word), []).append(word)
        return spellings

    def _read_start(self) -> None:
        start = _Walk((), 0.0, self._fst.start)
        walks = list(self._to_hubs(start, "the start")) if 0 < len(self._hubs) <= 2 else []
        direct = [walk for walk in walks if not walk.phones]
        paused = [walk for walk in walks if len(walk.phones) == 1]
        if len(direct) != 1 or len(paused) > 1 or len(walks) > 1 + len(paused):
            raise InputError(self.source, "is not a lexicon as Kaldi's prepare_lang.sh makes it")
        self._pause = paused[0].phones if paused else ()
        self._check_phones(self._pause, "the optional pause")
        self._direct_hub = direct[0].state
        self._paused_hub = paused[0].state if paused else self._direct_hub
        self.pauses = Pauses(
            between=self._pause,
            start=self._pause,
            end=self._pause,
            pause_at_start=paused[0].cost if paused else math.inf,
            no_pause_at_start=direct[0].cost,
            pause_at_end=float(self._fst.final[self._paused_hub]),
            no_pause_at_end=float(self._fst.final[self._direct_hub]),
        )

    def _to_hubs(self, start: _Walk, word: str) -> Iterator[_Walk]:
        stack = [start]
        for _ in range(_MOST_STEPS):
            if not stack:
                return
            phones, cost, state = walk = stack.pop()
            if state in self._hubs:
                yield walk
                continue
            for arc in range(self._first_arc[state], self._first_arc[state + 1]):
                longer = phones + self._names[self._input[arc]]
                stack.append(_Walk(longer, cost + self._weight[arc], self._target[arc]))
        raise InputError(self.source, f"{word} leads into a loop of phones")

    def _pronunciations(self, word: str) -> list[Pronunciation]:
        costs = self._costs(word)
        found = []
        while costs:
            phones = min(costs, key=len)
            direct = costs.pop(phones)
            paused = costs.pop(phones + self._pause, {})
            if phones and self._direct_hub in direct:
                self._check_phones(phones, word)
                found.append(self._split_costs(phones, direct, paused))
        return found

    def _costs(self, word: str) -> dict[tuple[str, ...], dict[int, float]]:
        """For each sequence of phones, with any pause after it, its cost from each hub."""
        number = self._words[word]
        first, last = self._arc_words.searchsorted((number, number + 1))
        costs: dict[tuple[str, ...], dict[int, float]] = {}
        for arc in self._word_arcs[first:last].tolist():
            start = _Walk(self._names[self._input[arc]], self._weight[arc], self._target[arc])
            for phones, cost, _ in self._to_hubs(start, word):
                if math.isfinite(cost):
                    by_hub = costs.setdefault(phones, {})
                    by_hub[self._source[arc]] = min(cost, by_hub.get(self._source[arc], cost))
        return costs

    def _split_costs(
        self, phones: tuple[str, ...], direct: dict[int, float], paused: dict[int, float]
    ) -> Pronunciation:
        """The FST holds only sums. Split them so that pausing and not pausing add up to 1."""
        without = direct[self._direct_hub]
        with_pause = paused.get(self._direct_hub, math.inf)
        cost = min(without, with_pause) - math.log1p(math.exp(-abs(without - with_pause)))
        before = direct.get(self._paused_hub, math.inf) - without
        return Pronunciation(phones, cost, with_pause - cost, without - cost, before)

    def _check_phones(self, phones: tuple[str, ...], word: str) -> None:
        if not self._phones.has_all(phones):
            phone = next(phone for phone in phones if not self._phones.has_all([phone]))
            raise InputError(self.source, f"{word} has the phone {phone}, which the model lacks")
