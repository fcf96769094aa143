"""The times of an alignment's boundaries, refined. Its words and phones stay as they are."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from mintalign.arrays import Bools, Doubles, Floats, Ints
from mintalign.features.front_end import FrontEnd
from mintalign.lexicon.phones import bare_phone, without_stress
from mintalign.results import Seconds
from mintalign.scoring import Scores
from mintalign.tasks.refine.chain import Chain
from mintalign.tasks.refine.model_gains import model_gains
from mintalign.tasks.refine.sounds import place_joints
from mintalign.tasks.timing import Said
from mintalign.tasks.utterance import Speech

SHORTEST_PAUSE: Seconds = 0.055  # less is the closure of a stop, or a glottal onset
LONGEST_PIECE = 4096  # frames

_PAUSE, _GAP = range(2)


def refined_times(
    said: Sequence[Said], pdfs: Ints, scores: Scores, speech: Speech, front_end: FrontEnd
) -> dict[int, Seconds]:
    """The time of each frame boundary at which a word or phone starts or ends.

    Times keep their order, and each phone and gap keeps about a frame or more.

    Args:
        pdfs: that of each frame on the best path; -1 where it is none of those in `scores`.
    """
    framing, frame_count = front_end.framing, len(pdfs)
    edges, sounds = _segments(said, frame_count)
    is_kept = np.ones(len(edges), bool)
    is_kept[1:-2] = (sounds[1:-1] != _PAUSE) | (
        (edges[2:-1] - edges[1:-2]) * framing.period >= SHORTEST_PAUSE
    )
    pdfs = _without_dropped(pdfs, edges, is_kept)
    kept, sounds = edges[is_kept], sounds[is_kept[:-1]]

    places = kept.astype(np.float64)
    for first, last in pairwise(_cuts(kept)):
        inside = slice(kept.searchsorted(first, "right"), kept.searchsorted(last))
        if inside.start < inside.stop:
            chain = _chain(
                kept[inside] - first, sounds[inside.start - 1 : inside.stop], pdfs[first:last]
            )
            statics = _heard(speech.statics[first:last], front_end)
            places[inside] = first + _boundaries(chain, statics, scores.part(first, last))
    seconds = framing.boundaries(places.round(1), frame_count, speech.duration)
    return dict(zip(edges.tolist(), seconds[is_kept.cumsum() - is_kept].tolist(), strict=True))


def _segments(said: Sequence[Said], frame_count: int) -> tuple[Ints, Ints]:
    """The frames at which phones, pauses and gaps meet, and a number for the sound of each."""
    sound_from = dict.fromkeys((0, frame_count), _PAUSE)
    numbers: dict[str, int] = {}
    for word in said:
        sound_from.setdefault(word.start, _PAUSE)
        sound_from.setdefault(word.end, _PAUSE)
        if word.kind == "gap":
            sound_from[word.start] = _GAP
        for phone in word.phones:
            sound_from[phone.start] = numbers.setdefault(
                _sound(phone.name), _GAP + 1 + len(numbers)
            )
            sound_from.setdefault(phone.end, _PAUSE)
    edges = sorted(sound_from)
    return np.array(edges, np.int32), np.array([sound_from[edge] for edge in edges[:-1]], np.int32)


@cache
def _sound(phone: str) -> str:
    return without_stress(bare_phone(phone))


def _without_dropped(pdfs: Ints, edges: Ints, is_kept: Bools) -> Ints:
    """The state before a pause that is too short takes its frames, for a start."""
    dropped = np.flatnonzero(~is_kept).tolist()
    pdfs = pdfs.copy() if dropped else pdfs
    for segment in dropped:
        pdfs[edges[segment] : edges[segment + 1]] = pdfs[edges[segment] - 1]
    return pdfs


def _cuts(edges: Ints) -> Iterator[int]:
    """The ends of pieces that are refined apart, each as far from a boundary as can be."""
    cut, frame_count = 0, int(edges[-1])
    yield cut
    while frame_count - cut > LONGEST_PIECE:
        first, last = cut + LONGEST_PIECE // 2, cut + LONGEST_PIECE * 3 // 4
        near = edges[edges.searchsorted(first) - 1 : edges.searchsorted(last) + 1].clip(first, last)
        longest = np.diff(near).argmax()
        cut = int(near[longest] + near[longest + 1]) // 2
        yield cut
    yield frame_count


def _chain(boundaries: Ints, sounds: Ints, pdfs: Ints) -> Chain:
    starts_segment = np.zeros(len(pdfs) + 1, bool)
    starts_segment[0] = starts_segment[-1] = starts_segment[boundaries] = True
    starts_state = starts_segment.copy()
    starts_state[1:-1] |= pdfs[1:] != pdfs[:-1]
    joints = starts_state.nonzero()[0].astype(np.int32)
    first_state = starts_segment[joints].nonzero()[0].astype(np.int32)
    return Chain(joints, pdfs[joints[:-1]].astype(np.int32), first_state, sounds)


def _heard(statics: Floats, front_end: FrontEnd) -> Floats:
    """The background stands in for digital silence."""
    is_silent = np.isnan(statics[:, 0])
    if is_silent.any():
        statics = np.where(is_silent[:, None], front_end.statistics(statics).background, statics)
    return np.ascontiguousarray(statics, np.float32)


def _boundaries(chain: Chain, statics: Floats, scores: Scores) -> Doubles:
    return place_joints(chain, statics, model_gains(chain, scores))[chain.first_state[1:-1]]
