"""One mean cannot serve two voices or microphones, so each stretch is moved to the common one."""

from itertools import pairwise

import numpy as np

from mintalign.arrays import Bools, Doubles, Floats
from mintalign.features.activity import BLOCK

FEWEST_BLOCKS = 40
"""Of speech. Fewer do not show how far one voice varies by itself."""

_SHORTEST, _LONGEST = 4, 240  # blocks of speech in a stretch
# The squared error that a change must save, in variances of a block for each column.
_PRICE_OF_CHANGE = 6.0


def level_voices(statics: Floats, columns: list[int], is_speaking: Bools) -> None:
    """In place. A pause between two stretches is shared between them."""
    whole = len(statics) // BLOCK
    means = statics[: whole * BLOCK].reshape(whole, BLOCK, -1).mean(1)[:, columns]
    blocks = np.flatnonzero(is_speaking[:whole] & np.isfinite(means).all(1))
    if len(blocks) < FEWEST_BLOCKS:
        return
    shifts = means[blocks] - means[blocks].mean(0, dtype=np.float64)
    cuts = _changes(_whitened(shifts), _PRICE_OF_CHANGE * len(columns))
    frames = [0, *((blocks[cut - 1] + 1 + blocks[cut]) * BLOCK // 2 for cut in cuts[1:-1]), None]
    for (first, last), (start, end) in zip(pairwise(cuts), pairwise(frames), strict=True):
        statics[start:end, columns] -= shifts[first:last].mean(0).astype(np.float32)


def _whitened(points: Doubles) -> Doubles:
    """Neighbours mostly share a voice, so their differences show what varies within one."""
    steps = np.diff(points, axis=0)
    variances, axes = np.linalg.eigh(np.einsum("ti,tj->ij", steps, steps) / (2 * len(steps)))
    return np.einsum("ti,ij->tj", points, axes / np.sqrt(np.maximum(variances, 1e-6)))


def _changes(points: Doubles, price: float) -> list[int]:
    """The edges of the stretches that have the least squared error, plus `price` for each."""
    sums = np.vstack([np.zeros_like(points[0]), points.cumsum(0)])
    saved, previous = np.full(len(sums), -np.inf), np.zeros(len(sums), int)
    saved[0], lengths = 0.0, np.arange(_LONGEST, _SHORTEST - 1, -1.0)
    for end in range(_SHORTEST, len(sums)):
        starts = slice(max(end - _LONGEST, 0), end - _SHORTEST + 1)
        totals = sums[end] - sums[starts]
        savings = saved[starts] + np.einsum("ti,ti->t", totals, totals) / lengths[-len(totals) :]
        best = savings.argmax()
        saved[end], previous[end] = savings[best] - price, starts.start + best
    cuts = [len(points)]
    while cuts[-1]:
        cuts.append(previous[cuts[-1]])
    return cuts[::-1]
