"""Tables for spreadsheets and R."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from mintalign.results import Alignment, Phone, Word

_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


def inert(text: str) -> str:
    """`text` as a cell that no spreadsheet runs as a formula."""
    return "'" + text if text.startswith(_FORMULA_MARKS) and len(text) > 1 else text


def rows_text(rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def csv_text(name: str, alignment: Alignment) -> str:
    """A row for each word, and after it one for each of its phones. The header is the format's."""
    return rows_text(_rows(inert(name), alignment))


def _rows(name: str, alignment: Alignment) -> Iterator[tuple[str, ...]]:
    for word in alignment.words:
        speaker, text = inert(word.speaker or ""), inert(word.text)
        yield name, speaker, "word", *_measures(word), text, word.kind
        for phone in word.phones:
            yield name, speaker, "phone", *_measures(phone), text, word.kind


def _measures(item: Word | Phone) -> tuple[str, ...]:
    confidence = "" if item.confidence is None else f"{item.confidence:.3f}"
    return f"{item.start:.4f}", f"{item.end:.4f}", inert(item.text), f"{item.score:.3f}", confidence
