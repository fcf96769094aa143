"""Kaldi's data directories: wav.scp, segments, text, utt2spk, feats.scp and cmvn.scp."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mintalign.errors import InputError
from mintalign.formats.files import read_text
from mintalign.formats.timed import seconds
from mintalign.results import Seconds


class DataUtterance(NamedTuple):
    """`source` and `cmvn` are Kaldi's extended file names. None stands for a missing line."""

    name: str
    speaker: str
    text: str | None
    source: str | None
    start: Seconds = 0.0
    end: Seconds | None = None
    cmvn: str | None = None
    recording: str | None = None


def is_data_directory(path: Path) -> bool:
    return (path / "wav.scp").is_file() or (path / "feats.scp").is_file()


def read_data_directory(
    folder: Path, *, features: bool, transcribed: bool, encoding: str = "utf-8"
) -> list[DataUtterance]:
    """The utterances in order of id. Their sources are features if `features`, or else audio."""

    def table(name: str) -> dict[str, str]:
        return {key: value for key, value, _ in _entries(folder / name, encoding)}

    def script(name: str) -> dict[str, str]:
        """Kaldi gives the system a path's bytes, whatever the locale."""
        return {key: os.fsdecode(value.encode()) for key, value in table(name).items()}

    sources = script("feats.scp" if features else "wav.scp")
    texts = table("text") if transcribed else {}
    cmvn = script("cmvn.scp") if features and (folder / "cmvn.scp").exists() else None
    if not features and (folder / "segments").exists():
        spans = dict(_segments(folder / "segments", encoding))
    else:
        spans = {name: (name, 0.0, None) for name in sources}
    speakers = _speakers(folder, spans, encoding)
    utterances = []
    for name in sorted(spans.keys() | texts.keys()):
        recording, start, end = spans.get(name, (None, 0.0, None))
        speaker = speakers.get(name, name)
        source = sources.get(recording or "") or None
        if cmvn is not None and source is not None and not cmvn.get(speaker):
            raise InputError(folder / "cmvn.scp", f"has no statistics for the speaker {speaker}")
        statistics = cmvn.get(speaker) if cmvn else None
        utterances.append(
            DataUtterance(name, speaker, texts.get(name), source, start, end, statistics, recording)
        )
    return utterances


def _entries(path: Path, encoding: str) -> Iterator[tuple[str, str, int]]:
    """Each line's key, the rest of it, and its number."""
    seen = set()
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        # A mark can start any line of files that were joined.
        if fields := line.lstrip("\ufeff").split(None, 1):
            if fields[0] in seen:
                raise InputError(path, f"has {fields[0]} twice", number)
            seen.add(fields[0])
            yield fields[0], "".join(fields[1:]).strip(), number


def _segments(
    path: Path, encoding: str
) -> Iterator[tuple[str, tuple[str, Seconds, Seconds | None]]]:
    for name, rest, number in _entries(path, encoding):
        fields = rest.split()
        if len(fields) != 3:
            raise InputError(path, "expected `utterance recording start end`", number)
        try:
            start = seconds(fields[1])
            end = None if re.fullmatch(r"-1(\.0*)?", fields[2]) else seconds(fields[2])
        except ValueError as error:
            raise InputError(path, str(error), number) from error
        yield name, (fields[0], start, end)


def _speakers(folder: Path, utterances: dict, encoding: str) -> dict[str, str]:
    """With no utt2spk, each utterance is a speaker, as Kaldi advises where they are unknown."""
    path = folder / "utt2spk"
    if not path.exists():
        return {}
    speakers = {}
    for name, speaker, number in _entries(path, encoding):
        if len(speaker.split()) != 1:
            raise InputError(path, "expected `utterance speaker`", number)
        speakers[name] = speaker
    if missing := next((name for name in utterances if name not in speakers), None):
        raise InputError(path, f"has no speaker for {missing}")
    return speakers
