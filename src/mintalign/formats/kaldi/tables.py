"""Kaldi's archives and script files, named by rspecifiers and wspecifiers such as `ark,t:-`."""

import logging
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mintalign.errors import InputError
from mintalign.formats.cursor import Cursor, shown
from mintalign.formats.files import PathLike
from mintalign.formats.kaldi.shelf import Shelf
from mintalign.formats.kaldi.streams import open_file, open_input, open_output

Value = TypeVar("Value")
Parser: TypeAlias = Callable[[Cursor], Value]
Entries: TypeAlias = Generator[tuple[str, Value], None, None]
Lookup: TypeAlias = Callable[[str], np.ndarray | None]

_READING_FLAGS = frozenset({"o", "s", "cs", "p", "bg", "b", "t"})
_WRITING_FLAGS = frozenset({"t", "b", "f", "p"})
_RANGE = re.compile(
    r"(.+)\[(?::|([0-9]{1,9}):([0-9]{1,9}))?(?:,(?::|([0-9]{1,9}):([0-9]{1,9})))?\]"
)
_CONTROL = re.compile(rb"[\0-\x1f\x7f]")
_ROWS_OF_SLACK = 3  # Kaldi forgives this much, as times in a segments file are rounded

log = logging.getLogger(__name__)


def read_object(name: str, parse: Parser[Value]) -> Value:
    """What a line of a script file names, such as `raw.ark:123` or `raw.ark:123[0:99,0:12]`."""
    part = _RANGE.fullmatch(name.strip())
    with open_input(part[1] if part else name) as cursor:
        value = parse(cursor)
    return _submatrix(value, part) if part else value


def _submatrix(matrix: Any, part: re.Match[str]) -> Any:
    if not isinstance(matrix, np.ndarray) or matrix.ndim != 2:
        raise InputError(part[0], "has a range, but is not a matrix")
    rows, columns = matrix.shape
    top, bottom = int(part[2] or 0), int(part[3] or rows - 1)
    left, right = int(part[4] or 0), int(part[5] or columns - 1)
    if not (top <= bottom < rows + _ROWS_OF_SLACK and left <= right < columns):
        raise InputError(part[0], f"has a range outside its matrix of {rows} by {columns}")
    return np.ascontiguousarray(matrix[top : bottom + 1, left : right + 1])


def read_archive(path: PathLike, parse: Parser[Value]) -> Entries[Value]:
    """The entries of a plain or gzipped file. Nothing is run."""
    with open_file(path) as cursor:
        yield from _archive_entries(cursor, parse)


def read_table(rspecifier: str, parse: Parser[Value]) -> Entries[Value]:
    """Each key and value in turn."""
    flags, name = _reading(rspecifier)
    if "scp" in flags:
        for key, place in _script_entries(name):
            with _forgiving("p" in flags):
                yield key, read_object(place, parse)
    else:
        with _forgiving("p" in flags), open_input(name) as cursor:
            yield from _archive_entries(cursor, parse)


@contextmanager
def open_lookup(rspecifier: str, parse: Parser[np.ndarray]) -> Iterator[Lookup]:
    """Yield a function from a key to its value, or to None."""
    flags, name = _reading(rspecifier)
    if "ark" in flags:
        with closing(read_table(rspecifier, parse)) as entries, closing(Shelf()) as shelf:
            yield _ArchiveLookup(name, flags, entries, shelf)
        return
    places = dict(_script_entries(name))

    def look_up(key: str) -> np.ndarray | None:
        with _forgiving("p" in flags):
            if key in places:
                return read_object(places[key], parse)
        return None

    yield look_up


class _ArchiveLookup:
    """Reads on to the key that is asked for, and shelves what it passes if that may be wanted."""

    def __init__(self, name: str, flags: set[str], entries: Entries, shelf: Shelf) -> None:
        self._name, self._entries, self._shelf = name, entries, shelf
        self._is_sorted, self._is_asked_in_order = "s" in flags, "cs" in flags
        self._key, self._value = "", np.empty(0)
        self._asked = self._found = ""

    def __call__(self, key: str) -> np.ndarray | None:
        if self._is_asked_in_order and key < self._asked:
            cause = f"has the option cs, but {key} is needed after {self._asked}"
            raise InputError(self._name, cause)
        self._asked = key
        while key != self._key:
            if key in self._shelf or (self._is_sorted and key < self._key) or not self._advance():
                return self._shelf.get(key)
        self._found = key
        return self._value

    def _advance(self) -> bool:
        entry = next(self._entries, None)
        if entry is None:
            return False
        if self._is_sorted and entry[0] <= self._key:
            raise InputError(self._name, f"has the option s, but {entry[0]} follows {self._key}")
        is_past = self._is_asked_in_order and self._key < self._asked
        if self._key != self._found and not is_past:
            self._shelf.put(self._key, self._value)
        self._key, self._value = entry
        return True


@contextmanager
def open_writer(
    wspecifier: str, encode: Callable[[Value, bool], bytes]
) -> Iterator[Callable[[str, Value], None]]:
    """Yield a function that writes a key and its value. An empty wspecifier writes nothing."""
    if not wspecifier:
        yield lambda key, value: None
        return
    flags, name = _flags_and_name(wspecifier, _WRITING_FLAGS)
    binary = "t" not in flags
    if "ark" not in flags:
        places = dict(_script_entries(name))

        def write_file(key: str, value: Value) -> None:
            if key in places:
                with open_output(places[key]) as write:
                    write(encode(value, binary))
            elif "p" not in flags:
                raise InputError(name, f"names no file for {key}")

        yield write_file
        return
    archive, comma, script = name.partition(",") if "scp" in flags else (name, ",", "")
    if not comma:
        raise InputError(wspecifier, "needs two names, as in ark,scp:ali.ark,ali.scp")
    with ExitStack() as stack:
        index = stack.enter_context(open_output(script, flush="f" in flags)) if script else None
        write = stack.enter_context(open_output(archive, flush="f" in flags))
        size = 0

        def write_entry(key: str, value: Value) -> None:
            nonlocal size
            heading, body = _encoded(f"{key} "), encode(value, binary)
            write(heading + body)
            if index:
                index(_encoded(f"{key} {archive}:{size + len(heading)}\n"))
            size += len(heading) + len(body)

        yield write_entry


def _reading(rspecifier: str) -> tuple[set[str], str]:
    flags, name = _flags_and_name(rspecifier, _READING_FLAGS)
    if {"ark", "scp"} <= flags:
        raise InputError(rspecifier, "can be read as ark or as scp, but not as both")
    return flags, name


def _flags_and_name(specifier: str, known: frozenset[str]) -> tuple[set[str], str]:
    options, colon, name = specifier.partition(":")
    flags: set[str] = set()
    for flag in options.replace(",", " ").split() if colon else ():
        if flag == "b":
            flags.discard("t")
        elif flag in known or flag in ("ark", "scp"):
            flags.add(flag)
        elif flag.removeprefix("n") in known:
            flags.discard(flag[1:])
        else:
            raise InputError(specifier, f"has the unknown option {flag!r}")
    if not flags & {"ark", "scp"}:
        raise InputError(specifier, "must begin with ark: or scp:")
    return flags, name


def _archive_entries(cursor: Cursor, parse: Parser[Value]) -> Entries[Value]:
    cursor.accept(b"\xef\xbb\xbf")
    while word := cursor.word():
        if _CONTROL.search(word):
            raise cursor.error(f"is damaged or not an archive: it has {shown(word)} for a key")
        if cursor.data[cursor.position - 1] in b"\r\n":  # in text, the end of a line has meaning
            cursor.position -= 1
        key = _decoded(word)
        try:
            value = parse(cursor)
        except InputError as error:
            raise InputError(error.source, f"{error.cause} (at {key})") from None
        yield key, value


def _script_entries(name: str) -> Iterator[tuple[str, str]]:
    with open_input(name) as cursor:
        cursor.accept(b"\xef\xbb\xbf")
        number = 0
        while cursor.has(1):
            line, number = cursor.line(), number + 1
            fields = line.split(None, 1)
            if len(fields) == 1 or b"\0" in line:
                raise InputError(name, f"expected a key and a file, got {shown(line)}", number)
            if fields:
                yield _decoded(fields[0]), _decoded(fields[1].strip())


@contextmanager
def _forgiving(is_permissive: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not is_permissive:
            raise
        log.warning("%s", error)


def _decoded(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
