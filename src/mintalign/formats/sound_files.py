"""Decoding with libsndfile, and the checks that it leaves out: is the file whole, and how long?"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from mintalign.errors import InputError
from mintalign.formats.files import PathLike

_UNKNOWN_LENGTH = 2**63 - 1
_SHORTFALL = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")
_LONGEST_OGG_PAGE = 65_307
_UNREADABLE = {
    rb"....ftyp": "is M4A or MP4",
    rb"\x1aE\xdf\xa3": "is WebM or Matroska",
    rb"0&\xb2u": "is WMA",
    rb"NIST_1A.*embedded-shorten": "is SPHERE compressed with shorten",
}


@dataclass(frozen=True, eq=False)
class SoundFile:
    """`is_bare_mp3` marks an MP3 that does not state its length."""

    source: PathLike | bytes
    name: str
    sample_rate: int = 0
    sample_count: int = 0
    channels: int = 0
    is_bare_mp3: bool = False

    def read(self, first: int, count: int, size: int) -> Iterator[np.ndarray]:
        """Blocks of [samples, channels], with about `size` numbers in each."""
        with self._opened() as (_, file):
            position = file.seek(first) if first else 0
            for block in _decode(file, count, size):
                position += len(block)
                yield block
        if position < first + count:
            found, stated = position / self.sample_rate, self.sample_count / self.sample_rate
            raise InputError(
                self.name, f"is truncated: it ends after {found:.2f} of {stated:.2f} s"
            )

    @contextmanager
    def _opened(self) -> Iterator[tuple[BinaryIO, soundfile.SoundFile]]:
        source = self.source
        try:
            with (
                io.BytesIO(source)
                if isinstance(source, bytes)
                else Path(source).open("rb", 0) as raw
            ):
                if not raw.seekable():
                    raise InputError(self.name, "is a pipe; save the audio to a file first")
                stream: Any = _Overstated(raw) if self.is_bare_mp3 else raw
                # Given no name, libsndfile goes by the contents alone.
                # On Windows it has a C library of its own, which does not know our descriptors.
                is_file = isinstance(stream, io.FileIO) and os.name == "posix"
                try:
                    with _Stream(os.dup(raw.fileno()) if is_file else stream) as file:
                        yield raw, file
                except soundfile.LibsndfileError as error:
                    raise InputError(self.name, _cause(raw, error)) from error
        except OSError as error:
            raise InputError(self.name, error.strerror or str(error)) from error


def open_sound_file(source: PathLike | bytes, name: str) -> SoundFile:
    found = SoundFile(source, name)
    with found._opened() as (raw, file):
        if _is_cut_short(file, raw):
            raise InputError(name, "is truncated: it ends before the audio that it announces")
        is_bare_mp3 = file.format == "MP3" and not _states_its_length(raw)
        found = SoundFile(source, name, file.samplerate, file.frames, file.channels, is_bare_mp3)
        is_guessed = is_bare_mp3 or (file.format != "MP3" and file.subtype.startswith("MPEG"))
        if file.frames == 0 and file.format in ("WAV", "WAVEX"):
            # A recorder that never finished its header leaves a size of 0 before the samples.
            head, unset, samples = _peek(raw, 0, -1).partition(b"data\0\0\0\0")
            if unset and samples and not samples.startswith(b"LIST"):
                found = replace(found, source=head + b"data\xff\xff\xff\xff" + samples)
    if found.sample_count in (0, _UNKNOWN_LENGTH) or is_guessed:
        with found._opened() as (_, file):
            return replace(found, sample_count=sum(map(len, _decode(file, file.frames, 1 << 18))))
    return found


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which is slow in FLAC and inexact in MP3.
        return False


class _Overstated:
    """An MP3 that seems far larger than it is.

    libsndfile guesses the length from the size and the first frame's bit rate, and would stop
    there even if later frames are smaller.
    """

    def __init__(self, raw: BinaryIO) -> None:
        self._raw = raw
        self._size = 50 * raw.seek(0, os.SEEK_END) + 1000
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int) -> bytes:
        is_looking_for_a_tag = self._size - 128 <= self._position < self._size
        data = bytes(size) if is_looking_for_a_tag else _peek(self._raw, self._position, size)
        self._position += len(data)
        return data


def _decode(file: soundfile.SoundFile, count: int, size: int) -> Iterator[np.ndarray]:
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    rows = max(size // file.channels, 1)
    while count > 0 and len(block := file.read(min(rows, count), dtype, always_2d=True)):
        count -= len(block)
        yield block


def _peek(raw: BinaryIO, position: int, size: int) -> bytes:
    raw.seek(position)
    return raw.read(size)


def _cause(raw: BinaryIO, error: soundfile.LibsndfileError) -> str:
    head = _peek(raw, 0, 1024)
    for signature, kind in _UNREADABLE.items():
        if re.match(signature, head, re.DOTALL):
            return f"{kind}, which cannot be read; convert it to WAV or FLAC"
    detail = error.error_string.removeprefix("Error : ").rstrip(".")
    return f"is damaged, truncated or not audio ({detail})" if head else "is empty"


def _is_cut_short(file: soundfile.SoundFile, raw: BinaryIO) -> bool:
    """libsndfile opens most truncated files as if they were whole, and at best logs the fact."""
    if file.format == "NIST":
        stated = re.search(rb"sample_count -i (\d{1,18})", _peek(raw, 0, 1024))
        return stated is not None and int(stated[1]) > file.frames
    if file.format == "OGG":
        tail = _peek(raw, max(raw.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE, 0), -1)
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    sizes = ((int(stated), int(real)) for stated, real in _SHORTFALL.findall(file.extra_info))
    return any(stated > real + 64 and not _is_placeholder(stated) for stated, real in sizes)


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe states a size just under 2 or 4 GB."""
    return -size % 2**31 <= 2**24 + 2**12


def _states_its_length(mp3: BinaryIO) -> bool:
    """That takes a special first frame, which follows any ID3 tag."""
    tag = _peek(mp3, 0, 10)
    digits = tag[6:] if tag.startswith(b"ID3") else b""
    tag_size = sum(digit << 7 * place for place, digit in enumerate(reversed(digits)))
    return re.search(rb"Xing|Info", _peek(mp3, tag_size, 64)) is not None
