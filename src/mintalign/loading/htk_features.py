"""The frames that HTK's tools get from a file name, be it of audio or of features."""

import logging
import math
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from mintalign.errors import InputError
from mintalign.features.front_end import FrontEnd
from mintalign.features.htk import convert, htk_front_end
from mintalign.formats.audio import Audio, array_audio, open_audio
from mintalign.formats.files import read_bytes
from mintalign.formats.htk.config import Config
from mintalign.formats.htk.kinds import Kind
from mintalign.formats.htk.labels import UNITS_A_SECOND
from mintalign.formats.htk.parameters import Parameters, read_parameters

_WAVEFORM = Kind("WAVEFORM")
_ANON = Kind("ANON")
_FORMATS = "HTK", "WAV", "WAVE", "NIST", "TIMIT", "AIFF", "SUNAU8", "NOHEAD"
_CHANNELS = {"LEFT": 0, "RIGHT": 1}
_EXTENDED_NAME = re.compile(r"(?:([^=]+)=)?(.+?)(?:\[(\d{1,18}),(\d{1,18})\])?", re.ASCII)

log = logging.getLogger(__name__)


def split_extended(name: str) -> tuple[str, str, slice]:
    """The logical name, the file, and the frames or samples in `logical=file[first,last]`."""
    match = _EXTENDED_NAME.fullmatch(name)
    if match is None or Path(name).is_file():
        return name, name, slice(0, None)
    span = slice(int(match[3]), int(match[4]) + 1) if match[3] else slice(0, None)
    return match[1] or match[2], match[2], span


class FeatureReader:
    """Reads files of the config's SOURCEFORMAT, and gives frames of its TARGETKIND."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._format = config.values.get("SOURCEFORMAT", "HTK").upper()
        if self._format not in _FORMATS:
            raise config.error("SOURCEFORMAT", f"must be one of {', '.join(_FORMATS)}")
        self._target = config.kind("TARGETKIND") or _ANON
        self._front_end = cache(self._make_front_end)

    def read(self, name: str) -> Parameters:
        _, path, span = split_extended(name)
        stated = self._config.period("SOURCERATE")
        if self._format != "HTK":
            return self._code(self._audio(path, stated), span, stated)
        frames, period, kind = read_parameters(path)
        if kind.base == _WAVEFORM.base:
            return self._code(_raw_audio(frames.ravel(), period, path), span, stated or period)
        _check_span(span, len(frames), path)
        target = self._target if self._target != _ANON else kind
        frames = convert(frames[span], kind, target, self._config.values, path)
        base = kind.base if target.base == _ANON.base else target.base
        return Parameters(frames, period, Kind(base, target.qualifiers))

    def _audio(self, path: str, period: float | None) -> Audio:
        values = self._config.values
        if self._format != "NOHEAD":
            return open_audio(path, channel=_CHANNELS.get(values.get("STEREOMODE", "")))
        if period is None:
            raise self._config.error("SOURCEFORMAT", "needs SOURCERATE too")
        data = read_bytes(path)
        sample = "<i2" if values.get("BYTEORDER", "VAX") == "VAX" else ">i2"
        return _raw_audio(np.frombuffer(data, sample, len(data) // 2), period, path)

    def _code(self, audio: Audio, span: slice, period: float | None) -> Parameters:
        """HTK never resamples: a stated period only overrules the file's header."""
        _check_span(span, audio.sample_count, audio.name)
        count = len(range(audio.sample_count)[span])
        audio = replace(audio, first_sample=span.start, sample_count=count)
        period = period or UNITS_A_SECOND / audio.sample_rate
        if not math.isclose(rate := UNITS_A_SECOND / period, audio.sample_rate, rel_tol=0.01):
            note = "%s: is at %d Hz, but SOURCERATE has it read at %.0f Hz; resample it first"
            log.warning(note, audio.name, audio.sample_rate, rate)
        if self._target in (_ANON, _WAVEFORM):
            return Parameters(np.concatenate(list(audio.blocks()))[:, None], int(period), _WAVEFORM)
        front_end = self._front_end(period)
        frames = front_end.features(replace(audio, sample_rate=front_end.sample_rate), plain=True)
        if not len(frames):
            raise InputError(audio.name, "is shorter than one window")
        return Parameters(frames, int(self._config.period("TARGETRATE") or 1), self._target)

    def _make_front_end(self, period: float) -> FrontEnd:
        source, _ = self._config.places["TARGETKIND"]
        with self._config.blaming():
            return htk_front_end(self._config.values | {"SOURCERATE": str(period)}, source=source)


def _raw_audio(samples: np.ndarray, period: float, path: str) -> Audio:
    return array_audio(samples.astype(np.int16), round(UNITS_A_SECOND / period), name=path)


def _check_span(span: slice, count: int, path: str) -> None:
    if count == 0:
        raise InputError(path, "holds no frames")
    if span.stop is not None and not span.start < span.stop <= count:
        raise InputError(
            path, f"has no part [{span.start},{span.stop - 1}]: it ends at {count - 1}"
        )
