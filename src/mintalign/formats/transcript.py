"""Transcripts of a whole recording: plain text, or a label file whose times are passed over."""

import re
from itertools import pairwise

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text

_TIME = r"(\d{1,15}(?:[.,]\d+)?)"
_TIMED_LINE = re.compile(rf"{_TIME}\s+{_TIME}(?:\s+(.*))?", re.ASCII)
_LEAST_DIGITS = 4  # of the last time; a corpus of spoken digits has lines such as "0 7 3"
# What only a recogniser writes: a pause as a label, or a score after one.
_RECOGNISED = re.compile(r"(?:sil[BE]?|sp|\S+\s+-\d+\.\d+)(?:\s.*)?")


def read_transcript(path: PathLike, encoding: str = "utf-8") -> str:
    text = read_text(path, encoding).strip()
    if not text:
        raise InputError(path, "is empty")
    if text.startswith("{\\rtf"):
        raise InputError(path, "is rich text (RTF); save it as plain text")
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    timed = [match for line in lines if (match := _TIMED_LINE.fullmatch(line))]
    if len(timed) < len(lines) or not _are_times(timed):
        return text
    labels = [line[3] or "" for line in timed]
    if timed[0][2].isdigit() and any(map(_RECOGNISED.fullmatch, labels)):
        return _words_of_htk_labels(path, encoding)
    return "\n".join(labels)


def _are_times(lines: list[re.Match[str]]) -> bool:
    """TIMIT, HTK and Audacity start each line with two times. Prose may start with two numbers."""
    spans = [[float(time.replace(",", ".")) for time in line.group(1, 2)] for line in lines]
    if any(end < start for start, end in spans) or len(lines[-1][2]) < _LEAST_DIGITS:
        return False
    meet = any(earlier[1] == later[0] for earlier, later in pairwise(spans))
    return spans[0][0] == 0 or meet or lines[0][0].count("\t") == 2


def _words_of_htk_labels(path: PathLike, encoding: str) -> str:
    from mintalign.formats.htk.alignments import read_alignments
    from mintalign.formats.htk.names import encode

    (alignment,) = read_alignments(path).values()
    return encode(" ".join(word.text for word in alignment.words)).decode(encoding, "replace")
