"""Which parts of a recording hold speech: its loudness swings, where that of noise is steady."""

import numpy as np

from mintalign.arrays import Bools, Floats

BLOCK = 50
"""Frames that are judged together: a syllable or two."""

_SWING_DECIBELS = 12.0
_SHARE_OF_WIDEST = 0.3  # noise narrows every swing


def speaking_blocks(loudness: Floats, decibel: float) -> Bools:
    """`decibel` is in the units of `loudness`, which may hold NaN. The last block may be short."""
    starts = np.arange(0, len(loudness), BLOCK)
    swings = np.fmax.reduceat(loudness, starts) - np.fmin.reduceat(loudness, starts)
    widest = np.fmax.reduce(swings, initial=0)
    return swings >= min(_SWING_DECIBELS * decibel, _SHARE_OF_WIDEST * widest)


def near_speech(loudness: Floats, decibel: float) -> Bools:
    """All frames but the middle of long pauses. Models are trained with the short ones."""
    blocks = speaking_blocks(loudness, decibel)
    near = blocks.copy()
    near[1:] |= blocks[:-1]
    near[:-1] |= blocks[1:]
    return near.repeat(BLOCK)[: len(loudness)]
