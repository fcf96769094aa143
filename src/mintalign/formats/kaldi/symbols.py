"""Symbol tables such as phones.txt and words.txt."""

import re

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text

# Only ASCII blanks separate, as in Kaldi: a word may hold a no-break space.
_ENTRY = re.compile(r"^[ \t]*([^ \t\r\n]+)[ \t]+([0-9]{1,9})[ \t\r]*$", re.MULTILINE)


def read_symbols(path: PathLike, encoding: str = "utf-8") -> dict[str, int]:
    return parse_symbols(read_text(path, encoding), path)


def parse_symbols(text: str, source: PathLike) -> dict[str, int]:
    """Each symbol's number."""
    symbols = {symbol: int(number) for symbol, number in _ENTRY.findall(text)}
    lines = text.split("\n")
    if len(symbols) != len(lines) - lines.count(""):
        _check_lines(lines, symbols, source)
    return symbols


def _check_lines(lines: list[str], symbols: dict[str, int], source: PathLike) -> None:
    for number, line in enumerate(lines, 1):
        entry = _ENTRY.match(line)
        if entry is None and line.strip():
            raise InputError(source, f"expected a symbol and its number, got {line[:40]!r}", number)
        if entry and symbols[entry[1]] != int(entry[2]):
            raise InputError(source, f"the symbol {entry[1]} has two numbers", number)
