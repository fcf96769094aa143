"""Plain text for people to read: aligned columns, with nothing that a terminal would act on."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> str:
    """`align` has a `<` or a `>` for each column."""
    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(_padded, row, widths, align)).rstrip() + "\n" for row in table)
    return "".join(lines)


def _padded(cell: str, width: int, side: str) -> str:
    padding = " " * (width - _width(cell))
    return cell + padding if side == "<" else padding + cell


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
