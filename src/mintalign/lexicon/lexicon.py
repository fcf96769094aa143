"""The pronunciations of words, from dictionaries laid one over another."""

from collections.abc import Sequence
from typing import Protocol

from mintalign.formats.files import PathLike
from mintalign.lexicon.phones import PhoneSet
from mintalign.lexicon.pronunciation import Pauses, Pronunciation


class Layer(Protocol):
    """A dictionary file or a lang directory."""

    @property
    def source(self) -> PathLike: ...

    @property
    def content(self) -> bytes:
        """Bytes that change whenever the pronunciations do, and grow with their number."""

    def lookup(self, word: str) -> dict[str, list[Pronunciation]]:
        """Pronunciations by spelling, for each spelling that folds to the same form as `word`."""

    def text(self) -> str:
        """Every pronunciation, as the lines of a dictionary."""


class Lexicon:
    """Layers, the first on top. The topmost one that has a word gives all its pronunciations.

    Attributes:
        noise: how a noise or an unknown word is said. It is empty if the model has no such phone.
        blank: the costs of a pronunciation that no dictionary says anything about.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        phones: PhoneSet,
        pauses: Pauses,
        blank: Pronunciation,
        noise: tuple[Pronunciation, ...],
    ) -> None:
        self.layers = layers
        self.phones = phones
        self.pauses = pauses
        self.blank = blank
        self.noise = noise
        self._spellings: dict[str, dict[str, list[Pronunciation]]] = {}

    def pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        """Those of this very spelling or, failing that, of the word in any case."""
        exact = self._lookup(word).get(word)
        return cheapest(exact) if exact else self.in_any_case(word)

    def in_any_case(self, word: str) -> tuple[Pronunciation, ...]:
        """Those of `us`, `Us` and `US` together, since a transcript's capitals prove nothing."""
        spellings = self._lookup(word)
        found = [each for group in spellings.values() for each in group]
        if len(spellings) > 1:  # a dictionary may have both the pause `sil` and the name SIL
            exact = spellings.get(word, ())
            found = [each for each in found if each in exact or not self._is_pause(each)] or found
        return cheapest(found)

    def _is_pause(self, pronunciation: Pronunciation) -> bool:
        return all(phone in self.pauses.between for phone in pronunciation.phones)

    def _lookup(self, word: str) -> dict[str, list[Pronunciation]]:
        if word not in self._spellings:
            found = (layer.lookup(word) for layer in self.layers)
            self._spellings[word] = next(filter(None, found), {})
        return self._spellings[word]


def cheapest(pronunciations: Sequence[Pronunciation]) -> tuple[Pronunciation, ...]:
    """One pronunciation for each sequence of phones, in the order given."""
    if len(pronunciations) == 1:
        return tuple(pronunciations)
    best: dict[tuple[str, ...], Pronunciation] = {}
    for each in pronunciations:
        if each.phones not in best or each.cost < best[each.phones].cost:
            best[each.phones] = each
    return tuple(best.values())
