"""Which parts of a recording hold speech: its loudness swings, where that of noise is steady.

`loudness` has a number for each frame, or NaN, and `decibel` is in its units.
"""

import numpy as np

from mintalign.arrays import Bools, Floats

BLOCK = 50
"""Frames that are judged together: a syllable or two."""

FLOOR_PERCENT = 5
"""The quietest frames, which are the background."""

_SWING_DECIBELS = 12.0
_SHARE_OF_WIDEST = 0.3  # noise narrows every swing
_MOST_QUIET_FOR_EACH_LOUD = 0.5  # more than most sentences have


def speaking_blocks(loudness: Floats, decibel: float) -> Bools:
    """The last block may be short."""
    starts = np.arange(0, len(loudness), BLOCK)
    swings = np.fmax.reduceat(loudness, starts) - np.fmin.reduceat(loudness, starts)
    return swings >= _least_swing(np.fmax.reduce(swings, initial=0), decibel)


def like_sentences(loudness: Floats, decibel: float) -> Bools:
    """The speech, with no more of its pauses than the sentences that models are trained on."""
    blocks = speaking_blocks(loudness, decibel)
    near = blocks.copy()
    near[1:] |= blocks[:-1]
    near[:-1] |= blocks[1:]
    chosen = near.repeat(BLOCK)[: len(loudness)] & np.isfinite(loudness)
    if len(levels := loudness[chosen]):
        floor = percentile(levels, FLOOR_PERCENT)
        is_quiet = loudness < floor + _least_swing(levels.max() - floor, decibel)
        quiet = np.flatnonzero(chosen & is_quiet)
        allowed = int(_MOST_QUIET_FOR_EACH_LOUD * (len(levels) - len(quiet)))
        if len(quiet) > allowed:
            chosen[np.delete(quiet, np.linspace(0, len(quiet) - 1, allowed, dtype=int))] = False
    return chosen


def percentile(values: Floats, percent: int) -> float:
    """Many times as quick as NumPy's on a sentence."""
    rank = len(values) * percent // 100
    return float(np.partition(values, rank)[rank])


def _least_swing(widest: float, decibel: float) -> float:
    return min(_SWING_DECIBELS * decibel, _SHARE_OF_WIDEST * widest)
