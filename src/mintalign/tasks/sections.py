"""Hours of audio in bounded memory: where to cut them into sections, and how to join those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Ints
from mintalign.graph.trace import PhoneSpan, WordSpan
from mintalign.results import Guarantee
from mintalign.tasks.confidence import Margins
from mintalign.tasks.timing import Said

SECTION_FRAMES = 120_000
LONGEST_WHOLE = 400_000
MOST_TOKENS = 16_000

_FEWEST_TOKENS, _SPARE_TOKENS = 300, 1.15
# A cut has this many words on each side that follow the text, or failing that the smaller number.
_SURE_RUNS = 12, 6
_CUTS_COMPARED = 100
_OPENING_FRAMES = 1000


class Match(NamedTuple):
    """A best path and its reading. `margins` is empty if they were not measured."""

    cost: float
    frame_costs: Doubles
    guarantee: Guarantee
    pdfs: Ints
    labels: Ints
    said: list[Said]
    margins: Margins


class Cut(NamedTuple):
    """How many frames and tokens lie before a point."""

    frame: int
    token: int


def likely_tokens(frames_left: int, tokens_left: int) -> int:
    """A little more than the next section should hold."""
    return _FEWEST_TOKENS + int(_SPARE_TOKENS * tokens_left * SECTION_FRAMES / frames_left)


def sure_cut(anchors: Sequence[WordSpan], frame_margins: Doubles) -> Cut | None:
    """The middle of a long pause, late in a survey, amid unbroken text that fits the sound."""
    labels, starts, ends = np.array([span[:3] for span in anchors], int).reshape(-1, 3).T
    steps = np.diff(labels)
    breaks_before = np.cumsum(steps > 1)
    total = np.append(0, frame_margins.cumsum())
    evidence_before = np.cumsum(total[ends] - total[starts])[:-1]
    for run in _SURE_RUNS:
        is_unbroken = breaks_before[2 * run :] == breaks_before[: -2 * run]
        fits = evidence_before[2 * run :] > evidence_before[: -2 * run]
        places = run + np.flatnonzero(is_unbroken & fits)
        places = places[steps[places] == 1][-_CUTS_COMPARED:]
        if len(places):
            last = places[np.argmax(starts[places + 1] - ends[places])]
            return Cut(int(ends[last] + starts[last + 1]) // 2, int(labels[last + 1]))
    # The words that follow the last cut may be too few to be sure of on their own.
    is_opening = (np.append(0, breaks_before) == 0) & (starts < _OPENING_FRAMES)
    if len(labels) and labels[0] == 0 and (count := int(is_opening.sum())):
        is_whole_token = count == len(labels) or labels[count] > labels[count - 1]
        if is_whole_token and total[ends[count - 1]] > total[starts[0]]:
            return Cut(int(ends[count - 1]), int(labels[count - 1]) + 1)
    return None


def delayed(match: Match, frames: int) -> Match:
    def moved(phone: PhoneSpan) -> PhoneSpan:
        name, hmm, start, end, acoustic, transition = phone
        return PhoneSpan(name, hmm, start + frames, end + frames, acoustic, transition)

    said = [
        Said(text, kind, start + frames, end + frames, tuple(map(moved, phones)))
        for text, kind, start, end, phones in match.said
    ]
    return match._replace(said=said)


def joined(matches: Sequence[Match]) -> Match:
    """Sections in order, each already `delayed`."""
    return Match(
        sum(match.cost for match in matches),
        np.concatenate([match.frame_costs for match in matches]),
        "beam" if matches[0].guarantee == "beam" else "exact_in_pieces",
        np.concatenate([match.pdfs for match in matches]),
        np.concatenate([match.labels for match in matches]),
        [word for match in matches for word in match.said],
        Margins(
            [margin for match in matches for margin in match.margins.phones],
            [margin for match in matches for margin in match.margins.words],
        ),
    )
