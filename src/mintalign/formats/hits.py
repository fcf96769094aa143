"""Keyword hits as TSV, CSV, JSON, a table or a TextGrid."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mintalign.formats.csv import inert, rows_text
from mintalign.formats.table import format_table
from mintalign.formats.textgrid import Interval, tiers_text
from mintalign.results import Hit, Seconds

DEFAULT_THRESHOLD = 0.5
COLUMNS = ("file", "keyword", "start", "end", "score")


class Found(NamedTuple):
    """The hits of one recording."""

    file: str
    duration: Seconds
    hits: Sequence[Hit]


def tsv_text(results: Iterable[Found], delimiter: str = "\t") -> Iterator[str]:
    yield rows_text([COLUMNS], delimiter)
    for found in results:
        rows = ((inert(file), inert(keyword), *rest) for file, keyword, *rest in _rows(found))
        yield rows_text(rows, delimiter)


def csv_text(results: Iterable[Found]) -> Iterator[str]:
    return tsv_text(results, ",")


def json_text(results: Iterable[Found]) -> Iterator[str]:
    """An array with one object a line."""
    yield "["
    rows = (row for found in results for row in _rows(found))
    for index, (file, keyword, *numbers) in enumerate(rows):
        fields = dict(zip(COLUMNS, (file, keyword, *map(float, numbers)), strict=True))
        yield (",\n" if index else "\n") + json.dumps(fields, ensure_ascii=False)
    yield "\n]\n"


def table_text(results: Iterable[Found]) -> Iterator[str]:
    yield format_table(COLUMNS, [row for found in results for row in _rows(found, 2)], "<<>>>")


def textgrid_text(results: Iterable[Found]) -> Iterator[str]:
    """For one recording. Keywords may overlap, so each has a tier, labelled with its scores."""
    for found in results:
        tiers: dict[str, list[Interval]] = {}
        for hit in found.hits:
            label = f"{hit.keyword} {hit.score:.2f}"
            tiers.setdefault(hit.keyword, []).append((hit.start, hit.end, label))
        yield tiers_text(sorted(tiers.items()) or [("keywords", [])], found.duration)


WRITERS: dict[str, Callable[[Iterable[Found]], Iterator[str]]] = {
    "tsv": tsv_text,
    "csv": csv_text,
    "json": json_text,
    "table": table_text,
    "textgrid": textgrid_text,
}


def _rows(found: Found, score_digits: int = 6) -> Iterator[tuple[str, ...]]:
    for hit in found.hits:
        score = f"{hit.score:.{score_digits}f}"
        yield found.file, hit.keyword, f"{hit.start:.3f}", f"{hit.end:.3f}", score
