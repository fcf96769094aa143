"""From a transcript's text to tokens, each with the ways in which it can be said."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from mintalign.errors import MintalignError
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.pronunciation import Pronunciation
from mintalign.results import WordKind


class Spoken(NamedTuple):
    word: str
    pronunciations: tuple[Pronunciation, ...]


Reading: TypeAlias = tuple[Spoken, ...]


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
        self._tokens: dict[str, Token] = {}

    def prepare(self, texts: Iterable[str]) -> None:
        """Nothing needs this."""

    def tokens(self, text: str) -> list[Token]:
        return [self._tokens.get(word) or self._plain_token(word) for word in text.split()]

    def _plain_token(self, word: str) -> Token:
        known = self.lexicon.pronunciations(word)
        if not known and not self.lexicon.noise:
            raise MintalignError(f"the dictionary lacks {word}, and the model has no noise phone")
        reading = (Spoken(word, known or self.lexicon.noise),)
        self._tokens[word] = Token(word, "word" if known else "unknown", (reading,))
        return self._tokens[word]
