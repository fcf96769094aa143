"""Gaps that the search takes for pauses: most pause models also fit music and steady noise."""

import numpy as np

from mintalign.arrays import Floats
from mintalign.features.activity import percentile
from mintalign.features.framing import Framing
from mintalign.results import Seconds, Word
from mintalign.tasks.timing import GAP_TEXT

_SHORTEST: Seconds = 0.8  # longer than a breath
# How far from the recording's quietest frames to its usual speech a frame must be, to be loud.
_LOUD = 0.7
_AUDIBLE = 0.4
_QUIETEST_PERCENT, _LOUDER_PERCENT = 3, 80


def with_loud_pauses(
    words: tuple[Word, ...], loudness: Floats, framing: Framing, duration: Seconds
) -> tuple[Word, ...]:
    """Mark as gaps the pauses that are about as loud as the speech. `loudness` may hold NaN."""
    ends, starts = [0.0, *(word.end for word in words)], [*(word.start for word in words), duration]
    pauses = [at for at, end in enumerate(ends) if starts[at] - end >= _SHORTEST]
    if not pauses:
        return words
    firsts, lasts = framing.frames_at(ends), framing.frames_at(starts)
    spoken = [loudness[lasts[at] : firsts[at + 1]] for at, word in enumerate(words) if word.phones]
    speech = np.concatenate([loudness[:0], *spoken])
    speech = speech[np.isfinite(speech)]
    if len(speech) == 0:
        return words
    floor = percentile(loudness[np.isfinite(loudness)], _QUIETEST_PERCENT)
    threshold = floor + _LOUD * (percentile(speech, 50) - floor)
    marked = list(words)
    for at in reversed(pauses):
        loud = firsts[at] + np.flatnonzero(loudness[firsts[at] : lasts[at]] > threshold)
        if len(loud) * framing.period >= _SHORTEST and 2 * len(loud) > loud[-1] - loud[0]:
            start, end = framing.boundaries([loud[0], loud[-1] + 1]).clip(ends[at], starts[at])
            marked.insert(at, Word(GAP_TEXT, float(start), float(end), kind="gap"))
    return _merged(marked)


def has_sound(loudness: Floats, first: int, last: int) -> bool:
    """Whether the louder frames of a stretch stand well above the recording's quietest."""
    whole, stretch = (part[np.isfinite(part)] for part in (loudness, loudness[first:last]))
    if 2 * len(stretch) <= last - first:
        return False
    floor, speech = percentile(whole, _QUIETEST_PERCENT), percentile(whole, _LOUDER_PERCENT)
    return percentile(stretch, _LOUDER_PERCENT) > floor + _AUDIBLE * (speech - floor)


def _merged(words: list[Word]) -> tuple[Word, ...]:
    merged: list[Word] = []
    for word in words:
        if merged and merged[-1].kind == word.kind == "gap":
            merged[-1] = merged[-1]._replace(end=word.end)
        else:
            merged.append(word)
    return tuple(merged)
