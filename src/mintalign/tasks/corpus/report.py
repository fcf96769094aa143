"""What a run says about each recording."""

from collections.abc import Generator, Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from mintalign.formats.csv import inert, rows_text
from mintalign.formats.table import printable
from mintalign.results import Alignment, Seconds

Status: TypeAlias = Literal["ok", "mismatch", "failed", "kept"]
"""`kept` means that a file of someone else's stands where the result would go."""

_HEADER = "recording status confidence duration words not_found gaps unknown_words message"


class Row(NamedTuple):
    """`unknown` holds a dictionary line for each word that the dictionary lacks."""

    name: str
    status: Status
    confidence: float | None = None
    duration: Seconds | None = None
    words: int | None = None
    not_found: int | None = None
    gaps: int | None = None
    unknown: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    is_resumed: bool = False


Rows: TypeAlias = Generator[Row, None, None]


def row_of(name: str, alignment: Alignment) -> Row:
    kinds = [word.kind for word in alignment.words]
    return Row(
        name,
        alignment.status,
        None if alignment.confidence is None else round(alignment.confidence, 3),
        round(alignment.duration, 3),
        len(kinds) - kinds.count("gap"),
        kinds.count("not_found"),
        kinds.count("gap"),
        tuple(f"{word}\t{' '.join(phones)}" for word, phones in alignment.unknown),
    )


def unknown_words(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(line.partition("\t")[0] for line in lines))


def report_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    """A table with tabs between its columns."""
    yield rows_text([_HEADER.split()], "\t").encode()
    for row in rows:
        texts = row.name, " ".join(unknown_words(row.unknown)), "; ".join(row.messages)
        name, unknown, message = (inert(printable(text)) for text in texts)
        counts = row.words, row.not_found, row.gaps
        cells = name, row.status, row.confidence, row.duration, *counts, unknown, message
        yield rows_text([cells], "\t").encode()


def dictionary_lines(unknown: Iterable[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode(errors="replace") for line in sorted(unknown))
