"""The record of what mintalign wrote, so that it replaces its own files and nobody else's.

A journal is a file of JSON lines, of which the last for a key counts. A line is appended before
its file is put in place and names the file's previous contents too, so a run may be killed at any
moment. Only appending and renaming are needed, which work on every cluster's file system.
"""

import functools
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, replacing

JOURNAL = ".mintalign-journal"  # in a folder of results
NOTHING = ""  # the digest of a missing or empty file, where nothing can be lost


class Journal:
    """Keeps only each line's offset in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b", buffering=0)
            self._offsets = {entry["key"]: offset for offset, entry in _entries(path)}
            self._file.seek(max(self._file.tell() - 1, 0))
            if self._file.read() not in (b"", b"\n"):  # cut short by a full disk
                self._file.write(b"\n")

    def get(self, key: str) -> dict[str, Any]:
        with suppress(KeyError, ValueError):
            return json.loads(self._line(self._offsets[key]))
        return {}

    def put(self, key: str, **facts: Any) -> None:
        line = (json.dumps({"key": key, **facts}) + "\n").encode()
        with self._writing():
            written = self._file.write(line)
            self._file.write(line[written:])  # after a short write, this one gives the cause
            self._offsets[key] = self._file.tell() - len(line)

    def is_ours(self, key: str, digest: str) -> bool:
        """Whether a file with this digest may be replaced."""
        if digest == NOTHING or digest in self.get(key).get("digests", ()):
            return True
        # An earlier run may have written it alone, or as part of a folder further up.
        file = (self._path.parent / key).resolve()
        places = {above / JOURNAL: file.relative_to(above).as_posix() for above in file.parents}
        places[_private_journal(os.fspath(file))] = os.fspath(file)
        return any(
            (own_key, digest) in _written(place, place.stat().st_mtime_ns)
            for place, own_key in places.items()
            if os.access(place, os.R_OK) and not place.samefile(self._path)
        )

    def tidy(self) -> None:
        """Put the lines in order, and drop those that no longer count."""
        with replacing(self._path) as draft, draft.open("wb") as tidied:
            tidied.writelines(self._line(self._offsets[key]) for key in sorted(self._offsets))
            self.close()

    def close(self) -> None:
        self._file.close()

    def _line(self, offset: int) -> bytes:
        self._file.seek(offset)
        line = b""
        while b"\n" not in line and (more := self._file.read(1024 + len(line))):
            line += more
        return line.partition(b"\n")[0] + b"\n"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(self._path.parent, f"cannot be written: {error.strerror}") from error


def _entries(journal: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each sound line's offset and contents."""
    offset = 0
    with journal.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, RecursionError):
                match entry := json.loads(line):
                    case {"key": str(), "digests": [str(), *_]}:
                        yield offset, entry
            offset += len(line)


@functools.lru_cache(maxsize=4)
def _written(journal: Path, _changed_at: int) -> set[tuple[str, str]]:
    return {
        (entry["key"], str(each)) for _, entry in _entries(journal) for each in entry["digests"]
    }


def digest_of(chunks: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()[:24]


def file_digest(path: PathLike) -> str:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - spares a Path for each file
            if not os.fstat(file.fileno()).st_size:
                return NOTHING
            return digest_of(iter(lambda: file.read(1 << 16), b""))
    except (FileNotFoundError, NotADirectoryError):
        return NOTHING
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror}") from error


def not_ours(path: PathLike) -> InputError:
    cause = "was not written by mintalign, or was edited since; --overwrite replaces it"
    return InputError(path, cause)


class Abandon(Exception):
    """Raise this inside `output_file` to leave it quietly with no file written."""


@contextmanager
def output_file(path: PathLike | None, overwrite: bool = False) -> Iterator[IO[bytes]]:
    """Yield a stream to standard output, or to a file that appears only once it is whole.

    Refuses at once a file that is not ours. Its journal is kept in the cache folder.
    """
    with suppress(Abandon):
        if path is None or path == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
        elif is_device(path):
            with Path(path).open("ab") as stream:
                yield stream
        else:
            with _own_file(Path(path), overwrite) as stream:
                yield stream


def is_device(path: PathLike) -> bool:
    """Whether this is such as /dev/stdout or a named pipe, which must not be replaced."""
    place = Path(path)
    is_descriptor = place.as_posix().startswith(("/dev/std", "/dev/fd/"))
    return is_descriptor or (place.exists() and not place.is_file() and not place.is_dir())


@contextmanager
def _own_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    key = os.fspath(path.resolve())
    with closing(Journal(_private_journal(key))) as journal:

        def replaceable() -> str:
            if journal.is_ours(key, digest := file_digest(path)):
                return digest
            if not overwrite:
                raise not_ours(path)
            return NOTHING

        replaceable()
        with replacing(path) as draft:
            with draft.open("wb") as stream:
                yield stream
            journal.put(key, digests=[file_digest(draft), replaceable()])
        journal.tidy()


def _private_journal(key: str) -> Path:
    from mintalign.native.cache import cache_folder

    return cache_folder() / "written" / digest_of([os.fsencode(key)])
