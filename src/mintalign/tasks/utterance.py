"""One recording with its text, and its features on demand."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from mintalign.acoustic.scores import Frames
from mintalign.arrays import Floats
from mintalign.errors import MintalignError
from mintalign.features.front_end import FrontEnd
from mintalign.features.normalise import SpeakerStatistics
from mintalign.formats.audio import Audio, array_audio, open_audio
from mintalign.formats.files import PathLike
from mintalign.loading.model import Model
from mintalign.results import Seconds
from mintalign.tasks.normalising import fitting_statistics

Progress: TypeAlias = Callable[[float], None]

_MOST_FRAMES_HELD = 1 << 16


class Speech(Protocol):
    """An utterance to align. `statistics` and `transform` are those of its speaker."""

    @property
    def text(self) -> str: ...
    @property
    def duration(self) -> Seconds: ...
    @property
    def statics(self) -> Floats: ...
    @property
    def statistics(self) -> SpeakerStatistics | None: ...
    @property
    def transform(self) -> Floats | None: ...
    @property
    def audio(self) -> Audio | None: ...
    @property
    def progress(self) -> Progress | None: ...


@dataclass(frozen=True)
class Utterance:
    """The `Speech` of a recording that is not part of a corpus."""

    text: str
    duration: Seconds
    statics: Floats
    statistics: SpeakerStatistics | None = None
    transform: Floats | None = None
    audio: Audio | None = None
    progress: Progress | None = None


def opened_audio(
    audio: PathLike | np.ndarray | Audio, sample_rate: int | None, channel: int | None
) -> Audio:
    if isinstance(audio, Audio):
        return audio
    if isinstance(audio, str | os.PathLike):
        return open_audio(audio, channel=channel)
    if sample_rate is None:
        raise MintalignError("an array of samples needs its sample_rate")
    return array_audio(audio, sample_rate, channel=channel)


def features_of(
    model: Model, speech: Speech, *, plain: bool = False, adapted: bool = True
) -> Frames:
    """The finished features. Those of a long recording are computed as they are sliced."""
    front_end, statics = model.front_end, speech.statics
    speaker = speech.statistics if front_end.normalises_speaker else None
    if plain:
        statistics = speaker or front_end.statistics(statics, plain=True)
    else:
        statistics = fitting_statistics(model, statics, speaker)
    features = _Features(front_end, statics, statistics, speech.transform if adapted else None)
    return features if features.shape[0] > _MOST_FRAMES_HELD else features[:]


@dataclass(frozen=True)
class _Features:
    front_end: FrontEnd
    statics: Floats
    statistics: SpeakerStatistics
    transform: Floats | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.statics), self.front_end.dimension

    def __getitem__(self, rows: slice) -> Floats:
        features = self.front_end.finish(self.statics, self.statistics, rows.start, rows.stop)
        if self.transform is None:
            return features
        from mintalign.acoustic.fmllr import apply_transform

        return apply_transform(self.transform, features)
