"""SubRip (SRT) and WebVTT subtitles, as transcripts and as output."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text
from mintalign.formats.timed import Turn, by_speaker, is_spoken
from mintalign.results import Alignment, Seconds, Word

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"{_TIME} *--> *{_TIME}(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>\s][^<>]*)>")
# Only the formats' own tags: <noise> and {cough} belong to the transcript.
_MARKUP = re.compile(
    r"<rt>[^<]*</rt>|</?(?:[bciuv]|font|lang|ruby)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
_LINE_LENGTH = 42
_LONGEST_CUE = 7.0
_PAUSE_BETWEEN_CUES = 0.7


def read_cues(path: PathLike, encoding: str = "utf-8") -> list[Turn]:
    """The cues of either format without their markup. WebVTT's voices are the speakers."""
    lines = [line.strip() for line in read_text(path, encoding).split("\n")]
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT")
    timings = [number for number, line in enumerate(lines) if _is_timing(line, is_vtt)]
    if not timings:
        raise InputError(path, "has no subtitles: no line such as 00:00:01,000 --> 00:00:04,000")
    cues = []
    for here, following in pairwise([*timings, len(lines)]):
        match = _TIMING.fullmatch(lines[here])
        if match is None:
            raise InputError(path, "expected times as in 00:00:01,000 --> 00:00:04,000", here + 1)
        start, end = _seconds(*match.groups()[:4]), _seconds(*match.groups()[4:])
        if end < start:
            raise InputError(path, "this cue ends before it starts", here + 1)
        body = _cue_lines(lines[here + 1 : following], is_vtt, is_last=following == len(lines))
        cues += [Turn(start, end, text, voice) for voice, text in _voices(" ".join(body))]
    return cues


def _is_timing(line: str, is_vtt: bool) -> bool:
    """Also true of a mistyped one, which must not pass for the last cue's text."""
    return (is_vtt and "-->" in line) or bool(re.match(r"-?\d+:\d+[\d:.,]*\s*[-–—]+\s*>", line))


def _seconds(hours: str | None, minutes: str, whole: str, fraction: str | None) -> Seconds:
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(whole)}.{fraction or 0}")


def _cue_lines(lines: list[str], is_vtt: bool, is_last: bool) -> list[str]:
    """The lines between two timings, less the next cue's number, name or notes."""
    if is_vtt:
        if len(lines) > 2 and not lines[0] and not lines[1].startswith("NOTE"):
            lines = lines[1:]  # automatic captions start with a blank line
        if "" in lines:
            return lines[: lines.index("")]
    written = list(filter(None, lines))
    numbered = written and written[-1].isdecimal() and not is_last
    return written[:-1] if numbered and (lines[-1] or len(written) > 1) else written


def _voices(text: str) -> Iterator[tuple[str | None, str]]:
    parts = _VOICE.split(text)
    voices = [None, *(html.unescape(name.strip()) for name in parts[1::2])]
    for voice, marked in zip(voices, parts[::2], strict=True):
        bare = _MARKUP.sub("", marked)
        bare = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), bare)
        if any(map(str.isalnum, bare)):
            yield voice, " ".join(bare.replace("\u2060", "").split())


def srt_text(alignment: Alignment) -> str:
    blocks = []
    for number, cue in enumerate(_cues(alignment), 1):
        # SRT has no escapes; an invisible word joiner keeps players from seeing a tag or a timing.
        text = re.sub(r"<|&(?=#?\w+;)|\{(?=\\)|--(?=>)", "\\g<0>\u2060", cue.text)
        blocks.append(f"{number}\n{_timing(cue, ',')}\n{text}\n\n")
    return "".join(blocks)


def vtt_text(alignment: Alignment) -> str:
    blocks = ["WEBVTT\n\n"]
    for cue in _cues(alignment):
        voice = f"<v {html.escape(cue.speaker, quote=False)}>" if cue.speaker else ""
        blocks.append(f"{_timing(cue, '.')}\n{voice}{html.escape(cue.text, quote=False)}\n\n")
    return "".join(blocks)


def _cues(alignment: Alignment) -> list[Turn]:
    cues = []
    for speaker, words in by_speaker(filter(is_spoken, alignment.words)).items():
        for phrase in _phrases(words):
            for part in _fitting(phrase):
                cues.append(Turn(part[0].start, part[-1].end, _wrapped(part), speaker))
    return sorted(cues, key=lambda cue: cue.start)


def _phrases(words: list[Word]) -> Iterator[list[Word]]:
    """Cut at long pauses, and at the ends of sentences that fill some of a line."""
    phrase: list[Word] = []
    for word in words:
        if phrase:
            paused = word.start - phrase[-1].end >= _PAUSE_BETWEEN_CUES
            if paused or (len(phrase) > 3 and _ends_sentence(phrase[-1].text)):
                yield phrase
                phrase = []
        phrase.append(word)
    yield phrase


def _ends_sentence(text: str) -> bool:
    text = text.rstrip("\"'”’»)")
    is_title = len(text) <= 4 and text[:1].isupper()  # Dr., Mrs., J.
    return text.endswith(("?", "!", "…", "。")) or (text.endswith(".") and not is_title)


def _fitting(words: list[Word]) -> Iterator[list[Word]]:
    """Halve at the clearest break near the middle until each part fits on two lines."""
    length = sum(len(word.text) + 1 for word in words)
    brief = words[-1].end - words[0].start <= _LONGEST_CUE
    if len(words) == 1 or (brief and length <= 2 * _LINE_LENGTH - 6):
        yield words
        return

    def clearness(cut: int) -> float:
        punctuated = not words[cut - 1].text[-1:].isalnum()
        pause = words[cut].start - words[cut - 1].end
        return pause + 0.3 * punctuated - 0.2 * abs(cut / len(words) - 0.5)

    margin = max(len(words) // 4, 1)
    cut = max(range(margin, len(words) - margin + 1), key=clearness)
    yield from _fitting(words[:cut])
    yield from _fitting(words[cut:])


def _wrapped(words: list[Word]) -> str:
    """One line, or two of nearly equal length."""
    text = " ".join(part for word in words for part in word.text.split())
    spaces = [place for place, letter in enumerate(text) if letter == " "]
    if len(text) <= _LINE_LENGTH or not spaces:
        return text
    cut = min(spaces, key=lambda place: abs(2 * place - len(text)))
    return f"{text[:cut]}\n{text[cut + 1 :]}"


def _timing(cue: Turn, point: str) -> str:
    def stamp(time: Seconds) -> str:
        minutes, milliseconds = divmod(int(time * 1000 + 1e-6), 60_000)
        whole, fraction = divmod(milliseconds, 1000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{whole:02}{point}{fraction:03}"

    return f"{stamp(cue.start)} --> {stamp(cue.end)}"
