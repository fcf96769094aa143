"""From a transcript's text to tokens, each with the ways in which it can be said."""

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby, product
from typing import NamedTuple, TypeAlias

from mintalign.formats.dictionary import fold
from mintalign.lexicon.english import readings as english
from mintalign.lexicon.english.readings import ALONE, Neighbours
from mintalign.lexicon.lexicon import Lexicon, cheapest
from mintalign.lexicon.splitting import is_noise, split_run, split_text
from mintalign.lexicon.vocabulary import Spoken, Vocabulary, unsayable
from mintalign.results import WordKind

Reading: TypeAlias = tuple[Spoken, ...]

_MOST_READINGS = 32
_LONGEST_ACRONYM = 5
_PUNCTUATION = "_*~^|<>\\"  # besides Unicode's
_SPOKEN_MARKS = "&%@§#"
_JOINERS = re.compile(r"(?<=\D)[-\[\]()*_]")
_FOREIGN_SCRIPT = re.compile(r"(?=\w)[\u0370-\U0010ffff'-]+")
_VULGAR_FRACTION = re.compile("(?=[¼-¾⅐-⅞])")


class Token(NamedTuple):
    """`text` is the user's spelling. `readings` are alternatives, each a sequence of words."""

    text: str
    kind: WordKind
    readings: tuple[Reading, ...]


class Tokeniser:
    """With `plain`, text is split at white space and an unknown word is the noise word."""

    def __init__(self, lexicon: Lexicon, *, plain: bool = False) -> None:
        self.lexicon = lexicon
        self.plain = plain
        self._vocabulary = Vocabulary(lexicon)
        self._runs: dict[str, list[str]] = {}
        self._tokens: dict[str | tuple[str, Neighbours], Token | None] = {}

    def tokens(self, text: str) -> list[Token]:
        """Punctuation that stands alone is no token."""
        if self.plain:
            return [self._tokens.get(word) or self._plain_token(word) for word in text.split()]
        texts = [each for run in split_text(text) for each in self._split(run)]
        found = map(self._token, texts, english.neighbours_of(texts))
        return [token for token in found if token]

    def _plain_token(self, word: str) -> Token:
        known = self.lexicon.pronunciations(word)
        if not known and not self.lexicon.noise:
            raise unsayable(word)
        spoken = Spoken(word, known) if known else Spoken(word, self.lexicon.noise, "unknown")
        token = self._tokens[word] = Token(word, spoken.kind, ((spoken,),))
        return token

    def _split(self, run: str) -> list[str]:
        if run not in self._runs:
            self._runs[run] = split_run(run, self._vocabulary.has)
        return self._runs[run]

    def _token(self, text: str, neighbours: Neighbours) -> Token | None:
        key = text if neighbours is ALONE else (text, neighbours)
        if key not in self._tokens:
            readings = tuple(dict.fromkeys(self._readings(text, neighbours)))
            self._tokens[key] = Token(text, _kind(readings), readings) if readings else None
        return self._tokens[key]

    def _readings(self, text: str, neighbours: Neighbours) -> list[Reading]:
        if text.isalpha() and neighbours is ALONE and not english.may_expand(text.lower()):
            if known := self._vocabulary.known(text):
                return [(Spoken(text, known),)]
        elif is_noise(text):
            return [(self._noise(text),)]
        folded = fold(_VULGAR_FRACTION.sub(" ", text))
        start, end = _without_punctuation(folded)
        if start == end:
            return []
        word = folded[start:end]
        capitals = text.isupper()
        known_readings = self._as_written(text, folded, start, end)
        if not self._vocabulary.is_english or _FOREIGN_SCRIPT.fullmatch(word):
            return known_readings or self._in_parts([[part] for part in _parts(word)])
        if known_readings and not any(map(str.isdecimal, word)):
            stop = folded[end : end + 1] == "."
            other = english.expansions(word, neighbours, stop=stop, capitals=capitals)
            return known_readings + self._phrases(other, may_guess=False)
        pieces = list(english.pieces(folded, neighbours, capitals=capitals))
        parts = self._in_parts(pieces)
        if word.isalpha():
            return parts + self._spelled_out(word, capitals)
        joined = self._phrases([_JOINERS.sub("", word)], may_guess=False)  # to-day, [T]he
        if known_readings or joined:
            parts = [reading for reading in parts if _kind([reading]) == "word"]
        return known_readings + joined + parts

    def _noise(self, text: str) -> Spoken:
        """A dictionary may know this very noise, as P2FA's knows {LG}."""
        name = text.strip(".,;:!?\"'“”‘’")
        known = self.lexicon.pronunciations(name)
        return Spoken(name, known, "noise") if known else self._vocabulary.noise(name, "noise")

    def _as_written(self, text: str, folded: str, start: int, end: int) -> list[Reading]:
        """The word with or without the marks beside it, which belong to `'em` and to `Jr.`."""
        first = start - (folded[start - 1 : start] == "'")
        last = end + (folded[end : end + 1] in ("'", "."))
        forms = [folded[a:b] for a, b in product((start, first), (end, last))]
        if text.isalpha():
            forms = []
        known = [
            each for form in dict.fromkeys([*forms, text]) for each in self._vocabulary.known(form)
        ]
        return [(Spoken(folded[start:end], cheapest(known)),)] if known else []

    def _spelled_out(self, word: str, capitals: bool) -> list[Reading]:
        is_acronym = len(word) <= _LONGEST_ACRONYM and (capitals or not re.search("[aeiouy]", word))
        return self._phrases([" ".join(word)], may_guess=False) if is_acronym else []

    def _in_parts(self, pieces: list[list[str]]) -> list[Reading]:
        """One reading for each choice among the pieces, whose rarer choices go if need be."""
        choices = [self._phrases(phrases, may_guess=True) for phrases in pieces]
        width = max(map(len, choices), default=1)
        varied = [len(each) for each in choices if len(each) > 1][:_MOST_READINGS]
        while math.prod(min(width, count) for count in varied) > _MOST_READINGS:
            width -= 1
        chosen = product(*(each[:width] for each in choices))
        readings = (tuple(word for phrase in phrases for word in phrase) for phrases in chosen)
        return [reading for reading in readings if reading]

    def _phrases(self, phrases: list[str], *, may_guess: bool) -> list[Reading]:
        """Those whose words are all in the dictionary or, if there are none, perhaps all."""
        split = [phrase.split() for phrase in dict.fromkeys(phrases)]
        known = [words for words in split if all(map(self._vocabulary.has, words))]
        chosen = known or (split if may_guess else [])
        return [tuple(map(self._vocabulary.say, words)) for words in chosen]


def _kind(readings: Iterable[Reading]) -> WordKind:
    kinds = {spoken.kind for reading in readings for spoken in reading}
    worst_first: tuple[WordKind, ...] = ("unknown", "guessed", "noise", "word")
    return next(kind for kind in worst_first if kind in kinds)


def _is_silent(letter: str) -> bool:
    category = unicodedata.category(letter)
    is_mark = category[0] in "PCZ" or category in ("So", "Sk") or letter in _PUNCTUATION
    return is_mark and letter not in _SPOKEN_MARKS and letter != "°"


def _without_punctuation(text: str) -> tuple[int, int]:
    sounding = [place for place, letter in enumerate(text) if not _is_silent(letter)]
    return (sounding[0], sounding[-1] + 1) if sounding else (0, 0)


def _parts(word: str) -> list[str]:
    """The words of a compound, in any language."""
    runs = groupby(word, lambda letter: letter != "'" and _is_silent(letter))
    return ["".join(letters) for is_break, letters in runs if not is_break]
