"""From spans of frames to the timed words and phones of a result."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from mintalign.features.framing import Framing
from mintalign.graph.trace import PhoneSpan, Trace
from mintalign.graph.transcript import PAUSE
from mintalign.lexicon.phones import bare_phone
from mintalign.lexicon.tokens import Token
from mintalign.results import Phone, Seconds, Word, WordKind

_shown = cache(bare_phone)


class Said(NamedTuple):
    """A word of the result while it is still in frames. Each of its phones takes at least one."""

    text: str
    kind: WordKind
    start: int
    end: int
    phones: Sequence[PhoneSpan]


def said_tokens(path: Trace, tokens: Sequence[Token]) -> list[Said]:
    """One entry for each token, however many words and pauses its reading took."""
    said = []
    spoken = (span for span in path.words if span.label != PAUSE)
    for label, group in groupby(spoken, attrgetter("label")):
        spans, token = list(group), tokens[label]
        phones = [phone for span in spans for phone in span.phones if phone.end > phone.start]
        said.append(Said(token.text, token.kind, spans[0].start, spans[-1].end, phones))
    return said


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


def timed_words(said: Iterable[Said], times: dict[int, Seconds], scale: float) -> tuple[Word, ...]:
    """`scale` is what the log-likelihoods in the spans' acoustic costs were multiplied by."""
    words = []
    for text, kind, first, last, spans in said:
        phones, cost, frames = [], 0.0, 0
        for name, _, start, end, acoustic, _ in spans:
            score = acoustic / (scale * (start - end))
            phones.append(Phone(_shown(name), times[start], times[end], score))
            cost, frames = cost + acoustic, frames + end - start
        score = -cost / (scale * frames) if frames else 0.0
        words.append(Word(text, times[first], times[last], tuple(phones), score, None, kind))
    return tuple(words)
