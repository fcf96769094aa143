"""Where a transcript's tokens begin and end."""

import re
import unicodedata
from collections.abc import Callable, Iterator

_BRACKETED = r"\[[^][\n]{1,80}\]|<[^<>\s][^<>\n]{0,79}>|\{[^{}\n]{1,80}\}"
_STAGE_DIRECTION = (
    r"[(*]{1,2}(?:laugh|cough|sigh|chuckl|sniff|applause|music|noise|inaudible|unintelligible"
    r"|crosstalk|clears throat)(?:s|es|ing|ter)?[)*]{1,2}"
)
_NOISE = re.compile(rf"[^\w\s]{{0,3}}?(?:{_BRACKETED}|{_STAGE_DIRECTION})[^\w\s<[{{]{{0,4}}", re.I)
_MAY_HAVE_NOISE = re.compile(r"[\[<{(*]")
_MARKUP = re.compile(r"</?[sibu]>")
_CLOCK = r"\d{1,2}(?::\d\d){1,2}(?:[.,]\d{1,3})?"
_TIME_STAMP = re.compile(rf"\[{_CLOCK}(?: ?(?:-->|-|–) ?{_CLOCK})?\]|\(\d\d:\d\d:\d\d\)")
_EDITED_LETTERS = re.compile(r"\W*\[\w{1,3}\]\W*")  # as in [T]he
# A dash or an ellipsis parts two words as a space does. One between digits makes a range.
_AFTER_BREAK = re.compile(r"(?:(?<=[—―…])|(?<=--)|(?<=\.\.\.)|(?<=\D–))(?=[\"“‘(]?\w)")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_UNSPACED_WORD = 12


def is_noise(token: str) -> bool:
    return _NOISE.fullmatch(token) is not None


def split_text(text: str) -> list[str]:
    """Runs between white space, with each bracketed noise apart and in one piece."""
    if not _MAY_HAVE_NOISE.search(text):
        return text.split()
    text = _TIME_STAMP.sub(" ", _MARKUP.sub("", text))
    runs: list[str] = []
    done = 0
    for noise in _NOISE.finditer(text):
        start, end = noise.span()
        in_word = text[max(0, start - 1) : start].isalpha() or text[end : end + 1].isalpha()
        if not (in_word and _EDITED_LETTERS.fullmatch(noise[0])):
            runs += [*text[done:start].split(), " ".join(noise[0].split())]
            done = end
    return runs + text[done:].split()


def split_run(run: str, is_word: Callable[[str], bool]) -> list[str]:
    """The tokens of a run that has no spaces. Joined, they give the run back."""
    if run.isascii() and run.isalpha():
        return [run]
    if is_noise(run) or is_word(run):
        return [run]
    parts = _AFTER_BREAK.split(run)
    if _UNSPACED.search(run):
        parts = [word for part in parts for word in _longest_words(part, is_word)]
    tokens: list[str] = []
    leading = ""
    for part in parts:
        if any(map(str.isalnum, part)):
            tokens.append(leading + part)
            leading = ""
        elif tokens and unicodedata.category(part[0]) not in ("Ps", "Pi"):
            tokens[-1] += part
        else:
            leading += part
    return [*tokens[:-1], "".join(tokens[-1:]) + leading]


def _longest_words(text: str, is_word: Callable[[str], bool]) -> Iterator[str]:
    """Cut a script that is written without spaces into the dictionary's words, longest first."""
    start = unknown = 0
    while start < len(text):
        ends = range(min(len(text), start + _LONGEST_UNSPACED_WORD), start, -1)
        if _UNSPACED.match(text, start):
            end = next((end for end in ends if _is_whole(text, start, end, is_word)), start)
        else:
            end = start + unicodedata.category(text[start]).startswith("P") * (text[start] > "\x7f")
        if end > start:
            yield from filter(None, (text[unknown:start], text[start:end]))
            unknown = end
        start = max(end, start + 1)
    yield from filter(None, [text[unknown:]])


def _is_whole(text: str, start: int, end: int, is_word: Callable[[str], bool]) -> bool:
    parts_an_accent = end < len(text) and unicodedata.category(text[end]).startswith("M")
    return not parts_an_accent and is_word(text[start:end])
