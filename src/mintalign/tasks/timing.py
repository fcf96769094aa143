"""From spans of frames to the timed words and phones of a result."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from mintalign.features.framing import Framing
from mintalign.graph.lenient import GAP
from mintalign.graph.trace import PhoneSpan, WordSpan
from mintalign.graph.transcript import PAUSE
from mintalign.lexicon.phones import bare_phone
from mintalign.lexicon.tokens import Token
from mintalign.results import Phone, Seconds, Word, WordKind

GAP_TEXT = "[gap]"

_SHORTEST_GAP = 15  # frames; a shorter one is only the way past words that were not found
_shown = cache(bare_phone)


class Said(NamedTuple):
    """A word of the result while it is still in frames. Each of its phones takes at least one."""

    text: str
    kind: WordKind
    start: int
    end: int
    phones: Sequence[PhoneSpan]


class Confidences(NamedTuple):
    """From 0 to 1: one for each word said, one for each of their phones, and one for them all."""

    words: list[float | None]
    phones: list[float]
    utterance: float


def said_tokens(path: Iterable[WordSpan], tokens: Sequence[Token]) -> list[Said]:
    """One entry for each token, however many words its reading took, and one for each gap."""
    said: list[Said] = []
    passed = frame = 0
    spoken = (span for span in path if span.label != PAUSE)
    for label, group in groupby(spoken, attrgetter("label")):
        spans = list(group)
        start, end = spans[0].start, spans[-1].end
        if label == GAP:
            frame = end
            if end - start >= _SHORTEST_GAP:
                said.append(Said(GAP_TEXT, "gap", start, end, ()))
            continue
        if label > passed:
            said += _not_found(tokens[passed:label], frame)
        phones = [phone for span in spans for phone in span.phones if phone.end > phone.start]
        said.append(Said(tokens[label].text, tokens[label].kind, start, end, phones))
        passed, frame = label + 1, end
    return said + _not_found(tokens[passed:], frame)


def _not_found(tokens: Sequence[Token], frame: int) -> list[Said]:
    return [Said(token.text, "not_found", frame, frame, ()) for token in tokens]


def boundary_times(
    said: Iterable[Said], framing: Framing, frame_count: int, duration: Seconds
) -> dict[int, Seconds]:
    """The time of each frame boundary at which a word or phone starts or ends."""
    frames = [0, frame_count]
    for word in said:
        frames += word.start, word.end
        for phone in word.phones:
            frames += phone.start, phone.end
    frames = list(dict.fromkeys(frames))
    return dict(
        zip(frames, framing.boundaries(frames, frame_count, duration).tolist(), strict=True)
    )


def timed_words(
    said: Iterable[Said],
    times: dict[int, Seconds],
    scale: float,
    confidences: Confidences | None = None,
) -> tuple[Word, ...]:
    """`scale` is what the log-likelihoods in the spans' acoustic costs were multiplied by."""
    words = []
    of_words = iter(confidences.words if confidences else ())
    of_phones = iter(confidences.phones if confidences else ())
    for text, kind, first, last, spans in said:
        phones, cost, frames = [], 0.0, 0
        for name, _, start, end, acoustic, _ in spans:
            score = acoustic / (scale * (start - end))
            sure = next(of_phones, None)
            phones.append(Phone(_shown(name), times[start], times[end], score, sure))
            cost, frames = cost + acoustic, frames + end - start
        score = -cost / (scale * frames) if frames else 0.0
        sure = next(of_words, None)
        words.append(Word(text, times[first], times[last], tuple(phones), score, sure, kind))
    return tuple(words)
