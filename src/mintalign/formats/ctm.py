"""NIST's CTM, `name channel start duration word [confidence]`, and Kaldi's `text`."""

from collections.abc import Iterable

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text
from mintalign.formats.timed import is_spoken, seconds
from mintalign.results import Alignment, Phone, Word


def ctm_text(name: str, alignment: Alignment) -> str:
    """A line for each word that was found."""
    return _lines(name, [word for word in alignment.words if is_spoken(word)])


def phone_ctm_text(name: str, alignment: Alignment) -> str:
    return _lines(name, sorted(alignment.phones, key=lambda phone: phone.start))


def kaldi_text(name: str, alignment: Alignment) -> str:
    return " ".join([_field(name), *(w.text for w in alignment.words if is_spoken(w))]) + "\n"


def _lines(name: str, items: Iterable[Word | Phone]) -> str:
    name = _field(name)
    lines = []
    for item in items:
        start, end = round(item.start, 4), round(item.end, 4)
        confidence = "" if item.confidence is None else f" {item.confidence:.3f}"
        lines.append(f"{name} 1 {start:.4f} {end - start:.4f} {_field(item.text)}{confidence}\n")
    return "".join(lines)


def _field(text: str) -> str:
    return "_".join(text.split()) or "_"


def read_ctm(path: PathLike, encoding: str = "utf-8") -> dict[str, Alignment]:
    """Each recording's words. A CTM does not hold durations, so they end with the last word."""
    recordings: dict[str, list[Word]] = {}
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith(";;"):
            continue
        if len(fields) < 5:
            raise InputError(path, "expected `name channel start duration word`", number)
        try:
            start, length = seconds(fields[2]), seconds(fields[3])
        except ValueError as error:
            raise InputError(path, str(error), number) from error
        word = Word(fields[4], start, round(start + length, 9), confidence=_confidence(fields[5:]))
        recordings.setdefault(fields[0], []).append(word)
    return {
        name: Alignment(tuple(sorted(words, key=lambda w: w.start)), max(w.end for w in words))
        for name, words in recordings.items()
    }


def _confidence(fields: list[str]) -> float | None:
    """Other tools put `NA` or a log score in this column."""
    try:
        value = float(fields[0])
    except (IndexError, ValueError):
        return None
    return value if 0 <= value <= 1 else None
