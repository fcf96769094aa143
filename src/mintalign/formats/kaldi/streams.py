"""Kaldi's extended file names: a path, `path:offset`, `-`, `command |` or `| command`.

This is the one place where text reaches a shell, and only text that is written as a pipe does.
"""

import re
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

from mintalign.errors import InputError
from mintalign.formats.cursor import Cursor
from mintalign.formats.files import PathLike, replacing

Write: TypeAlias = Callable[[bytes], object]

_CHUNK = 1 << 16
_OFFSET = re.compile(r"(.+):([0-9]{1,18})")


def read_input(name: str) -> bytes:
    with open_input(name) as cursor:
        return cursor.rest()


def open_input(name: str) -> AbstractContextManager[Cursor]:
    name = name.strip()
    if name.endswith("|"):
        return _command_output(name)
    if name in ("", "-"):
        return _standard_input()
    if place := _OFFSET.fullmatch(name):
        return open_file(place[1], int(place[2]))
    return open_file(name)


@contextmanager
def open_file(path: PathLike, offset: int = 0) -> Iterator[Cursor]:
    """A plain file, or one that is gzipped and named so. Nothing is run."""
    import gzip

    opener: Any = gzip.open if str(path).endswith(".gz") else open
    with _blamed_on(path):
        stream = opener(path, "rb")

    def more() -> bytes:
        with _blamed_on(path):
            return stream.read1(_CHUNK)

    with stream:
        if offset:
            with _blamed_on(path):
                stream.seek(offset)
        yield Cursor(b"", f"{path}:{offset}" if offset else path, more)


@contextmanager
def _standard_input() -> Iterator[Cursor]:
    stream: Any = sys.stdin.buffer
    yield Cursor(b"", "standard input", partial(stream.read1, _CHUNK))


@contextmanager
def _command_output(name: str) -> Iterator[Cursor]:
    """A command that fails is an error once its output ends. One left unread may end as it will."""
    with _blamed_on(name):
        process = subprocess.Popen(name[:-1], shell=True, stdout=subprocess.PIPE, bufsize=0)
    stream: Any = process.stdout

    def more() -> bytes:
        chunk = stream.read(_CHUNK)
        if not chunk:
            _check_status(name, process)
        return chunk

    with process:
        try:
            yield Cursor(b"", name, more)
        except BaseException:
            process.terminate()
            raise


@contextmanager
def open_output(name: str, *, flush: bool = False) -> Iterator[Write]:
    """A file appears only once it is whole, and a command has finished when this does."""
    name = name.strip()
    with ExitStack() as stack:
        with _blamed_on(name):
            stream = _output_stream(name, stack)

        def write(data: bytes) -> None:
            with _blamed_on(name):
                stream.write(data)
                if flush:
                    stream.flush()

        yield write
        with _blamed_on(name):
            stream.flush()


def _output_stream(name: str, stack: ExitStack) -> IO[bytes]:
    if name in ("", "-"):
        return sys.stdout.buffer
    if name.startswith("|"):
        return stack.enter_context(_command_input(name))
    path = Path(name)
    if not path.is_symlink():  # /dev/stdout is a link, and may lead to a file that is open
        path = stack.enter_context(replacing(path))
    return stack.enter_context(_closing(path.open("wb")))


@contextmanager
def _command_input(name: str) -> Iterator[IO[bytes]]:
    process = subprocess.Popen(name[1:], shell=True, stdin=subprocess.PIPE)
    stream: Any = process.stdin
    with process, _closing(stream):
        try:
            yield stream
        except BaseException:
            process.terminate()  # or gzip would round off a partial archive to look whole
            raise
    _check_status(name, process)


@contextmanager
def _closing(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """After a write has failed, closing fails too, and would hide the first error."""
    try:
        yield stream
    except BaseException:
        with suppress(OSError):
            stream.close()
        raise
    stream.close()


def _check_status(name: str, process: subprocess.Popen) -> None:
    if status := process.wait():
        raise InputError(name, f"the command failed with exit status {status}")


@contextmanager
def _blamed_on(name: PathLike) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(name, getattr(error, "strerror", None) or str(error)) from error
