"""A position in bytes that come from memory or, as they are needed, from a pipe."""

import re
import struct
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from mintalign.errors import InputError
from mintalign.formats.files import PathLike

_LONGEST_WORD = 4096
_LINE_END = re.compile(rb"\r\n?|\n")
_WORD = re.compile(rb"\s*+(\S{1,%d}+)\s" % _LONGEST_WORD)


class Cursor:
    """Reads forward through `data`, then through what `more` returns until that is empty.

    Memory follows the bytes that really arrive, so a size that lies costs nothing.
    """

    def __init__(
        self, data: bytes, source: PathLike, more: Callable[[], bytes] | None = None
    ) -> None:
        self.data = data
        self.position = 0
        self.source = source
        self._more = more
        self._dropped = 0

    @property
    def offset(self) -> int:
        """The bytes consumed since the start."""
        return self._dropped + self.position

    def error(self, cause: str) -> InputError:
        return InputError(self.source, cause)

    def has(self, count: int) -> bool:
        """Whether `count` more bytes exist. May replace `data` and `position`."""
        missing = count - (len(self.data) - self.position)
        if missing > 0 and self._more is not None:
            parts = [self.data[self.position :]]
            while missing > 0 and (part := self._more()):
                parts.append(part)
                missing -= len(part)
            self._dropped += self.position
            self.data, self.position = b"".join(parts), 0
        return missing <= 0

    def require(self, count: int) -> None:
        if count < 0:
            raise self.error(f"holds a negative size before byte {self.offset}; it is damaged")
        if not self.has(count):
            raise self.error("ends too soon; it was cut short or is damaged")

    def peek(self, count: int) -> bytes:
        self.has(count)
        return self.data[self.position : self.position + count]

    def accept(self, prefix: bytes) -> bool:
        """Consume `prefix` if it comes next."""
        found = self.peek(len(prefix)) == prefix
        if found:
            self.position += len(prefix)
        return found

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            self.require(count)
        self.position += count
        return self.data[self.position - count : self.position]

    def unpack(self, layout: struct.Struct) -> tuple:
        return layout.unpack(self.take(layout.size))

    def array(self, dtype: DTypeLike, count: int) -> np.ndarray:
        return np.frombuffer(self.take(count * np.dtype(dtype).itemsize), dtype)

    def word(self) -> bytes:
        """The next run of non-blank bytes, or none at the end. One blank after it is consumed."""
        while (match := _WORD.match(self.data, self.position)) is None:
            unfinished = self.data[self.position :].lstrip()
            self.position = len(self.data) - len(unfinished)
            if len(unfinished) > _LONGEST_WORD or not self.has(len(unfinished) + 1):
                return self.take(min(len(unfinished), _LONGEST_WORD))
        self.position = match.end()
        return match[1]

    def until(self, end: bytes | re.Pattern[bytes]) -> bytes | None:
        """The bytes before the next `end`, which is consumed too; None if there is no `end`."""
        pattern = re.compile(re.escape(end)) if isinstance(end, bytes) else end
        while (match := pattern.search(self.data, self.position)) is None:
            known = len(self.data) - self.position
            self.has(known + known // 4 + 1)  # growing by a share keeps the searches linear
            if len(self.data) - self.position == known:
                return None
        before = self.data[self.position : match.start()]
        self.position = match.end()
        return before

    def rest(self) -> bytes:
        self.has(2**62)
        return self.take(len(self.data) - self.position)

    def line(self) -> bytes:
        line = self.until(_LINE_END)
        return self.rest() if line is None else line


def shown(raw: bytes) -> str:
    """A few of a file's bytes, fit for a one-line message."""
    return repr(raw[:30])[1:] if raw else "the end of the file"
