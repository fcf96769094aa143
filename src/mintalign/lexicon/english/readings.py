"""The English readings of a written token: its numbers, abbreviations and signs as words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mintalign.formats.dictionary import fold
from mintalign.lexicon.english import numbers
from mintalign.lexicon.english.abbreviations import (
    AFTER_NUMBER,
    ALWAYS,
    BEFORE_NUMBER,
    SIGNS,
    WITH_FULL_STOP,
)
from mintalign.lexicon.english.numbers import CURRENCIES, MONTHS, chain

_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_SCALE_WORDS = ("thousand", "million", "billion", "trillion")
_NUMBERED = ("chapter", "part", "book", "volume", "act", "scene", "war")
_MONTH_NAMES = {name for month in MONTHS for name in (month, month[:3])} | {"sept"}
_ROMAN = re.compile(r"(?=[ivxl])(xl|l?x{0,3})(ix|iv|v?i{0,3})")
_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
_PIECE = re.compile(
    rf"""
      (?P<currency>[{"".join(CURRENCIES)}])(?P<amount>{_NUMBER})(?P<scale>(?:bn|[kmb])\b)?
    | (?P<date>(?:[0-9]{{4}}-[01][0-9]-[0-3][0-9]
        | [0-3]?[0-9]/[0-3]?[0-9]/(?:[12][0-9])?[0-9]{{2}})\b)
    | (?P<hours>[012]?[0-9]):(?P<minutes>[0-5][0-9])(?![0-9])
    | (?P<above>[0-9]{{1,3}})[/⁄](?P<below>[0-9]{{1,3}})(?![0-9])
    | (?P<ordinal>[0-9][0-9,]{{0,14}})(?:st|nd|rd|th)\b
    | (?P<plural>[0-9]{{1,3}}0)'?s\b
    | (?P<number>{_NUMBER})
    | (?P<word>km/h|[^\W\d_](?:(?:[^\W\d_]|[\u0300-\u036f']|(?<=\b\w)\.(?=[^\W\d_]\b))*))
    | (?P<foreign_digits>\d+)
    | (?P<mark>\S)
    """,
    re.VERBOSE,
)
_BETWEEN_NUMBERS = {"-": ["to", ""], "–": ["to", ""], ":": ["to", ""], ".": ["point", "dot", ""]}
_BETWEEN_WORDS = {"/": ["", "slash", "or", "per"], ".": ["", "dot"]}
_LEADING = {"-": ["", "minus", "negative"], "−": ["minus", "negative"], "#": ["number", ""]}


class Neighbours(NamedTuple):
    """The folded tokens on each side, where they can change a reading. Else they are empty."""

    before: str = ""
    after: str = ""


ALONE = Neighbours()


def neighbours_of(texts: list[str]) -> list[Neighbours]:
    """Only numerals and the tokens beside them depend on their neighbours."""
    found = [ALONE] * len(texts)
    padded = ["", *texts, ""]
    for place, text in enumerate(texts):
        if text.lower() in _NUMBERED or (not text.isalpha() and any(map(str.isdecimal, text))):
            for near in range(max(0, place - 1), min(len(texts), place + 2)):
                found[near] = Neighbours(fold(padded[near]), fold(padded[near + 2]))
    return found


def may_expand(word: str) -> bool:
    """Whether a folded token of only letters can have a reading besides its own."""
    return word in ALWAYS or (word != "i" and _ROMAN.fullmatch(word) is not None)


def expansions(word: str, neighbours: Neighbours, *, stop: bool, capitals: bool) -> list[str]:
    """What a folded word may stand for. `stop` says that a full stop follows it."""
    before, after = neighbours
    tables = [ALWAYS]
    tables += [WITH_FULL_STOP] if stop else []
    tables += [BEFORE_NUMBER] if after[:1].isdecimal() else []
    tables += [AFTER_NUMBER] if before[-1:].isdecimal() or before.endswith("°") else []
    found = [each for table in tables if word in table for each in table[word].split("|")]
    if _ROMAN.fullmatch(word) and (before in _NUMBERED or (capitals and word not in ("i", "l"))):
        found += numbers.roman(word)
    if word in _SCALE_WORDS and before[:1] in CURRENCIES:  # $3 million is three million dollars
        found += chain([word], SIGNS[before[0]].split("|"))
    return found


def pieces(text: str, neighbours: Neighbours, *, capitals: bool) -> Iterator[list[str]]:
    """The alternative readings of each part of a folded token. An empty one is silent."""
    for match in _PIECE.finditer(text):
        start, end = match.span()
        left, right = text[max(0, start - 1) : start], text[end : end + 1]
        if word := match["word"]:
            word = word.rstrip("'")
            beside = Neighbours(left if left.isdecimal() or left == "°" else neighbours.before)
            other = expansions(word, beside, stop=right == ".", capitals=capitals)
            yield [*other, word.replace(".", " ")]
        elif match["foreign_digits"]:
            yield [match[0]]
        elif mark := match["mark"]:
            yield _mark(mark, left, right)
        else:
            yield _numeral(match, neighbours)


def _mark(mark: str, left: str, right: str) -> list[str]:
    if mark in SIGNS:
        return SIGNS[mark].split("|")
    if right.isdecimal() or (right and right in CURRENCIES):
        table = _BETWEEN_NUMBERS if left.isdecimal() else _LEADING
        return [""] if left.isalpha() else table.get(mark, [""])
    return _BETWEEN_WORDS.get(mark, [""]) if left.isalnum() and right.isalnum() else [""]


def _numeral(match: re.Match[str], neighbours: Neighbours) -> list[str]:
    before, after = (each.strip(".,;:!?") for each in neighbours)
    if match["currency"] and after in _SCALE_WORDS:
        return numbers.quantity(match["amount"])
    if match["currency"]:
        return numbers.money(match["currency"], match["amount"], _SCALES.get(match["scale"], ""))
    if match["date"]:
        return _date(re.split("[-/]", match["date"]))
    if match["hours"]:
        return numbers.time_of_day(match["hours"], match["minutes"])
    if match["above"]:
        return numbers.fraction(int(match["above"]), int(match["below"]))
    if match["plural"]:
        return numbers.plural(match["plural"])
    written = match["ordinal"] or match["number"]
    is_day = (
        len(written) <= 2 and written.isdecimal() and not _MONTH_NAMES.isdisjoint((before, after))
    )
    readings = [] if match["ordinal"] else numbers.number(written)
    if match["ordinal"] or is_day:
        nth = numbers.ordinal(int(written.replace(",", "")))
        of = ["", "of"] if after in _MONTH_NAMES else [""]
        readings += chain(["", "the"], nth, of) if is_day else nth
    return readings


def _date(fields: list[str]) -> list[str]:
    first, second, third = fields
    if len(first) == 4:
        named = numbers.date(first, int(second), int(third))
    else:
        named = numbers.date(third, int(first), int(second))
        named += numbers.date(third, int(second), int(first))
    return named + chain(*(numbers.number(field)[:1] for field in fields))
