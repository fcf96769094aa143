"""What a corpus is made of. These records are small, and read their files only when asked."""

import functools
import os
import re
import stat
import threading
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mintalign.arrays import Doubles, Floats
from mintalign.errors import InputError
from mintalign.formats.audio import Audio, open_audio
from mintalign.formats.kaldi.datadir import DataUtterance
from mintalign.formats.timed import Turn
from mintalign.formats.transcript import read_transcript
from mintalign.results import Seconds
from mintalign.tasks.corpus.turns import TIMED_SUFFIXES, read_timed_transcript

_BYTES_A_SECOND = 20_000  # of 16 kHz FLAC, and near enough for other audio to size a batch
_USUAL_LENGTH = 6.0
_changing_folder = threading.Lock()


class Origin(NamedTuple):
    """What the recordings of a corpus share. Paths are absolute, for workers that start elsewhere.

    `audio` and `text` are what a recording's name follows in the paths of its files.
    """

    working_folder: str
    audio: str
    text: str
    transcribed: bool
    channel: int | None
    encoding: str
    listed_at: int  # so that a worker's cached audio does not outlive the run


@dataclass(frozen=True, slots=True)
class AudioFile:
    """An audio file, and perhaps a transcript. Its name is its path in the corpus, less a suffix.

    Most paths are not kept but made from the name, so that a large corpus takes little memory.
    """

    origin: Origin
    name: str
    audio_suffix: str
    text_suffix: str | None = None
    text_elsewhere: str | None = None

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.origin.audio + self.name + self.audio_suffix

    @property
    def transcript(self) -> str | None:
        if self.text_suffix is None:
            return None
        return self.text_elsewhere or self.origin.text + self.name + self.text_suffix

    @property
    def is_timed(self) -> bool:
        return (self.text_suffix or "").lower() in TIMED_SUFFIXES

    def turns(self) -> list[Turn] | None:
        """The parts to take one by one, or None to take it whole. Raises if it can be neither."""
        if self.transcript is None and self.origin.transcribed:
            raise InputError(self.label, "has no .txt, .lab, .TextGrid, .srt or .vtt transcript")
        if self.transcript is None or not self.is_timed:
            return None
        return read_timed_transcript(self.transcript, self.origin.encoding)

    def text(self) -> str:
        return _plain_transcript(self.transcript, self.origin) if self.transcript else ""

    def audio(self) -> Audio:
        return open_audio(self.label, channel=self.origin.channel)

    def rough_duration(self) -> Seconds:
        return _stamp(self.label)[0] / _BYTES_A_SECOND

    def sound_stamp(self) -> tuple:
        """Changes whenever what this adds to its speaker's statistics may have."""
        text = self.text_stamp() if self.is_timed else self.transcript is None
        return self.name, _stamp(self.label), text

    def text_stamp(self) -> tuple:
        return (self.text_suffix, *_stamp(self.transcript)) if self.transcript else ()


@dataclass(frozen=True, slots=True)
class DataEntry:
    """An utterance of a Kaldi data directory, whose source is audio or else features."""

    origin: Origin
    entry: DataUtterance
    has_features: bool

    is_timed = False

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def label(self) -> str:
        return self.entry.name

    def turns(self) -> None:
        if self.entry.source is None:
            table = "feats.scp" if self.has_features else "wav.scp"
            table = table if self.entry.recording or self.has_features else f"segments or {table}"
            raise InputError(self.name, f"{self.entry.recording or self.name} is not in {table}")
        if self.origin.transcribed and not self.entry.text:
            raise InputError(self.name, f"has no words in {self.origin.text}")

    def text(self) -> str:
        return self.entry.text or ""

    def audio(self) -> Audio | None:
        if self.has_features:
            return None
        whole = _kaldi_audio(self.entry.source, self.origin)
        return whole.part(self.entry.start, self.entry.end)

    def stored(self) -> tuple[Floats, Doubles | None]:
        """The matrices that feats.scp and cmvn.scp name."""
        from mintalign.formats.kaldi.objects import next_doubles, next_features
        from mintalign.formats.kaldi.tables import read_object

        with _changing_folder, chdir(self.origin.working_folder):
            features = read_object(self.entry.source or "", next_features)
            return features, read_object(self.entry.cmvn, next_doubles) if self.entry.cmvn else None

    def rough_duration(self) -> Seconds:
        return _USUAL_LENGTH if self.entry.end is None else self.entry.end - self.entry.start

    def sound_stamp(self) -> tuple:
        """Any word of a command may name a file."""
        sources = [self.entry.source or "", self.entry.cmvn or ""]
        words = [*sources, *(word.strip("'\"") for source in sources for word in source.split())]
        files = [_stamp(word.rpartition(":")[0] or word) for word in words if word]
        return self.entry._replace(text=None), bool(self.entry.text), files

    def text_stamp(self) -> tuple:
        return (self.entry.text,)


Recording: TypeAlias = AudioFile | DataEntry


class Speaker(NamedTuple):
    """Recordings that are normalised together. Tiers and voices tell speakers apart within them."""

    name: str
    recordings: list[Recording]


@dataclass(frozen=True)
class Corpus:
    """`is_single` marks one file that was named, as against a folder that holds only one."""

    speakers: list[Speaker]
    is_single: bool = False

    def __iter__(self) -> Iterator[Recording]:
        return (recording for speaker in self.speakers for recording in speaker.recordings)

    def __len__(self) -> int:
        return sum(len(speaker.recordings) for speaker in self.speakers)


@functools.lru_cache(maxsize=1)  # a pipe can be read only once, and adaptation takes two passes
def _plain_transcript(path: str, origin: Origin) -> str:
    return read_transcript(path, origin.encoding)


@functools.lru_cache(maxsize=1)  # a recording's segments follow one another
def _kaldi_audio(source: str, origin: Origin) -> Audio:
    from mintalign.formats.kaldi.streams import read_input

    if not source.endswith("|") and not re.search(r":\d+$", source):
        return open_audio(Path(origin.working_folder, source), channel=origin.channel, name=source)
    with _changing_folder, chdir(origin.working_folder):
        return open_audio(read_input(source), channel=origin.channel, name=source)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path would take longer than the call
    except (OSError, ValueError):
        return (0,)
    if not stat.S_ISREG(status.st_mode):
        return (0,)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
