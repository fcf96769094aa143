"""How sure an alignment is, from each frame's margin over what else the sound could be.

A margin is in nats: the log-likelihood of the aligned state, less that of the model's background,
less the model's par. Right words have margins above zero and wrong ones below, in any model.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mintalign.arrays import Doubles
from mintalign.tasks.timing import Confidences, Said

MISMATCH_BELOW = 0.5
JUDGED = "word", "guessed"  # the kinds of word whose sound is known

# The odds on a phone or word are e ** (slope * mean margin).
_PHONE_SLOPE, _WORD_SLOPE, _UTTERANCE_SLOPE = 0.5, 1.0, 1.5
# A few words can be made to fit somewhere by chance, so each gap counts against them.
_GAP_DOUBT = 150.0
# The mean of a short clip is a poor one to normalise by, so it starts with these nats of credit.
_BENEFIT_OF_DOUBT = 120.0


class Margins(NamedTuple):
    """Of each phone and each word said. A word's is the mean of its phones', or None.

    `over_pause` is the nats a frame by which the words beat the pause model, if that was measured.
    """

    phones: list[float]
    words: list[float | None]
    over_pause: float = math.inf


def margins_of(said: Sequence[Said], frame_margins: Doubles) -> Margins:
    before = frame_margins.cumsum()
    margins = Margins([], [])
    for word in said:
        own = [
            (before.item(end - 1) - (before.item(start - 1) if start else 0.0)) / (end - start)
            for _, _, start, end, _, _ in word.phones
        ]
        margins.phones.extend(own)
        margins.words.append(sum(own) / len(own) if own else None)
    return margins


def typical_margin(said: Sequence[Said], margins: Margins) -> float:
    """What the better words of a recording reach, whatever is wrong with the others."""
    judged = sorted(
        margin
        for word, margin in zip(said, margins.words, strict=True)
        if word.kind in JUDGED and margin is not None
    )
    return judged[len(judged) * 3 // 4] if judged else math.inf


def confidences_of(said: Sequence[Said], margins: Margins) -> Confidences:
    words: list[float | None] = []
    for word, margin in zip(said, margins.words, strict=True):
        unmeasured = 0.0 if word.kind == "not_found" else None
        words.append(unmeasured if margin is None else _probability(_WORD_SLOPE * margin))
    phones = [_probability(_PHONE_SLOPE * margin) for margin in margins.phones]
    return Confidences(words, phones, _of_utterance(said, margins))


def _of_utterance(said: Sequence[Said], margins: Margins) -> float:
    """The share of the words that were found, times the confidence in those as a whole."""
    evidence, frames, found, lost = _BENEFIT_OF_DOUBT, 0, 0, 0
    for (_, kind, start, end, _), margin in zip(said, margins.words, strict=True):
        if kind in JUDGED and margin is not None:
            evidence += margin * (end - start)
            frames, found = frames + end - start, found + 1
        elif kind == "gap":
            evidence -= _GAP_DOUBT
        lost += kind == "not_found"
    if not found:
        return 0.0 if lost else MISMATCH_BELOW
    margin = min(evidence / frames, margins.over_pause)
    return found / (found + lost) * _probability(_UTTERANCE_SLOPE * margin)


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
