"""From audio to the features that a model was trained on, whatever its toolkit.

There are two steps, because a speaker's mean lies between them: `statics` makes the coefficients
of each frame, and `finish` normalises them and adds what depends on neighbouring frames.
"""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Bools, Floats
from mintalign.errors import MintalignError
from mintalign.features.activity import BLOCK, like_sentences, speaking_blocks
from mintalign.features.dynamics import Differences, Projection
from mintalign.features.framing import Framing
from mintalign.features.normalise import Normalisation, SpeakerStatistics
from mintalign.features.resampling import resample, resample_as_kaldi
from mintalign.features.spectrum import Measures, Spectrum
from mintalign.features.voices import FEWEST_BLOCKS, level_voices
from mintalign.formats.audio import Audio

_FRAMES_AT_ONCE = 1 << 13
_QUIET_LEVEL, _USUAL_LEVEL = 300.0, 3000.0  # of loud frames: about 40 and 20 dB under full scale
_SILENT_RATIO = 1e-8  # a frame 80 dB under the loud ones holds only rounding errors


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Attributes:
    coefficients: from the measures of some frames to their statics, [frames, static_width].
    loudness_column: the static that best tells speech from pauses, if there is one.
    normalises_speaker: whether `finish` wants statistics of the speaker, not of one recording.
    kaldi_downsampling, kaldi_upsampling: whether to use Kaldi's filter in that direction.
    prepare: a stage for the samples, before they are framed.
    pitch: from a source of samples to the last columns of the statics.
    """

    framing: Framing
    spectrum: Spectrum
    coefficients: Callable[[Measures], Floats]
    static_width: int
    loudness_column: int | None
    normalisation: Normalisation
    dynamics: Projection | Differences
    normalises_speaker: bool = False
    kaldi_downsampling: bool = False
    kaldi_upsampling: bool = False
    prepare: Callable[[Iterable[Floats]], Iterator[Floats]] | None = None
    pitch: Callable[[Callable[[], Iterable[Floats]]], Floats] | None = None

    @property
    def sample_rate(self) -> int:
        return self.framing.sample_rate

    @property
    def dimension(self) -> int:
        return self.dynamics.dimension

    def features(self, audio: Audio, *, plain: bool = False) -> Floats:
        """[frames, dimension], normalised by this recording alone."""
        statics = self.statics(audio, plain=plain)
        return self.finish(statics, self.statistics(statics, plain=plain))

    def statics(self, audio: Audio, *, plain: bool = False, is_slice: bool = False) -> Floats:
        """[frames, static_width].

        `plain` gives the toolkit's own numbers. Without it, a frame of digital silence becomes a
        row of NaN, which `statistics` leaves out and `finish` fills in. Very quiet audio is also
        made louder and changes of voice are levelled, unless this `is_slice` of a stream.
        """
        if audio.sample_rate < self.sample_rate:
            _note_narrow_band(audio.sample_rate, self.sample_rate)
        statics, energy, is_flat = self._analyse(self.samples(audio))
        if not plain and len(statics):
            loud = _loud_energy(energy[~is_flat])
            if not is_slice and (gain := _gain((loud / self.framing.window) ** 0.5)) > 1:
                del statics
                statics = self._analyse(block * gain for block in self.samples(audio))[0]
            statics[is_flat | (energy <= loud * _SILENT_RATIO)] = np.nan
            if not is_slice:
                self._level_voices(statics)
        if self.pitch is None or len(statics) == 0:
            return statics
        pitch = self.pitch(lambda: self.samples(audio))
        return np.hstack([statics, pitch.take(np.arange(len(statics)), 0, mode="clip")])

    def samples(self, audio: Audio) -> Iterator[Floats]:
        """Blocks of samples at the model's rate."""
        if audio.sample_rate == self.sample_rate:
            return audio.blocks()
        is_down = audio.sample_rate > self.sample_rate
        as_kaldi = self.kaldi_downsampling if is_down else self.kaldi_upsampling
        convert: Callable[..., Iterator[Floats]] = resample_as_kaldi if as_kaldi else resample
        return convert(audio.blocks(), audio.sample_rate, self.sample_rate)

    def statistics(self, statics: Floats, *, plain: bool = False) -> SpeakerStatistics:
        """Without `plain`, pauses count towards the mean only as far as they do in sentences."""
        in_mean = None if plain else self.counted_frames(statics)
        return SpeakerStatistics.of(statics, self.loudness_column, in_mean)

    def counted_frames(self, statics: Floats) -> Bools:
        if self.loudness_column is None:
            return ~np.isnan(statics[:, 0])
        return like_sentences(np.ascontiguousarray(statics[:, self.loudness_column]), self._decibel)

    def finish(
        self,
        statics: Floats,
        statistics: SpeakerStatistics | None = None,
        first: int = 0,
        last: int | None = None,
    ) -> Floats:
        """[frames, dimension], or just the rows from `first` up to `last` of that matrix."""
        if statistics is None or statistics.count == 0:
            statistics = self.statistics(statics)
        widths = {statics.shape[1], len(statistics.sums) if statistics.count else self.static_width}
        if wrong := widths - {self.static_width}:
            cause = f"the model needs {self.static_width} coefficients a frame, not {min(wrong)}"
            raise MintalignError(cause)
        first, last, _ = slice(first, last).indices(len(statics))
        features = np.empty((max(last - first, 0), self.dimension), np.float32)
        for start in range(first, last, _FRAMES_AT_ONCE):
            stop = min(start + _FRAMES_AT_ONCE, last)
            margin = min(self.dynamics.reach, start)
            block = self.normalisation(
                statics[start - margin : stop + self.dynamics.reach], statistics
            )
            features[start - first : stop - first] = self.dynamics(block)[margin:][: stop - start]
        return features

    def _level_voices(self, statics: Floats) -> None:
        columns = [column for column in self.normalisation.columns if column < statics.shape[1]]
        if columns and self.loudness_column is not None and len(statics) >= FEWEST_BLOCKS * BLOCK:
            is_speaking = speaking_blocks(statics[:, self.loudness_column], self._decibel)
            level_voices(statics, columns, is_speaking)

    @functools.cached_property
    def _decibel(self) -> float:
        """How far it moves the loudness column, measured on a chirp."""
        chirp = np.sin(np.arange(4 * self.framing.window) ** 2).astype(np.float32)
        soft, loud = (self._analyse([gain * chirp])[0][0] for gain in (100, 1000))
        return float((loud - soft)[self.loudness_column]) / 20

    def _analyse(self, blocks: Iterable[Floats]) -> tuple[Floats, Floats, Bools]:
        """Each frame's coefficients, its energy, and whether half of it is one repeated sample."""
        # Unlike a list of arrays to join, a bytearray grows without a second copy of ten hours.
        statics, energy, flat = bytearray(), bytearray(), bytearray()
        prepared = self.prepare(blocks) if self.prepare else blocks
        for samples, count in self.framing.runs(prepared):
            measures = self.spectrum.measure(samples, self.framing.shift, count)
            statics += self.coefficients(measures).data
            energy += measures.raw_energy.data
            flat += (measures.longest_run >= self.framing.window / 2).data
        is_flat = np.frombuffer(flat, bool)
        rows = np.frombuffer(statics, np.float32).reshape(
            len(flat), -1 if flat else self.static_width
        )
        return rows, np.frombuffer(energy, np.float32), is_flat


def _loud_energy(energy: Floats) -> float:
    """The energy of the loudest frames, bar the few that a click could account for."""
    rank = len(energy) - 1 - min(len(energy) // 10, 10)
    return float(np.partition(energy, rank)[rank]) if len(energy) else 0.0


def _gain(level: float) -> float:
    """It sets in gradually, so that a speaker's recordings near the limit stay alike."""
    if not 1e-9 < level < _QUIET_LEVEL:
        return 1.0
    return min(_QUIET_LEVEL * (_QUIET_LEVEL / level) ** 0.5, _USUAL_LEVEL) / level


@functools.cache  # once is enough for a corpus
def _note_narrow_band(audio_rate: int, model_rate: int) -> None:
    logging.getLogger(__name__).warning(
        "audio at %d Hz has less bandwidth than the model's %d Hz, so results may be less accurate",
        audio_rate,
        model_rate,
    )
