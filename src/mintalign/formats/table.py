"""Plain text for people to read: aligned columns, with nothing that a terminal would act on."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mintalign.results import Alignment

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


def alignment_table(name: str, alignment: "Alignment") -> str:
    """A title and a row for each word. Columns that would be empty are left out."""
    words = alignment.words
    columns = [
        ("start", ">", [f"{word.start:.3f}" for word in words]),
        ("end", ">", [f"{word.end:.3f}" for word in words]),
        ("speaker", "<", [word.speaker or "" for word in words]),
        ("word", "<", [word.text for word in words]),
        ("confidence", ">", [_fraction(word.confidence) for word in words]),
        ("mark", "<", ["" if w.kind == "word" else w.kind.replace("_", " ") for w in words]),
        ("phones", "<", [" ".join(phone.text for phone in word.phones) for word in words]),
    ]
    facts = [f"{alignment.duration:.2f} s"]
    if alignment.confidence is not None:
        facts.append(f"confidence {_fraction(alignment.confidence)}")
    if alignment.status != "ok":
        facts.append(alignment.status)
    title = f"{printable(name)}: {', '.join(facts)}\n"
    if not words:
        return title
    header, sides, cells = zip(*(column for column in columns if any(column[2])), strict=True)
    return title + format_table(header, zip(*cells, strict=True), "".join(sides))


def _fraction(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _padded(cell: str, width: int, side: str) -> str:
    padding = " " * (width - _width(cell))
    return cell + padding if side == "<" else padding + cell


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
