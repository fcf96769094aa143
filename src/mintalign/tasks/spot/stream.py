"""Spotting in audio that arrives in chunks."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Floats
from mintalign.errors import MintalignError
from mintalign.formats.audio import array_audio
from mintalign.results import Hit, Seconds
from mintalign.tasks.adapt import adapted
from mintalign.tasks.normalising import fitting_statistics
from mintalign.tasks.spot.search import Candidate, Search

if TYPE_CHECKING:
    from mintalign.tasks.spot.spotter import Spotter

_STEP = 64  # frames that are analysed together
_MARGIN = 8  # frames on each side of a step, which keep the ends of a slice out of it
_WARM_UP: Seconds = 3.0  # heard before the speaker's mean is first trusted
_MEMORY: Seconds = 45.0
_ADAPT_EVERY: Seconds = 15.0
_FULL_SCALE = 32768


class Stream:
    """Feed it audio, and get each hit two or three seconds after it is said.

    It adapts to the latest 45 seconds. The hits do not depend on the size of the chunks.
    """

    def __init__(self, spotter: "Spotter", sample_rate: int, channel: int | None = None) -> None:
        self._spotter, self._front_end = spotter, spotter.model.front_end
        self._rate, self._channel = array_audio([0], sample_rate).sample_rate, channel
        self._resampler = None
        if self._rate != self._front_end.sample_rate:
            import soxr

            self._resampler = soxr.ResampleStream(self._rate, self._front_end.sample_rate, 1)
        self._search = Search(spotter.plan, spotter.model.acoustic.mixtures, spotter.threshold)
        self._samples = np.empty(0, np.float32)
        self._statics = np.empty((0, self._front_end.static_width), np.float32)
        self._transform: Floats | None = None
        self._heard = 0  # samples
        self._analysed = self._searched = self._adapted = 0  # frames
        self._is_finished = False

    def feed(self, samples: ArrayLike) -> list[Hit]:
        """Take [samples] or [samples, channels]. Returns the hits that have become final."""
        chunk = np.asarray(samples)
        if chunk.size == 0:
            return self._take(np.empty(0, np.float32))
        if chunk.ndim == 2 and len(chunk) < chunk.shape[1]:  # too short to show which axis is time
            padded = np.pad(chunk, ((0, chunk.shape[1]), (0, 0)))
            return self._take(self._mono(padded)[: len(chunk)])
        return self._take(self._mono(chunk))

    def finish(self) -> list[Hit]:
        """End the audio, and return the hits that are left."""
        return self._take(np.empty(0, np.float32), is_last=True)

    def _mono(self, chunk: np.ndarray) -> Floats:
        audio = array_audio(chunk, self._rate, channel=self._channel, name="audio chunk")
        return np.concatenate(list(audio.blocks())) / np.float32(_FULL_SCALE)

    def _take(self, samples: Floats, *, is_last: bool = False) -> list[Hit]:
        if self._is_finished:
            raise MintalignError("this stream is finished; start another for more audio")
        self._heard, self._is_finished = self._heard + len(samples), is_last
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last=is_last)
        self._samples = np.concatenate([self._samples, samples])
        framing, found = self._front_end.framing, []
        while len(self._samples) >= (
            size := (_STEP + 2 * _MARGIN) * framing.shift + framing.window
        ):
            self._analyse(self._samples[:size], _STEP)
            if self._analysed * framing.period >= _WARM_UP:
                found += self._search_up_to(self._analysed - self._front_end.dynamics.reach)
        if is_last:
            if len(self._samples):
                self._analyse(self._samples, len(self._samples))
            found += [*self._search_up_to(self._analysed), *self._search.finish()]
        return self._spotter.hits(found, self._heard / self._rate)

    def _analyse(self, samples: Floats, most_frames: int) -> None:
        front_end, margin = self._front_end, _MARGIN if self._analysed else 0
        audio = array_audio(samples, front_end.sample_rate)
        new = front_end.statics(audio, is_slice=True)[margin:][:most_frames]
        kept = round(_MEMORY / front_end.framing.period)
        self._statics = np.concatenate([self._statics[-kept:], new])
        self._samples = self._samples[(margin + len(new) - _MARGIN) * front_end.framing.shift :]
        self._analysed += len(new)

    def _search_up_to(self, frame: int) -> list[Candidate]:
        front_end, statics = self._front_end, self._statics
        statistics = fitting_statistics(self._spotter.model, statics)
        if (self._analysed - self._adapted) * front_end.framing.period >= _ADAPT_EVERY:
            self._transform = self._spotter.transform_for(front_end.finish(statics, statistics))
            self._adapted = self._analysed
        forgotten = self._analysed - len(statics)
        features = front_end.finish(
            statics, statistics, self._searched - forgotten, frame - forgotten
        )
        self._searched = frame
        self._search.mixtures, features = adapted(self._spotter.model, features, self._transform)
        return list(self._search.feed(features))
