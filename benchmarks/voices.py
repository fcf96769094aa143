"""Right transcripts of recordings that no one mean fits, beside each sentence aligned alone."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from benchmarks.confidence import RATE, tokens_of
from benchmarks.harness import Inputs, Row
from benchmarks.kaldi_alignments import Clip, clips_in
from mintalign import Aligner

_SENTENCES, _LONG_WORD, _HISS = 6, 0.5, 3e-4


class Take(NamedTuple):
    """Samples, their words, and the start and end of each."""

    samples: np.ndarray
    words: list[str]
    times: np.ndarray


def rows(inputs: Inputs) -> Iterator[Row]:
    aligner, plain = Aligner(), Aligner(plain=True)
    speakers = [
        [take_of(aligner, clip) for clip in list(own)[:_SENTENCES]]
        for _, own in groupby(clips_in(inputs.sample), lambda clip: clip.name.split("-")[0])
    ][: 4 if inputs.quick else None]
    pairs = list(zip(speakers[::2], speakers[1::2], strict=False))
    lists = [[word for take in takes for word in words_of(take)] for takes in speakers]
    for name, takes in {
        "Two speakers in turn": [in_turns(one, other) for one, other in pairs],
        "The same, one on the telephone": [
            in_turns(one, list(map(on_the_telephone, other))) for one, other in pairs
        ],
        "Sentences 20 s apart": [joined([padded(take, 10) for take in own]) for own in speakers],
        "Word lists": list(map(joined, lists)),
        "One word a file": [word for words in lists for word in words[:5]],
    }.items():
        found, textbook = outcome(aligner, takes), outcome(plain, takes)
        summary = (
            f"{found.in_place:.1%} of words within 50 ms (`--plain` {textbook.in_place:.1%}); "
            f"{found.lost} of {sum(len(take.words) for take in takes)} not found; "
            f"{found.flagged} of {len(takes)} flagged"
        )
        yield Row(name, agreement=summary)


class Outcome(NamedTuple):
    in_place: float
    lost: int
    flagged: int


def outcome(aligner: Aligner, takes: Sequence[Take], tolerance: float = 0.0501) -> Outcome:
    results = [
        aligner.align(take.samples, " ".join(take.words), sample_rate=RATE) for take in takes
    ]
    words = [word for result in results for word in tokens_of(result)]
    errors = [(word.start, word.end) for word in words] - np.vstack([take.times for take in takes])
    return Outcome(
        float(np.mean(np.abs(errors).max(1) < tolerance)),
        sum(word.kind == "not_found" for word in words),
        sum(result.status == "mismatch" for result in results),
    )


def take_of(aligner: Aligner, clip: Clip) -> Take:
    times = [(word.start, word.end) for word in tokens_of(aligner.align(clip.audio, clip.text))]
    return Take(soundfile.read(clip.audio)[0], clip.text.split(), np.array(times))


def joined(takes: Sequence[Take]) -> Take:
    starts = np.cumsum([0, *(len(take.samples) / RATE for take in takes)])
    return Take(
        np.concatenate([take.samples for take in takes]),
        [word for take in takes for word in take.words],
        np.vstack([take.times + start for take, start in zip(takes, starts, strict=False)]),
    )


def in_turns(one: Sequence[Take], other: Sequence[Take]) -> Take:
    return joined(list(chain.from_iterable(zip(one, other, strict=False))))


def on_the_telephone(take: Take) -> Take:
    """Nothing above 3.5 kHz, and little bass."""
    narrow = soxr.resample(soxr.resample(take.samples, RATE, 7000), 7000, RATE)
    return take._replace(samples=np.resize(np.diff(narrow, prepend=0), len(take.samples)))


def padded(take: Take, seconds: int) -> Take:
    """With a pause on each side, and a faint hiss throughout."""
    samples = np.pad(take.samples, seconds * RATE)
    hiss = np.random.default_rng(len(samples)).normal(0, _HISS, len(samples))
    return Take(samples + hiss, take.words, take.times + seconds)


def words_of(take: Take) -> Iterator[Take]:
    """Each long word, cut out and set between pauses."""
    for word, (start, end) in zip(take.words, take.times, strict=True):
        if end - start > _LONG_WORD:
            samples = take.samples[round(start * RATE) : round(end * RATE)]
            yield padded(Take(samples, [word], np.array([[0, end - start]])), 1)
