"""What the tasks return and the writers take."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from mintalign.arrays import Ints

Seconds: TypeAlias = float

WordKind: TypeAlias = Literal["word", "guessed", "unknown", "noise", "gap", "not_found"]
"""`guessed` and `unknown` words are not in the dictionary: the first kind has a guessed
pronunciation, the second the noise phone. A `gap` is sound that the text lacks, and a `not_found`
word is text that the sound lacks."""

Guarantee: TypeAlias = Literal["exact", "exact_in_pieces", "beam"]


class Phone(NamedTuple):
    """`score` is the mean log-likelihood of the phone's frames."""

    text: str
    start: Seconds
    end: Seconds
    score: float = 0.0
    confidence: float | None = None


class Word(NamedTuple):
    """One token under the user's own spelling. `score` is its mean log-likelihood a frame."""

    text: str
    start: Seconds
    end: Seconds
    phones: tuple[Phone, ...] = ()
    score: float = 0.0
    confidence: float | None = None
    kind: WordKind = "word"
    speaker: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    """The words of one recording, in order. Time that no word covers is a pause.

    `cost` is the best path's total: scaled acoustic, transition, pronunciation and language costs.
    `states` holds the pdf of each frame, and `transition_ids` its Kaldi transition id; in a
    gap they are -1 and 0. `unknown` lists the words that the dictionary lacks, each with the
    phones that stood in.
    """

    words: tuple[Word, ...]
    duration: Seconds
    cost: float = 0.0
    guarantee: Guarantee = "exact"
    confidence: float | None = None
    status: Literal["ok", "mismatch"] = "ok"
    states: Ints | None = field(default=None, repr=False)
    transition_ids: Ints | None = field(default=None, repr=False)
    unknown: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @property
    def phones(self) -> tuple[Phone, ...]:
        return tuple(phone for word in self.words for phone in word.phones)


@dataclass(frozen=True, slots=True)
class Hit:
    """One occurrence of a keyword. `score` runs from 0 to 1."""

    keyword: str
    start: Seconds
    end: Seconds
    score: float
