"""Finding the recordings in a file, a tree of folders or a Kaldi data directory."""

import logging
import os
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mintalign.errors import InputError
from mintalign.formats.audio import AUDIO_SUFFIXES
from mintalign.formats.files import PathLike
from mintalign.formats.kaldi.datadir import is_data_directory, read_data_directory
from mintalign.tasks.corpus.recordings import (
    AudioFile,
    Corpus,
    DataEntry,
    Origin,
    Recording,
    Speaker,
)
from mintalign.tasks.corpus.turns import TIMED_SUFFIXES

# In order of preference. A TextGrid beside a .txt is most often an earlier result.
_TEXT_SUFFIXES = (".txt", ".lab", *TIMED_SUFFIXES)
# These cannot be read, but to pass over one in silence would hide a missing result.
_UNREADABLE_SUFFIXES = {".m4a", ".aac", ".wma", ".mp4", ".mov", ".mkv", ".webm", ".avi", ".amr"}

log = logging.getLogger(__name__)


def find_corpus(
    path: PathLike,
    transcript: PathLike | None = None,
    *,
    transcribed: bool = False,
    channel: int | None = None,
    encoding: str = "utf-8",
    stored_features: bool = False,
    speaker_a_file: bool = False,
) -> Corpus:
    """List the recordings under `path`, reading none of them.

    Args:
        transcript: a file for an audio file, or a folder laid out like the folder of audio.
            By default, transcripts lie beside their audio.
        transcribed: whether a recording needs a transcript.
        stored_features: take a data directory's feats.scp even if it has a wav.scp.
        speaker_a_file: normalise each recording alone, not with its folder or its speaker.
    """
    place = Path(path).absolute()
    origin = Origin(os.fspath(Path.cwd()), "", "", transcribed, channel, encoding, time.time_ns())
    if not place.exists():
        raise InputError(path, "No such file or directory")
    if not place.is_dir():
        return Corpus([Speaker(place.stem, [_one_file(place, transcript, origin)])], is_single=True)
    if transcript is not None and (is_data_directory(place) or not Path(transcript).is_dir()):
        raise InputError(transcript, f"does not fit {path}: give a folder of transcripts, or none")
    if is_data_directory(place):
        speakers = _data_speakers(Path(path), origin, stored_features)
    else:
        texts = Path(transcript or place).absolute()
        speakers = _folder_speakers(origin._replace(audio=_prefix(place), text=_prefix(texts)))
    if not speakers:
        raise InputError(path, "holds no recordings, such as .wav, .flac or .mp3 files")
    if speaker_a_file:
        speakers = [Speaker(each.name, [each]) for each in Corpus(speakers)]
    return Corpus(speakers)


def _prefix(folder: Path) -> str:
    return os.fspath(folder).rstrip(os.sep) + os.sep


def _one_file(audio: Path, transcript: PathLike | None, origin: Origin) -> AudioFile:
    origin = origin._replace(audio=_prefix(audio.parent))
    if transcript is None and origin.transcribed:
        names = _transcripts(_listing(origin.audio)[0])
        transcript = audio.with_name(names[key]) if (key := _key(audio.stem)) in names else None
    if transcript is None:
        return AudioFile(origin, audio.stem, audio.suffix)
    text = Path(transcript).absolute()
    if text.suffix.lower() in AUDIO_SUFFIXES:
        raise InputError(transcript, "is audio; name one recording and then its text, or a folder")
    return AudioFile(origin, audio.stem, audio.suffix, text.suffix, os.fspath(text))


def _data_speakers(folder: Path, origin: Origin, stored_features: bool) -> list[Speaker]:
    origin = origin._replace(text=os.fspath(folder / "text"))
    features = stored_features or not (folder / "wav.scp").is_file()
    speakers: dict[str, list[Recording]] = {}
    for entry in read_data_directory(
        folder, features=features, transcribed=origin.transcribed, encoding=origin.encoding
    ):
        speakers.setdefault(entry.speaker, []).append(DataEntry(origin, entry, features))
    return [Speaker(*speaker) for speaker in speakers.items()]


def _folder_speakers(origin: Origin) -> list[Speaker]:
    speakers, unused = [], []
    for folder, files in _walk(origin.audio, "", set()):
        texts = {}
        if origin.transcribed:
            apart = origin.text != origin.audio
            texts = _transcripts(_listing(origin.text + folder)[0] if apart else files)
        recordings = list(_paired(origin, folder, files, texts))
        if recordings:
            speakers.append(Speaker(folder.rstrip("/") or ".", recordings))
            unused += [folder + name for name in texts.values()]
    if unused:
        log.info("Transcripts with no audio: %d, such as %s.", len(unused), unused[0])
    return speakers


def _paired(
    origin: Origin, folder: str, files: list[str], texts: dict[str, str]
) -> Iterator[Recording]:
    """The folder's recordings. Takes the transcripts that it uses out of `texts`."""
    counts = Counter(_key(stem) for stem, _ in _named(files, AUDIO_SUFFIXES))
    for stem, suffix in _named(files, AUDIO_SUFFIXES | _UNREADABLE_SUFFIXES):
        key = _key(stem)
        if counts[key] and suffix.lower() in _UNREADABLE_SUFFIXES:
            continue
        text = texts.get(key)
        text_stem, text_suffix = _split(text or "")
        # Results are named after recordings, so a.wav and a.mp3 must keep their suffixes.
        name, suffix = (stem + suffix, "") if counts[key] > 1 else (stem, suffix)
        elsewhere = origin.text + folder + text if text and text_stem != name else None
        yield AudioFile(origin, folder + name, suffix, text_suffix or None, elsewhere)
    for key in counts:
        texts.pop(key, None)


def _named(files: list[str], suffixes: frozenset[str]) -> Iterator[tuple[str, str]]:
    return ((stem, suffix) for stem, suffix in map(_split, files) if suffix.lower() in suffixes)


def _transcripts(files: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for wanted in _TEXT_SUFFIXES:
        for name in files:
            if name.lower().endswith(wanted):
                found.setdefault(_key(name[: -len(wanted)]), name)
    return found


def _split(name: str) -> tuple[str, str]:
    stem, dot, suffix = name.rpartition(".")
    return (stem, sys.intern(dot + suffix)) if dot else (name, "")


def _key(stem: str) -> str:
    """macOS decomposes the accents in the names of files, and other systems do not."""
    return unicodedata.normalize("NFC", stem)


def _walk(root: str, folder: str, above: set[Path]) -> Iterator[tuple[str, list[str]]]:
    """Each folder's path from the root, and its files. Follows links, but not round a loop."""
    real = Path(root + folder).resolve()
    if real not in above:
        files, folders = _listing(root + folder)
        yield folder, files
        for name in folders:
            yield from _walk(root, f"{folder}{name}/", above | {real})


def _listing(folder: str) -> tuple[list[str], list[str]]:
    """The names of the files and of the folders, sorted and without hidden ones."""
    files: list[str] = []
    folders: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.name.startswith("."):
                    (folders if entry.is_dir() else files).append(entry.name)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(folder, error.strerror or str(error)) from error
    return sorted(files), sorted(folders)
