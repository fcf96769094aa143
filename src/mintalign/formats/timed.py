"""What the formats that hold times have in common."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from mintalign.results import Seconds, Word

LONGEST_TIME = 1e7  # seconds, or 115 days


class Turn(NamedTuple):
    """A stretch of a recording and what one speaker says in it."""

    start: Seconds
    end: Seconds
    text: str
    speaker: str | None = None


def seconds(value: str | float) -> Seconds:
    """A time from a file. Raises ValueError if it cannot be one."""
    try:
        time = float(value)
    except (ValueError, TypeError, OverflowError):
        time = math.nan
    if not 0 <= time <= LONGEST_TIME:
        raise ValueError(f"{str(value)[:40]} is not a time in seconds")
    return time


def by_speaker(words: Iterable[Word]) -> dict[str | None, list[Word]]:
    speakers: dict[str | None, list[Word]] = {}
    for word in words:
        speakers.setdefault(word.speaker, []).append(word)
    return speakers


def is_spoken(word: Word) -> bool:
    """Whether both the text and the sound have this word."""
    return word.kind not in ("gap", "not_found")
