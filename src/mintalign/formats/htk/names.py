"""HTK's way to write a name: quotes, backslashes and octal bytes.

HTK's names are bytes. Here they are UTF-8, and bytes of any other encoding survive as surrogates.
"""

import re
from collections.abc import Iterator

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_bytes

NAME = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?:[^\s"'\\]|\\.)(?:[^\s\\]|\\.)*)"""
"""A quote matters only at the start of a name."""

_NAME_OR_FAULT = re.compile(rf"({NAME})|\S+", re.ASCII)
_PLAIN = re.compile(r"""[ !#-&(-\[\]-~\t\n]*""")
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_UNPRINTABLE = re.compile(rb"[^ -~]")


def read_htk_text(path: PathLike) -> str:
    """A text file as HTK takes it, in any encoding that extends ASCII."""
    data = read_bytes(path)
    if b"\0" in data:
        raise InputError(path, "is not plain text; if it is UTF-16, save it as UTF-8")
    return decode(data).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def escape_stray_bytes(text: str) -> str:
    """The same names in valid Unicode, with octal escapes for the bytes that are not UTF-8."""
    if text.isascii():
        return text
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\{encode(byte[0])[0]:03o}", text)


def split_names(line: str) -> list[str]:
    """The names on a line. Raises ValueError if a quote is left open."""
    if _PLAIN.fullmatch(line):
        return line.split()
    names = []
    for match in _NAME_OR_FAULT.finditer(line):
        if match[1] is None:
            raise ValueError(f"{match[0]} opens a quote that never closes; write \\{match[0]}")
        names.append(unquote(match[1]))
    return names


def split_lines(text: str, source: PathLike) -> Iterator[tuple[int, list[str]]]:
    """The number and the names of each line that is not blank."""
    split = str.split if _PLAIN.fullmatch(text) else split_names
    for number, line in enumerate(text.split("\n"), 1):
        try:
            names = split(line)
        except ValueError as error:
            raise InputError(source, str(error), number) from None
        if names:
            yield number, names


def unquote(written: str) -> str:
    """The name that a match of NAME stands for."""
    if written[0] in "\"'":
        written = written[1:-1]
    if "\\" not in written:
        return written
    return decode(_ESCAPE.sub(_escaped_byte, encode(written)))


def quote(name: str, mark: str = "", *, octal: bool = True) -> str:
    """`name` as HTK writes it: between `mark`s, or in whichever quotes it needs.

    With `octal`, each byte outside printable ASCII becomes an escape.
    """
    if not mark and (not name or name[0] in "\"'" or " " in name):
        mark = "'" if name.startswith('"') else '"'
    text = name.replace("\\", "\\\\")
    if mark:
        text = text.replace(mark, "\\" + mark)
    if not text.isprintable() or (octal and not text.isascii()):
        text = _UNPRINTABLE.sub(lambda byte: b"\\%03o" % ord(byte[0]), encode(text)).decode()
    return mark + text + mark


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _escaped_byte(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1]
