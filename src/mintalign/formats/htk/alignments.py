"""Alignments as HTK labels, in the layout of `HVite -m`: a phone a line, a word on its first."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.labels import (
    MLF_HEADER,
    UNITS_A_SECOND,
    Label,
    Level,
    format_entry,
    format_labels,
    read_labels,
    read_mlf,
)
from mintalign.formats.htk.names import read_htk_text
from mintalign.formats.timed import is_spoken, seconds
from mintalign.results import Alignment, Phone, Word

_PAUSE = Level("sil")
_PAUSE_NAMES = frozenset(["sil", "sp", "silB", "silE", "<s>", "</s>"])
_STATE_OF_PHONE = re.compile(r"(.+)\[(\d{1,5})\]")


def label_text(alignment: Alignment) -> str:
    """A label file that covers the whole recording, with `sil` wherever there is no word."""
    labels = []
    reached = 0
    for word in filter(is_spoken, alignment.words):
        if _units(word.start) > reached:
            labels.append(Label((_PAUSE, _PAUSE), reached, _units(word.start)))
            reached = _units(word.start)
        parts: Iterable[Word | Phone] = word.phones or [word]
        for place, part in enumerate(parts):
            if place and _units(part.start) > reached:  # as between the words of a number
                labels.append(Label((_PAUSE,), reached, _units(part.start)))
            levels = (Level(part.text), None if place else Level(word.text))
            labels.append(Label(levels, _units(part.start), _units(part.end)))
            reached = max(reached, _units(part.end))
    if _units(alignment.duration) > reached:
        labels.append(Label((_PAUSE, _PAUSE), reached, _units(alignment.duration)))
    return format_labels(labels)


def mlf_entry(name: str, alignment: Alignment) -> str:
    return format_entry(f"*/{name}.rec", label_text(alignment))


def read_alignments(path: PathLike) -> dict[str, Alignment]:
    """The words and phones in a label file or a master label file, with pauses left out.

    Labels of a single level are taken as words.
    """
    if not read_htk_text(path).lstrip().startswith(MLF_HEADER):
        return {Path(path).stem: _alignment(read_labels(path), path)}
    return {
        re.sub(r"^\*/|\.\w+$", "", pattern): _alignment(labels, path)
        for pattern, labels in read_mlf(path)
    }


def _units(time: float) -> int:
    return round(time * UNITS_A_SECOND)


def _alignment(labels: list[Label], source: PathLike) -> Alignment:
    for label in labels:
        if label.start is None or label.end is None or not 0 <= label.start <= label.end < 1e14:
            raise InputError(source, f"the label {label.name} needs a start time and then an end")
    depth = max((len(label.levels) for label in labels), default=1)
    words = []
    for name, part in _groups(labels, depth - 1):
        phones = [phone for phone in _phones(part, depth) if phone.end > phone.start]
        spoken = tuple(phone for phone in phones if phone.text not in _PAUSE_NAMES)
        if spoken:
            words.append(Word(name, spoken[0].start, spoken[-1].end, spoken if depth > 1 else ()))
    return Alignment(tuple(words), max((_timed("", [label]).end for label in labels), default=0.0))


def _phones(labels: list[Label], depth: int) -> list[Phone]:
    if depth > 1 and all(_STATE_OF_PHONE.fullmatch(label.name) for label in labels):
        return _phones_of_states(labels)
    return [_timed(name, part) for name, part in _groups(labels, max(depth - 2, 0))]


def _phones_of_states(labels: list[Label]) -> list[Phone]:
    """`HVite -f` alone writes `name[state]`. A phone begins at a new name, or again at state 2."""
    phones: list[tuple[str, list[Label]]] = []
    for label in labels:
        name, _, state = label.name.rpartition("[")
        if not phones or name != phones[-1][0] or state == "2]":
            phones.append((name, []))
        phones[-1][1].append(label)
    return [_timed(name, part) for name, part in phones]


def _groups(labels: list[Label], level: int) -> Iterator[tuple[str, list[Label]]]:
    """Each unit of one level, with the lines that it spans."""
    firsts = [(n, found) for n, label in enumerate(labels) for found in label.levels[level:][:1]]
    for (first, unit), (last, _) in zip(firsts, [*firsts[1:], (len(labels), None)], strict=False):
        yield unit.name if unit else "", labels[first:last]


def _timed(name: str, labels: list[Label]) -> Phone:
    start, end = (seconds((t or 0) / UNITS_A_SECOND) for t in (labels[0].start, labels[-1].end))
    return Phone(name, start, end)
