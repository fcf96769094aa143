"""How far two labellings of one tier agree, frame by frame and at their boundaries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from mintalign.arrays import Floats, Ints, Longs
from mintalign.lexicon.phones import without_stress
from mintalign.results import Phone, Seconds, Word
from mintalign.tasks.compare.tiers import UNNAMED, central_phone, edges_of, word_key

_PAUSE = -1
_ROUNDING = 0.02  # of a frame: a time that was written with few digits may fall just short
_LIKELY_EDITS = 32


class Agreement(NamedTuple):
    """Attributes:
    frames, same_frames: all frames, and those with the same label or a pause on both sides.
    counts: the words or phones of each side.
    edits: the insertions, deletions and substitutions that turn one side into the other.
    shifts: [units that both sides have, 2] how many seconds later B's start and end are.
    """

    frames: int
    same_frames: int
    counts: tuple[int, int] = (0, 0)
    edits: int = 0
    shifts: Floats = np.zeros((0, 2), np.float32)

    @property
    def share(self) -> float:
        return self.same_frames / self.frames if self.frames else 1.0

    @property
    def is_same(self) -> bool:
        return self.same_frames == self.frames and not self.edits


def total(parts: Sequence[Agreement]) -> Agreement:
    frames, same, counts, edits, shifts = zip(*parts, strict=True)
    a, b = map(sum, zip(*counts, strict=True))
    return Agreement(sum(frames), sum(same), (a, b), sum(edits), np.concatenate(shifts))


def of_states(a: Ints, b: Ints) -> Agreement:
    """From the transition state of each frame."""
    shorter, longer = sorted((len(a), len(b)))
    return Agreement(longer, int(np.count_nonzero(a[:shorter] == b[:shorter])))


def of_words(a: Sequence[Word], b: Sequence[Word], duration: Seconds, period: float) -> Agreement:
    keys = [[word_key(word.text) for word in side] for side in (a, b)]
    if any(word.text == UNNAMED for side in (a, b) for word in side[:1]):
        # With no transcript, as many words on both sides are taken to be the same words.
        keys = [
            [str(place) if len(a) == len(b) else _sound(word) for place, word in enumerate(side)]
            for side in (a, b)
        ]
    return _agreement(a, b, keys, duration, period)


def of_phones(
    a: Sequence[Phone], b: Sequence[Phone], duration: Seconds, period: float
) -> Agreement:
    keys = [[central_phone(phone.text).casefold() for phone in side] for side in (a, b)]
    if not all(any(key[-1:].isdigit() for key in side) for side in keys):
        keys = [list(map(without_stress, side)) for side in keys]
    return _agreement(a, b, keys, duration, period)


def _sound(word: Word) -> str:
    return " ".join(central_phone(phone.text).casefold() for phone in word.phones) or word.text


def _agreement(
    a: Sequence[Word | Phone],
    b: Sequence[Word | Phone],
    keys: list[list[str]],
    duration: Seconds,
    period: float,
) -> Agreement:
    numbers: dict[str, int] = {}
    labels = [[numbers.setdefault(key, len(numbers)) for key in side] for side in keys]
    times = edges_of(a), edges_of(b)
    edits = Levenshtein.editops(*labels, score_hint=_LIKELY_EDITS)
    shifts = [
        times[1][run.b : run.b + run.size] - times[0][run.a : run.a + run.size]
        for run in edits.as_matching_blocks()
    ]

    # Runs of frames between any two boundaries, so that the work does not grow with the duration.
    end = int(duration / period + _ROUNDING)
    spans = [np.minimum(side / period + _ROUNDING, end).astype(np.int64) for side in times]
    cuts = np.unique(np.concatenate([[0, end], *spans], axis=None))
    found = [_labels_at(cuts[:-1], *side) for side in zip(spans, labels, strict=True)]
    same = int(np.diff(cuts)[found[0] == found[1]].sum())
    moved = np.concatenate(shifts).astype(np.float32)
    return Agreement(int(cuts[-1]), same, (len(a), len(b)), len(edits), moved)


def _labels_at(frames: Longs, spans: Longs, labels: list[int]) -> Longs:
    order = np.lexsort((spans[:, 1], spans[:, 0]))
    latest = spans[order, 0].searchsorted(frames, "right") - 1
    ends, ordered = np.append(spans[order, 1], 0), np.append(np.take(labels, order), _PAUSE)
    return np.where(frames < ends[latest], ordered[latest], _PAUSE)
