"""What a rough pass over a long recording shows about where its transcript can be trusted."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Bools
from mintalign.graph.lenient import GAP
from mintalign.graph.trace import WordSpan
from mintalign.graph.transcript import PAUSE
from mintalign.tasks.sections import Cut
from mintalign.tasks.timing import Said

# A rough pass may be out by this many tokens on each side of any trouble.
_REACH = 8
# After a skip, it may pass over this many tokens that were said before it picks up the thread.
_SLOWEST_RETURN = 60
_FEWEST_FRAMES_A_TOKEN = 15
_LONGEST_PHONE = 50  # frames
_SMALL_GAP = 0.1  # of a pause


class Survey(NamedTuple):
    """Attributes:
    anchors: the spans of the longest run of tokens that were heard in their order.
    kept: the tokens near an anchor, or with time enough between two. The others were not said.
    loose: the tokens at or near any trouble.
    passable: the tokens at or near one that is no anchor.
    """

    anchors: list[WordSpan]
    kept: list[int]
    loose: set[int]
    passable: set[int]


def survey(spans: Sequence[WordSpan], is_doubtful: Bools, token_count: int) -> Survey:
    """`spans` may visit tokens in any order. `is_doubtful` has one entry a frame."""
    spoken = (span for span in spans if span.label != PAUSE)
    visits = [(label, list(group)) for label, group in groupby(spoken, attrgetter("label"))]
    labels = np.array([label for label, _ in visits], int)
    heard = np.flatnonzero(labels != GAP)
    in_order = heard[_longest_rising(labels[heard].tolist())]
    is_anchor = np.zeros(token_count, bool)
    is_anchor[labels[in_order]] = True

    # A visit's frames run up to the next one's, so that they take in the pause after it.
    starts = np.array([group[0].start for _, group in visits], int)
    starts[:1] = 0
    is_bad = np.logical_or.reduceat(np.append(is_doubtful, False), starts) | (labels == GAP)
    is_trouble = ~is_anchor | (np.bincount(labels[heard], minlength=token_count) > 1)
    is_trouble[labels[_near(is_bad, 1) & (labels != GAP)]] = True
    is_trouble[-1:] = True  # what followed the last word heard is not known

    anchor_labels = np.array([-1, *labels[in_order], token_count])
    frames_between = np.diff([0, *starts[in_order], len(is_doubtful)])
    has_room = frames_between >= _FEWEST_FRAMES_A_TOKEN * np.diff(anchor_labels)
    is_kept = has_room.repeat(np.diff(anchor_labels))[:-1] | _near(is_anchor, _SLOWEST_RETURN)
    return Survey(
        [span for visit in in_order.tolist() for span in visits[visit][1]],
        np.flatnonzero(is_kept).tolist(),
        set(np.flatnonzero(_near(is_trouble, _REACH)).tolist()),
        set(np.flatnonzero(_near(~is_anchor, _REACH)).tolist()),
    )


def skips_in_pauses(said: Sequence[Said], frame_count: int) -> Iterator[tuple[Cut, Cut]]:
    """Each run of tokens not found where a pause, with hardly a gap, would have had time for them.

    In noise a broad phone can take in speech as a pause does, so a drawn-out one counts as such.
    """
    before, token, in_gaps = Cut(0, 0), 0, 0
    for word in [*said, Said("", "word", frame_count, frame_count, ())]:
        if word.kind not in ("gap", "not_found"):
            long = [phone for phone in word.phones if phone.end - phone.start > _LONGEST_PHONE]
            after = Cut(long[-1].end if long else word.start, token)
            needed = _FEWEST_FRAMES_A_TOKEN * (token - before.token)
            room = after.frame - before.frame
            if 0 < needed <= room and in_gaps <= _SMALL_GAP * room:
                yield before, after
            before, in_gaps = Cut(long[0].start if long else word.end, token + 1), 0
        elif word.kind == "gap":
            in_gaps += word.end - word.start
        token += word.kind != "gap"


def _near(marks: Bools, reach: int) -> Bools:
    return np.convolve(np.pad(marks, 1), np.ones(2 * reach + 1))[reach + 1 : -reach - 1] > 0


def _longest_rising(values: Sequence[int]) -> list[int]:
    """The positions of a longest strictly rising subsequence."""
    lowest_ends: list[int] = []
    lengths = []
    for value in values:
        lengths.append(bisect_left(lowest_ends, value))
        lowest_ends[lengths[-1] : lengths[-1] + 1] = [value]
    chosen: list[int] = []
    for position in reversed(range(len(values))):
        if lengths[position] == len(lowest_ends) - 1 - len(chosen):
            chosen.append(position)
    return chosen[::-1]
