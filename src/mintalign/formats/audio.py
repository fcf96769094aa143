"""Recordings, read in blocks of mono samples at the scale of 16-bit integers."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Floats
from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.sound_files import open_sound_file

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist"}
    | {".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64"}
)
SAMPLE_RATES = range(1_000, 768_001)
BLOCK_SAMPLES = 1 << 18

_FULL_SCALE = 32768
_LOUDEST = 2.0**47  # any more, and a frame's power would overflow float32


@dataclass(frozen=True, eq=False)
class Audio:
    """A stretch of a recording. It holds no open file, and can be read any number of times."""

    name: str
    sample_rate: int
    sample_count: int
    read: Callable[[int, int, int], Iterator[np.ndarray]]  # as `SoundFile.read`
    channel: int | None = None
    first_sample: int = 0

    @property
    def duration(self) -> float:
        return self.sample_count / self.sample_rate

    def blocks(self) -> Iterator[Floats]:
        for block in self.read(self.first_sample, self.sample_count, BLOCK_SAMPLES):
            with np.errstate(all="ignore"):
                samples = _at_16_bit_scale(block, self.channel)
            if (
                block.dtype.kind == "f"
                and not -_LOUDEST < samples.min() <= samples.max() < _LOUDEST
            ):
                raise InputError(self.name, "holds samples that are NaN, infinite or far too large")
            yield samples

    def part(self, start: float = 0.0, end: float | None = None) -> "Audio":
        """From `start` to `end`, in seconds. An end past the last sample stops there."""
        stop = self.duration if end is None else min(end, self.duration)
        if not 0 <= start < stop:
            span = f"from {start:g} s" + ("" if end is None else f" to {end:g} s")
            raise InputError(self.name, f"lasts {self.duration:g} s, and has no audio {span}")
        first, last = round(start * self.sample_rate), round(stop * self.sample_rate)
        return replace(self, first_sample=self.first_sample + first, sample_count=last - first)


def open_audio(
    source: PathLike | bytes,
    *,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    name: str | None = None,
) -> Audio:
    """A file, or its contents. Channels count from 0, and are mixed down if none is chosen."""
    name = name or ("audio" if isinstance(source, bytes) else os.fspath(source))
    file = open_sound_file(source, name)
    audio = Audio(name, file.sample_rate, file.sample_count, file.read, channel)
    return _checked(audio, file.channels).part(start, end)


def array_audio(
    samples: ArrayLike, sample_rate: int, *, channel: int | None = None, name: str = "audio array"
) -> Audio:
    """Samples shaped [samples] or [samples, channels], or the other way round.

    Floats span -1 to 1, and integers the range of their type. Samples that plainly have 16-bit
    scale already, such as `int16` turned into floats or Python integers, keep it.
    """
    array = np.asarray(samples)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise InputError(name, f"needs real numbers in 1 or 2 axes, not {array.dtype}{array.shape}")
    array = array[:, None] if array.ndim == 1 else array
    array = array.T if array.shape[0] < array.shape[1] else array
    if sample_rate not in SAMPLE_RATES:
        raise _unlikely_rate(name, sample_rate)
    peak = max(-float(array.min()), float(array.max())) if array.size else 0.0
    is_wide = array.dtype.kind == "f" or array.dtype.itemsize > 2
    is_scaled = is_wide and (16 if array.dtype.kind == "f" else 0) < peak <= _FULL_SCALE
    read = partial(_array_blocks, array, is_scaled)
    return _checked(Audio(name, int(sample_rate), len(array), read, channel), array.shape[1])


def _unlikely_rate(name: str, sample_rate: float) -> InputError:
    limits = f"a whole number from {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]}"
    return InputError(name, f"has a sample rate of {sample_rate} Hz, which is not {limits}")


def _checked(audio: Audio, channels: int) -> Audio:
    if audio.sample_rate not in SAMPLE_RATES:
        raise _unlikely_rate(audio.name, audio.sample_rate)
    if audio.sample_count == 0 or channels == 0:
        raise InputError(audio.name, "holds no audio")
    if audio.channel is not None and not 0 <= audio.channel < channels:
        have = "only one channel" if channels == 1 else f"only {channels} channels"
        raise InputError(audio.name, f"has {have}, and not the one that was chosen")
    return audio


def _at_16_bit_scale(block: np.ndarray, channel: int | None) -> Floats:
    chosen = block.T if channel is None else block.T[channel : channel + 1]
    samples = chosen[0].astype(np.float32)
    for other in chosen[1:]:
        samples += other
    full_scale = 1 if block.dtype.kind == "f" else 2 ** (8 * block.dtype.itemsize - 1)
    if block.dtype.kind == "u":
        samples -= float(full_scale * len(chosen))
    if full_scale * len(chosen) != _FULL_SCALE:
        samples *= _FULL_SCALE / (full_scale * len(chosen))
    return samples


def _array_blocks(
    array: np.ndarray, is_scaled: bool, first: int, count: int, size: int
) -> Iterator[np.ndarray]:
    for start in range(first, first + count, size):
        block = array[start : min(start + size, first + count)]
        yield block / _FULL_SCALE if is_scaled else block
