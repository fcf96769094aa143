"""Cut untranscribed audio into acoustically steady pieces."""

import math
from collections.abc import Callable

import numpy as np

from mintalign.errors import InputError
from mintalign.features.kaldi import kaldi_front_end
from mintalign.formats.audio import Audio
from mintalign.formats.files import PathLike
from mintalign.results import Alignment, Word
from mintalign.search.tech import ALGORITHMS, segment_series, squared_error_of_each
from mintalign.tasks.utterance import opened_audio

PHONES_A_SECOND = 10.0
_LOWEST_RATE, _HIGHEST_RATE = 8000, 16_000


def segment_audio(
    audio: PathLike | np.ndarray | Audio,
    pieces: int | None = None,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    per_second: float = PHONES_A_SECOND,
    algorithm: str = ALGORITHMS[0],
    memory: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Alignment:
    """The V-optimal cut of a recording's MFCCs into `pieces`, or else `per_second` pieces a second.

    `audio`, `sample_rate` and `channel` are as in `Aligner.align`.

    Each piece is a word, named by its number. Its score is the mean squared distance of its frames
    from their mean, negated, so that the steadiest pieces score highest.
    """
    audio = opened_audio(audio, sample_rate, channel)
    rate = min(max(audio.sample_rate, _LOWEST_RATE), _HIGHEST_RATE)
    front_end = kaldi_front_end({"sample-frequency": str(rate)}, cmvn=None)
    frames = front_end.features(audio).astype(np.float64)
    if pieces is None:
        pieces = max(1, min(len(frames), math.floor(min(per_second * audio.duration, 1e18) + 0.5)))
    if pieces > len(frames):
        cause = f"has {len(frames):,} frames of 10 ms, too few to cut into {pieces:,}"
        raise InputError(audio.name, cause)
    found = segment_series(frames, pieces, algorithm=algorithm, memory=memory, progress=progress)
    times = front_end.framing.boundaries(
        found.boundaries, frame_count=len(frames), duration=audio.duration
    ).tolist()
    spreads = (squared_error_of_each(frames, found.boundaries) / np.diff(found.boundaries)).tolist()
    words = (Word(str(k + 1), times[k], times[k + 1], score=-spreads[k]) for k in range(pieces))
    return Alignment(tuple(words), audio.duration, found.cost)
