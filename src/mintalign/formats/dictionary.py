"""Pronouncing dictionaries as Kaldi, CMUdict, MFA and HTK write them, parsed on demand.

A line is `WORD [output] probabilities phones`, where only the word is required.
"""

import csv
import math
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text
from mintalign.formats.htk.names import split_names, unquote

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_VARIANT = re.compile(r"(?<=.)\([0-9]+\)$")
_COMMENT = re.compile(r";;|#+(\s|$)|//")
_ONE_FORM = str.maketrans("‘’‛ʼ`´′‐‑", "'''''''--", "\u00ad\u200b\u2060\ufeff")
_HEADING = re.compile(
    r"(words?|orthography|spelling)\s+(pron|phon|prob|transcr)\w{3,}.*|word\s+phones?", re.I
)
_SPREADSHEET_ROWS = {
    ",": re.compile(r'(?![0-9]+,[0-9]+\s)("[^"]+"|[^\s,;]+), ?[^\t]+$'),
    ";": re.compile(r'("[^"]+"|[^\s;]+); ?\S'),
    "\t": re.compile(r'[^\t]+\t(.*\t)?"[^"\t]+"\s*$'),
}
_KEY_END = re.compile(r"[\s(]")
_KEY_BYTES = 8
_WORD_END, _UNUSUAL = 0, 255


class SilenceColumns(NamedTuple):
    """The probability of a pause after a word, and factors for having one, or none, before it."""

    after: float
    before: float = 1.0
    none_before: float = 1.0


class Entry(NamedTuple):
    """One line. `output` is HTK's `[symbol]`: None if absent, and empty for `[]`."""

    word: str
    phones: tuple[str, ...]
    line: int
    output: str | None = None
    probability: float = 1.0
    silence: SilenceColumns | None = None


def fold(word: str) -> str:
    """One form for every case, apostrophe and encoding of accents that a word is typed in."""
    if word.isascii():
        return word.lower().replace("`", "'")
    return unicodedata.normalize("NFKD", word.translate(_ONE_FORM)).casefold()


def is_annotation(field: str) -> bool:
    """Whether a field after the word looks like a probability or an output symbol."""
    return _NUMBER.fullmatch(field) is not None or (field.startswith("[") and field.endswith("]"))


def read_dictionary(
    path: PathLike, *, encoding: str = "utf-8", htk: bool = False, phones: Container[str] = ()
) -> "Dictionary":
    """Open a dictionary.

    Args:
        htk: follow HTK's rules alone: quoting everywhere, and no comments, `WORD(2)` variants or
            silence columns.
        phones: names to take as phones even where they look like numbers or comments.
    """
    text = read_text(path, encoding)
    return Dictionary(text if htk else _without_table(text, path), path, htk=htk, phones=phones)


def _without_table(text: str, source: PathLike) -> str:
    """The same lines without the heading, separators and quotes that a spreadsheet saves."""
    opening = text[:4000].split("\n")[:40]
    rows = [line for line in opening if line.strip(",; \t") and not _COMMENT.match(line)]
    for separator, pattern in _SPREADSHEET_ROWS.items():
        if 2 * sum(pattern.match(row) is not None for row in rows) > len(rows):
            try:
                table = (next(csv.reader([line], delimiter=separator)) for line in text.split("\n"))
                text = "\n".join(map("\t".join, table))
            except csv.Error as error:
                raise InputError(source, f"is a table that cannot be read: {error}") from error
            break
    first_line = text[:200].partition("\n")[0]
    return text[len(first_line) :] if _HEADING.fullmatch(first_line.strip()) else text


class Dictionary:
    """Lines sorted by the first bytes of their word, so that only those asked for are parsed."""

    def __init__(
        self, text: str, source: PathLike, *, htk: bool = False, phones: Container[str] = ()
    ) -> None:
        self.source = source
        self.data = text.encode() + b"\n" * _KEY_BYTES
        self._htk = htk
        self._phones = phones
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))
        starts = np.concatenate(([0], ends[: 1 - _KEY_BYTES] + 1))
        keys, unusual = _line_keys(self.data, starts[:-1])
        keys[unusual] = 0
        order = np.argsort(keys, kind="stable")
        self._starts, self._order, self._keys = (
            array(column.dtype.char, column.tobytes()) for column in (starts, order, keys[order])
        )
        self._opened = {0}
        self._lines: dict[str, list[int]] = {}
        self._register(np.flatnonzero(unusual).tolist())

    def entries(self, word: str) -> list[Entry]:
        """The entries with exactly this spelling, in the file's order."""
        return [entry for entry in self.matches(word) if entry.word == word]

    def matches(self, word: str) -> list[Entry]:
        """The entries that `fold` to the same form as `word`, in the file's order."""
        folded = fold(word)
        head = _KEY_END.split(folded, 1)[0].encode(errors="replace")[:_KEY_BYTES]
        key = int.from_bytes(head.ljust(_KEY_BYTES, b"\0"))
        if key not in self._opened:
            self._register(
                self._order[bisect_left(self._keys, key) : bisect_right(self._keys, key)]
            )
            self._opened.add(key)
        return [self._entry(index) for index in sorted(set(self._lines.get(folded, ())))]

    def __iter__(self) -> Iterator[Entry]:
        indices = range(len(self._starts) - 1)
        return (
            self._entry(index) for index in indices if self._word(self._fields(self._line(index)))
        )

    def _line(self, index: int) -> str:
        return self.data[self._starts[index] : self._starts[index + 1]].decode()

    def _register(self, indices: Iterable[int]) -> None:
        for index in indices:
            if word := self._word(self._fields(self._line(index))):
                self._lines.setdefault(fold(word), []).append(index)

    def _word(self, fields: list[str]) -> str:
        """The word that a line defines, which is empty for a comment or a blank."""
        if not fields or self._htk:
            return fields[0] if fields else ""
        word = fields[0]
        if word.isalpha():
            return word
        return "" if _COMMENT.match(word) else _VARIANT.sub("", word)

    def _fields(self, line: str) -> list[str]:
        if not self._htk:
            fields = line.split()
            if "\t" in line and self._is_phrase(head := line.partition("\t")[0].split()):
                fields[: len(head)] = [" ".join(head)]
            if "\\" in line or '"' in line:
                return [name if name in self._phones else _unquoted(name) for name in fields]
            return fields
        try:
            return split_names(line)
        except ValueError:  # as in 'EM, where the apostrophe opens no quotation
            return line.split()

    def _is_phrase(self, head: list[str]) -> bool:
        """Whether the fields before a line's first tab are one entry, such as `New York`."""
        if len(head) < 2 or not self._phones or _COMMENT.match(head[0]):
            return False
        return not any(name in self._phones or is_annotation(name) for name in head[1:])

    def _entry(self, index: int) -> Entry:
        line = self._line(index)
        fields = self._fields(line)
        rest = fields[1:]
        if not self._htk and ("#" in line or ";" in line):
            rest = self._before_comment(rest)
        output = None
        if rest and rest[0].startswith("[") and rest[0].endswith("]"):
            output = None if rest[0] in self._phones else rest.pop(0)[1:-1]
        numbers: list[float] = []
        while rest and len(numbers) < (1 if self._htk else 4) and self._is_number(rest[0]):
            numbers.append(float(rest.pop(0).replace(",", ".")))
        if numbers:
            self._check(numbers, index + 1)
        silence = SilenceColumns(*numbers[1:]) if len(numbers) > 1 else None
        probability = numbers[0] if numbers else 1.0
        return Entry(self._word(fields), tuple(rest), index + 1, output, probability, silence)

    def _before_comment(self, fields: list[str]) -> list[str]:
        for place, field in enumerate(fields):
            if field.startswith(("#", ";")) and field not in self._phones:
                return fields[:place]
        return fields

    def _is_number(self, field: str) -> bool:
        return field not in self._phones and _NUMBER.fullmatch(field) is not None

    def _check(self, numbers: list[float], line: int) -> None:
        for probability in numbers[:2]:
            if not 0 <= probability <= 1:
                raise InputError(self.source, f"{probability:g} is no probability", line)
        if self._htk and numbers[0] == 0:
            raise InputError(self.source, "a pronunciation's probability must be above 0", line)
        for factor in numbers[2:]:
            if not 0 <= factor < math.inf:
                raise InputError(self.source, f"{factor:g} is no silence correction", line)


def _unquoted(field: str) -> str:
    """A field without HTK's escapes or double quotes. Apostrophes are part of the spelling."""
    quoted = len(field) > 2 and field[0] == field[-1] == '"'
    return unquote(field) if quoted or ("\\" in field and field[0] not in "\"'") else field


def _line_keys(data: bytes, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first bytes of each line's folded word as a number, and where those are not enough."""
    windows = np.ndarray(len(data) - _KEY_BYTES + 1, np.uint64, data, strides=(1,))
    heads = windows[starts].tobytes().translate(_KEY_FORM)
    columns = np.frombuffer(heads, np.uint8).reshape(-1, _KEY_BYTES).T.copy()
    for place in range(1, _KEY_BYTES):
        columns[place] *= columns[place - 1] != _WORD_END
    indented = (columns[0] == _WORD_END) & (np.frombuffer(data, np.uint8)[starts] != ord("\n"))
    unusual = (columns.max(axis=0) == _UNUSUAL) | (columns[0] == ord("'")) | indented
    return columns.T.copy().view(">u8").ravel().astype(np.uint64), unusual


def _key_form(byte: int) -> int:
    if byte > 127 or chr(byte) in '\\"':
        return _UNUSUAL
    return _WORD_END if chr(byte).isspace() or chr(byte) == "(" else ord(fold(chr(byte)))


_KEY_FORM = bytes(map(_key_form, range(256)))
