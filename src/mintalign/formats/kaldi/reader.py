"""The tokens and numbers that all of Kaldi's objects are made of, in binary or in text."""

import re
import struct

import numpy as np

from mintalign.arrays import Ints
from mintalign.errors import InputError
from mintalign.formats.cursor import Cursor, shown

BINARY_MARK = b"\0B"
SIZED_INT = np.dtype([("size", "i1"), ("value", "<i4")])

_INTEGER = struct.Struct("<bi")
_SHORT_NUMBERS = re.compile(rb"\s*+(?:[0-9]{1,9}+(?:\s++|\Z))*+")
_REALS = {b"\4": struct.Struct("<f"), b"\x08": struct.Struct("<d")}


class Reader:
    """Reads one object, whose first bytes tell binary from text."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.is_binary = cursor.accept(BINARY_MARK)
        if not self.is_binary:
            cursor.accept(b"\xef\xbb\xbf")
        self.token = cursor.word

    def unexpected(self, wanted: str, found: bytes) -> InputError:
        cause = "is damaged or of another kind" if found else "was cut short"
        place = self.cursor.offset
        return self.cursor.error(f"{cause}: expected {wanted} at byte {place}, got {shown(found)}")

    def expect(self, *choices: bytes) -> bytes:
        token = self.token()
        if token not in choices:
            raise self.unexpected(" or ".join(choice.decode() for choice in choices), token)
        return token

    def integer(self) -> int:
        if not self.is_binary:
            return self.as_integer(self.token())
        size, value = self.cursor.unpack(_INTEGER)
        if size not in (4, -4):  # a negative size marks an unsigned number
            raise self.unexpected("an integer", _INTEGER.pack(size, value))
        return value

    def as_integer(self, token: bytes) -> int:
        if not token.removeprefix(b"-").isdigit() or len(token) > 11 or abs(int(token)) >= 2**31:
            raise self.unexpected("an integer", token)
        return int(token)

    def as_integers(self, text: bytes) -> Ints:
        if text.strip() and _SHORT_NUMBERS.fullmatch(text):
            return np.fromstring(text, np.int32, sep=" ")
        return np.array([self.as_integer(token) for token in text.split()], np.int32)

    def real(self) -> float:
        token = self.cursor.take(1) if self.is_binary else self.token()
        try:
            return self.cursor.unpack(_REALS[token])[0] if self.is_binary else float(token)
        except (KeyError, ValueError):
            raise self.unexpected("a number", token) from None

    def integers(self, count: int) -> Ints:
        """`count` integers that were written one by one."""
        if not self.is_binary:
            return np.array([self.integer() for _ in range(count)], np.int32)
        records = self.cursor.array(SIZED_INT, count)
        if (records["size"] != 4).any():
            raise self.unexpected("integers", records.tobytes())
        return records["value"].astype(np.int32)

    def integer_vector(self) -> Ints:
        if self.is_binary:
            return self.cursor.array("<i4", self.integer())
        self.expect(b"[")
        return self.as_integers(self.before_bracket())

    def before_bracket(self) -> bytes:
        text = self.cursor.until(b"]")
        if text is None:
            raise self.unexpected("]", b"")
        return text
