"""Back-pointers, within a budget.

Each expanded token leaves a record that points to its predecessor's. When the trail is full, the
records that no live token leads back to are dropped. If that is not enough, only those at every
`stride`th frame stay. They are the paper's middle pairs, as many as fit, and the stretches between
them are searched again afterwards.
"""

import numpy as np

from mintalign.arrays import Ints, Longs
from mintalign.native.kernel import inline_step, kernel
from mintalign.search.mint.compact import Links
from mintalign.search.mint.hashing import pair

RECORD = np.dtype(
    [("cost", np.float64), ("arc", np.int32), ("back", np.int32), ("frame", np.int32)], align=True
)
BYTES_A_RECORD = RECORD.itemsize + 4
"""With its place in the map that `collect` needs. Record 0 stands for no predecessor."""

# A token's origin is its arc above its predecessor's record, so that the lower arc wins a tie.
BACK_MASK = 0xFFFFFFFF
NO_ARC = 2**31 - 1
START_ORIGIN = NO_ARC << 32


@inline_step
def write(trail: np.ndarray, at: int, origin: int, frame: int, cost: float) -> None:
    record = trail[at]
    record.cost, record.arc, record.back = cost, origin >> 32, origin & BACK_MASK
    record.frame = frame


@inline_step
def is_kept(stride: int, frames_done: int, is_emitting: bool) -> bool:
    return stride == 1 or (is_emitting and frames_done > 0 and frames_done % stride == 0)


@kernel
def collect(
    trail: np.ndarray, origins: Longs, links: Links, first: int, stride: int, moved: Ints
) -> int:
    """Keep what `origins` lead back to, and point them at the new places. Returns the new size."""
    for origin in origins:
        moved[origin & BACK_MASK] = 1
    for at in range(len(trail) - 1, 0, -1):
        if moved[at]:
            moved[trail[at].back] = 1
    moved[0], size = 0, 1
    for at in range(1, len(trail)):
        if moved[at]:
            arc, back, frame = trail[at].arc, moved[trail[at].back], trail[at].frame
            is_emitting = arc != NO_ARC and links.arcs[arc].target >= links.first_emitting
            moved[at] = back
            if is_kept(stride, frame - first, is_emitting):
                write(trail, size, pair(arc, back), frame, trail[at].cost)
                moved[at] = size
                size += 1
    for at in range(len(origins)):
        origins[at] = origins[at] & ~BACK_MASK | moved[origins[at] & BACK_MASK]
    return size


def follow(trail: np.ndarray, last: int) -> np.ndarray:
    """The records that lead to record `last`, and itself, but for that of the start."""
    places = np.empty(last, np.int32)
    return trail.take(places[_follow(trail, last, places) :])


@kernel
def _follow(trail: np.ndarray, at: int, places: Ints) -> int:
    first = len(places)
    while at != 0 and trail[at].arc != NO_ARC:
        first -= 1
        places[first] = at
        at = trail[at].back
    return first
