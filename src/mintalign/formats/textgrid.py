"""Praat's TextGrids: alignments out and in, and transcripts with a tier a speaker."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_bytes, read_text
from mintalign.formats.timed import Turn, by_speaker, seconds
from mintalign.results import Alignment, Phone, Seconds, Word

Interval: TypeAlias = tuple[Seconds, Seconds, str]
Tier: TypeAlias = tuple[str, list[Interval]]

_SLIVER = 0.001  # what a word of no length is given, since Praat has no empty intervals
_ALIGNED_TIER = re.compile(r"(?:(.*?) - )?(word|phone|mark)s?", re.IGNORECASE)
_TIER_COUNT = re.compile(r"<exists>\s*(?:size ?= ?)?(\d{1,9})\b")
_TIER_SIZE = re.compile(r'"(?:Interval|Text)Tier"[ \t]*\n(?:.*\n){3}[^\d\n]*(\d{1,9})[ \t]*\n')


def textgrid_text(alignment: Alignment) -> str:
    """Tiers `words` and `phones`, and `marks` if any word is not an ordinary one."""
    speakers = by_speaker(alignment.words) or {None: []}
    tiers = [
        (f"{speaker} - {name}" if len(speakers) > 1 else name, intervals)
        for speaker, words in speakers.items()
        for name, intervals in _speaker_tiers(words, alignment.duration)
    ]
    return tiers_text(tiers, alignment.duration)


def tiers_text(tiers: Sequence[Tier], duration: Seconds) -> str:
    """Intervals are in order; the time between them is filled with empty ones.

    Written here because praatio's writer takes four times as long, which shows in a corpus run.
    """
    end = _number(duration)
    lines = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
        f"xmin = 0\nxmax = {end}\ntiers? <exists>\nsize = {len(tiers)}\nitem []:\n"
    ]
    for number, (name, intervals) in enumerate(tiers, 1):
        body = list(_interval_lines(intervals, end))
        lines.append(
            f'    item [{number}]:\n        class = "IntervalTier"\n'
            f'        name = "{_escaped(name)}"\n        xmin = 0\n        xmax = {end}\n'
            f"        intervals: size = {len(body)}\n"
        )
        lines += body
    return "".join(lines)


def _speaker_tiers(words: Sequence[Word], duration: Seconds) -> Iterator[Tier]:
    spans = _with_room([(word.start, word.end) for word in words], duration)
    placed = list(zip(words, spans, strict=True))
    yield "words", [(*span, word.text) for word, span in placed if word.kind != "gap"]
    yield (
        "phones",
        [
            (max(phone.start, start), min(phone.end, end), phone.text)
            for word, (start, end) in placed
            for phone in word.phones
        ],
    )
    marks = [(*span, word.kind.replace("_", " ")) for word, span in placed if word.kind != "word"]
    if marks:
        yield "marks", marks


def _with_room(
    spans: list[tuple[Seconds, Seconds]], duration: Seconds
) -> list[tuple[Seconds, Seconds]]:
    """Give every span some length, taking it from what follows or, at the end, what precedes."""
    # However many there are in a row, together they move a neighbour by one sliver at most.
    sliver = max(_SLIVER / max(sum(end <= start for start, end in spans), 1), 2e-7)
    pushed, floor = [], 0.0
    for start, end in spans:
        start = max(start, floor)
        floor = max(end, start + sliver)
        pushed.append((start, floor))
    fitted, ceiling = [], duration
    for start, end in reversed(pushed):
        end = min(end, ceiling)
        ceiling = min(start, end - sliver)
        fitted.append((ceiling, end))
    return fitted[::-1]


def _interval_lines(intervals: list[Interval], duration: str) -> Iterator[str]:
    filled, reached, reached_text = [], 0.0, "0"
    for start, end, label in intervals:
        if start > reached + 1e-7:
            filled.append((reached_text, reached_text := _number(start), ""))
            reached = start
        if end > reached + 1e-7:
            filled.append((reached_text, reached_text := _number(end), _escaped(label)))
            reached = end
    if reached_text != duration or not filled:
        filled.append((reached_text, duration, ""))
    for number, (xmin, xmax, text) in enumerate(filled, 1):
        yield (
            f"        intervals [{number}]:\n            xmin = {xmin}\n"
            f'            xmax = {xmax}\n            text = "{text}"\n'
        )


@lru_cache(1 << 15)  # the files of a corpus share most of their times
def _number(time: Seconds) -> str:
    return f"{time:.9f}".rstrip("0").rstrip(".")


def _escaped(text: str) -> str:
    return text.replace('"', '""')


def read_textgrid(path: PathLike, encoding: str = "utf-8") -> Alignment:
    """An alignment from tiers named as ours and MFA's are: `words`, or `Ann - words`."""
    duration, tiers = _read_tiers(path, encoding)
    words = _aligned_words(tiers)
    if words is None:
        names = ", ".join(name for name, _ in tiers) or "none"
        raise InputError(path, f"has no tier named words; its interval tiers are: {names}")
    return Alignment(tuple(sorted(words, key=lambda word: word.start)), duration)


def read_turns(path: PathLike, encoding: str = "utf-8") -> list[Turn]:
    """The utterances of a TextGrid with a tier a speaker, or the text of an aligned one."""
    duration, tiers = _read_tiers(path, encoding)
    words = _aligned_words(tiers)
    if words is not None and any(word.phones for word in words):
        speakers = by_speaker(words)
        if len(speakers) > 1:
            raise InputError(path, "is an alignment of several speakers; give their utterances")
        return [Turn(0.0, duration, " ".join(word.text for word in words))]
    return [
        Turn(start, end, text, name)
        for name, intervals in tiers
        if name.lower() != "notes"
        for start, end, text in intervals
    ]


def _aligned_words(tiers: list[Tier]) -> list[Word] | None:
    named = {
        (match[1], match[2].lower()): intervals
        for name, intervals in tiers
        if (match := _ALIGNED_TIER.fullmatch(name))
    }
    speakers = [speaker for speaker, kind in named if kind == "word"]
    words = []
    for speaker in speakers:
        phones = [Phone(text, start, end) for start, end, text in named.get((speaker, "phone"), ())]
        middles = [(phone.start + phone.end) / 2 for phone in phones]
        missing = {
            start for start, _, text in named.get((speaker, "mark"), ()) if text == "not found"
        }
        for start, end, text in named[speaker, "word"]:
            own = tuple(phones[bisect_left(middles, start) : bisect_left(middles, end)])
            found = start not in missing
            words.append(
                Word(text, start, end, own, kind="word" if found else "not_found", speaker=speaker)
            )
    return words if speakers else None


def _read_tiers(path: PathLike, encoding: str) -> tuple[Seconds, list[Tier]]:
    """The duration, and the interval tiers without their empty intervals."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    text = _praat_text(path, encoding)
    try:
        grid = parseTextgridStr(_shielded(text), includeEmptyIntervals=True)
    except (PraatioException, ValueError, IndexError, OverflowError) as error:
        raise InputError(path, "is a damaged TextGrid: a time or a text is missing") from error
    # praatio takes whatever it finds, so a file that was cut short would lose its end unnoticed.
    sizes = [len(tier["entries"]) for tier in grid["tiers"]]
    declared = [int(size) for size in _TIER_SIZE.findall(text)]
    if sizes != declared or _TIER_COUNT.findall(text)[:1] != [str(len(sizes))]:
        raise InputError(path, "is a damaged TextGrid: it does not hold what its sizes announce")
    try:
        tiers = [
            (tier["name"].replace("\0", "["), _intervals(tier["name"], tier["entries"]))
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
        ]
        return seconds(grid["xmax"]), tiers
    except ValueError as error:
        raise InputError(path, str(error)) from error


def _praat_text(path: PathLike, encoding: str) -> str:
    head = read_bytes(path)[:12]
    if head == b"ooBinaryFile":
        raise InputError(path, "is a binary TextGrid; save it from Praat as a text file")
    wide = head.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    text = read_text(path, "utf-16" if wide else encoding).replace("\xa0", " ").strip()
    if not re.match(r'File type ?= ?"ooTextFile[^\n]*\s+(Object class ?= ?)?"TextGrid"', text):
        raise InputError(path, "is not a TextGrid")
    # praatio finds the header's fields by line number.
    first, second, rest = [*re.sub(r"\n\s*\n", "\n", text).split("\n", 2), ""][:3]
    return f"{first}\n{second}\n\n{rest}\n"


def _shielded(text: str) -> str:
    """Hide from praatio what it would misread: `item [laughs]` in a text, exponents, and signs."""
    text = re.sub(r"(item ?|intervals ?|points ?)\[(?!\d*\] ?:)", "\\1\0", text)
    text = re.sub(r"(?m)(?<=xmin = |xmax = )\d\.?\d*e-\d+(?= *$)", _plain, text)
    return re.sub(r"(?m)^( *xmin ?= ?)-[.\d]+", r"\g<1>0", text)


def _plain(number: re.Match[str]) -> str:
    return f"{float(number[0]):.12f}"


def _intervals(name: str, entries: list[tuple[str, str, str]]) -> list[Interval]:
    intervals = sorted(
        (seconds(start), seconds(end), " ".join(text.replace("\0", "[").split()))
        for start, end, text in entries
        if text.strip()
    )
    reached = 0.0
    for start, end, _ in intervals:
        if not reached - 1e-6 <= start <= end:
            raise ValueError(f"tier {name} has an overlapping or reversed interval at {start} s")
        reached = end
    return intervals
