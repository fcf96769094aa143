"""How to say one word, whether or not the dictionary has it."""

import functools
import unicodedata
from itertools import islice, product
from typing import TYPE_CHECKING, NamedTuple

from mintalign.errors import InputError, MintalignError
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.phones import bare_phone
from mintalign.lexicon.pronunciation import Pronunciation
from mintalign.results import WordKind

if TYPE_CHECKING:
    from mintalign.lexicon.guesser import Guesser

# Dictionaries of other languages borrow some English words, but not all of either list.
_ENGLISH_SIGNS = (
    ("the", "which", "would", "their", "been"),
    ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"),
)
_ENGLISH_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "ð": "th", "þ": "th"})
_LONGEST_CLITIC = 3
_MOST_JOINED = 6


class Spoken(NamedTuple):
    """A word as it was looked up, and where its pronunciations came from."""

    word: str
    pronunciations: tuple[Pronunciation, ...]
    kind: WordKind = "word"


class Vocabulary:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._spoken: dict[str, Spoken] = {}

    @functools.cached_property
    def is_english(self) -> bool:
        return any(all(map(self.has, words)) for words in _ENGLISH_SIGNS)

    def has(self, word: str) -> bool:
        try:
            return bool(self.known(word))
        except InputError:  # reported once the word is needed
            return True

    def known(self, word: str) -> tuple[Pronunciation, ...]:
        """The dictionary's pronunciations. English ones leave out the accents of `café`."""
        found = self._lexicon.in_any_case(word)
        if found or word.isascii() or not self.is_english:
            return found
        return self._lexicon.in_any_case(_without_accents(word))

    def say(self, word: str) -> Spoken:
        """A folded word by the dictionary, else by a guess, else as noise."""
        if word not in self._spoken:
            self._spoken[word] = self._say(word)
        return self._spoken[word]

    def noise(self, word: str, kind: WordKind) -> Spoken:
        """With a model that has no noise phone, its longest pause is the nearest thing."""
        pause = self._lexicon.pauses.between[-1:]
        if not self._lexicon.noise and not pause:
            raise unsayable(word)
        return Spoken(
            word, self._lexicon.noise or (self._lexicon.blank._replace(phones=pause),), kind
        )

    @functools.cached_property
    def _guesser(self) -> "Guesser | None":
        from mintalign.lexicon.guesser_cache import guesser_for

        return guesser_for(self._lexicon)

    def _say(self, word: str) -> Spoken:
        spelling = unicodedata.normalize("NFC", word)
        if known := self.known(word):
            return Spoken(spelling, known)
        guesses = map(self._lexicon.phones.in_word, self._with_clitic(word) or self._guess(word))
        usable = filter(self._lexicon.phones.has_all, dict.fromkeys(guesses))
        if guessed := tuple(self._lexicon.blank._replace(phones=phones) for phones in usable):
            return Spoken(spelling, guessed, "guessed")
        return self.noise(spelling, "unknown")

    def _guess(self, word: str, first_letter: int = 0) -> list[tuple[str, ...]]:
        if not any(map(str.isalpha, word)) or self._guesser is None:
            return []
        if not word.isascii() and self.is_english:
            first_letter = len(_without_accents(word[:first_letter]))
            word = _without_accents(word)
        return self._guesser.guess(word, first_letter)

    def _with_clitic(self, word: str) -> list[tuple[str, ...]]:
        """`Zyuganov'll` or `l'abeille`, from the dictionary's own word and the part added to it."""
        if "'" not in word:
            return []
        stem, _, ending = word.rpartition("'")
        if len(ending) <= min(_LONGEST_CLITIC, len(stem)) and self.has(stem):
            parts = self._bare(stem), self._guess(word, len(stem)) or self._bare("'" + ending)
        else:
            beginning, _, stem = word.partition("'")
            parts = self._bare(beginning + "'"), self._bare(stem)
        return [first + second for first, second in islice(product(*parts), _MOST_JOINED)]

    def _bare(self, word: str) -> list[tuple[str, ...]]:
        return [tuple(map(bare_phone, each.phones)) for each in self.known(word)]


def unsayable(word: str) -> MintalignError:
    return MintalignError(f"the dictionary lacks {word}, and the model has no noise phone")


def _without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.lower()).translate(_ENGLISH_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
