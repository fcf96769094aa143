"""Which mean a recording is normalised by, when the textbook one may not suit it."""

from weakref import WeakKeyDictionary

import numpy as np

from mintalign.acoustic.background import background_of
from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Bools, Floats
from mintalign.features.normalise import SpeakerStatistics
from mintalign.loading.model import Model

_FEW_PAUSES = 0.85  # with more of the frames counted than this, the two means are much the same
_WINDOWS, _WINDOW_FRAMES = 16, 256
_backgrounds: WeakKeyDictionary[Model, Mixtures] = WeakKeyDictionary()


def fitting_statistics(
    model: Model, statics: Floats, speaker: SpeakerStatistics | None = None
) -> SpeakerStatistics:
    """A folder may mix speakers. And a model may have been trained with long pauses in its means,
    or without, so a recording that has them takes the mean under which its speech fits best."""
    front_end = model.front_end
    own = front_end.statistics(statics)
    without_pauses = speaker.drawn_to(own) if speaker else own
    if own.count == 0 or own.count > _FEW_PAUSES * len(statics):
        return without_pauses
    speech = front_end.counted_frames(statics)
    choices = without_pauses, front_end.statistics(statics, plain=True)
    return min(choices, key=lambda statistics: _cost(model, statics, statistics, speech))


def _cost(model: Model, statics: Floats, statistics: SpeakerStatistics, speech: Bools) -> float:
    """Of a sample of the speech, as any sound that the model knows."""
    if model not in _backgrounds:
        mixtures = model.acoustic.unadapted or model.acoustic.mixtures
        _backgrounds[model] = background_of(mixtures).mixtures
    frames = np.flatnonzero(speech)
    spread = frames[np.linspace(0, len(frames) - 1, _WINDOWS, dtype=int)]
    windows = [
        model.front_end.finish(statics, statistics, first, first + _WINDOW_FRAMES)[
            speech[first : first + _WINDOW_FRAMES]
        ]
        for first in sorted(set((spread - spread % _WINDOW_FRAMES).tolist()))
    ]
    scores = GmmScores(_backgrounds[model], np.concatenate(windows))
    return float(scores.along(np.zeros(scores.frame_count, np.int32)).mean())
