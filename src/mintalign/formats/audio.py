"""Recordings, read in blocks of mono samples at the scale of 16-bit integers."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from mintalign.arrays import Floats
from mintalign.errors import InputError
from mintalign.formats.files import PathLike

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist"}
    | {".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64"}
)
SAMPLE_RATES = range(1_000, 768_001)
BLOCK_SAMPLES = 1 << 18  # over all channels

_FULL_SCALE = 32768
_LOUDEST = 2.0**47  # any more, and a frame's power would overflow float32
_UNKNOWN_LENGTH = 2**63 - 1
_SHORTFALL = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")


@dataclass(frozen=True, eq=False)
class Audio:
    """A stretch of a recording. It holds no open file, and can be read any number of times."""

    name: str
    sample_rate: int
    sample_count: int
    read: Callable[[int, int], Iterator[np.ndarray]]  # (first, count) to [samples, channels] blocks
    channel: int | None = None
    first_sample: int = 0

    @property
    def duration(self) -> float:
        return self.sample_count / self.sample_rate

    def blocks(self) -> Iterator[Floats]:
        for block in self.read(self.first_sample, self.sample_count):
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
    with _decoding(source, name) as file:
        if _is_cut_short(file, source):
            raise InputError(name, "is truncated: it ends before the audio that it announces")
        rate, count, channels = file.samplerate, file.frames, file.channels
        if count == _UNKNOWN_LENGTH or _length_is_a_guess(file, source):
            count = sum(len(block) for block in _decode(file, count))
    audio = Audio(name, rate, count, partial(_file_blocks, source, name), channel)
    return _checked(audio, channels).part(start, end)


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
    array: np.ndarray, is_scaled: bool, first: int, count: int
) -> Iterator[np.ndarray]:
    for start in range(first, first + count, BLOCK_SAMPLES):
        block = array[start : min(start + BLOCK_SAMPLES, first + count)]
        yield block / _FULL_SCALE if is_scaled else block


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which is slow in FLAC and inexact in MP3.
        return False


@contextmanager
def _decoding(source: PathLike | bytes, name: str) -> Iterator[soundfile.SoundFile]:
    try:
        if isinstance(source, bytes):
            with _Stream(io.BytesIO(source)) as file:
                yield file
        else:
            # Given only a descriptor, libsndfile goes by the contents and not by the name.
            with Path(source).open("rb", buffering=0) as raw, _Stream(os.dup(raw.fileno())) as file:
                yield file
    except OSError as error:
        raise InputError(name, error.strerror or str(error)) from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(name, f"is damaged, truncated or not audio ({cause})") from error


def _file_blocks(
    source: PathLike | bytes, name: str, first: int, count: int
) -> Iterator[np.ndarray]:
    with _decoding(source, name) as file:
        position = file.seek(first) if first else 0
        for block in _decode(file, count):
            position += len(block)
            yield block
        if position < first + count:
            ends = f"{position / file.samplerate:.2f} s of {(first + count) / file.samplerate:.2f}"
            raise InputError(name, f"is truncated: its audio ends after {ends} s")


def _decode(file: soundfile.SoundFile, count: int) -> Iterator[np.ndarray]:
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    size = max(BLOCK_SAMPLES // file.channels, 1)
    while count > 0 and len(block := file.read(min(size, count), dtype, always_2d=True)):
        count -= len(block)
        yield block


def _head(source: PathLike | bytes, size: int) -> bytes:
    if isinstance(source, bytes):
        return source[:size]
    with Path(source).open("rb") as raw:
        return raw.read(size)


def _is_cut_short(file: soundfile.SoundFile, source: PathLike | bytes) -> bool:
    """libsndfile opens most truncated files as if they were whole, and only logs the fact."""
    if file.format == "NIST":
        stated = re.search(rb"sample_count -i (\d{1,18})", _head(source, 1024))
        return stated is not None and int(stated[1]) > file.frames
    if file.format == "OGG":
        return file.frames == _UNKNOWN_LENGTH or "lacks an end-of-stream" in file.extra_info
    sizes = ((int(stated), int(real)) for stated, real in _SHORTFALL.findall(file.extra_info))
    return any(stated > real + 64 and not _is_placeholder(stated) for stated, real in sizes)


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe states a size just under 2 or 4 GB."""
    return -size % 2**31 <= 2**24


def _length_is_a_guess(file: soundfile.SoundFile, source: PathLike | bytes) -> bool:
    """An MP3 states its length only in an optional first frame, which follows any ID3 tag."""
    if file.format != "MP3":
        return False
    tag = _head(source, 10)
    digits = tag[6:] if tag.startswith(b"ID3") else b""
    tag_size = sum(digit << 7 * place for place, digit in enumerate(reversed(digits)))
    return re.search(rb"Xing|Info", _head(source, tag_size + 64)[tag_size:]) is None
