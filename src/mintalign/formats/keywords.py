"""Lists of keywords: one word or phrase a line, perhaps with its phones between slashes."""

import re
from typing import NamedTuple

from mintalign.errors import InputError, MintalignError
from mintalign.formats.files import PathLike, read_text

_SLASHED = re.compile(r'(?<![^\s,;])"?/([^/]*)/"?$')
_THRESHOLD = re.compile(r"[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
_SEPARATOR = re.compile(r"[;|\x00-\x1f]|(?<!\d),|,(?!\d)")
_BULLET = re.compile(r"^([-*•]|\d{1,4}[.)])\s+")
_QUOTED = re.compile(r"[\"“”„]([^\"“”]*)[\"“”]|['‘](.*)['’]")
_EMPTY_CELLS = ",; \t"


class Keyword(NamedTuple):
    """`text` names the hits. It is looked up in the dictionary unless `phones` are given."""

    text: str
    phones: tuple[str, ...] = ()


def parse_keyword(line: str) -> Keyword:
    """From `climate change` or `Kaldi /K AA1 L D IY0/`."""
    text = _unquoted(_BULLET.sub("", line.strip().strip(_EMPTY_CELLS)))
    phones: list[str] = []
    if slashed := _SLASHED.search(text):
        # pocketsphinx's lists have a threshold here, for which there is no need.
        phones = [] if _THRESHOLD.fullmatch(slashed[1].strip()) else slashed[1].split()
        text = _unquoted(text[: slashed.start()].strip().strip(_EMPTY_CELLS)) or slashed[0]
    if separator := _SEPARATOR.search(text):
        raise MintalignError(
            f"the keyword {text[:60]!r} has {separator[0]!r} in it; give one word or phrase at a "
            "time, and any phones between slashes"
        )
    if not text:
        raise MintalignError("a keyword is empty")
    return Keyword(" ".join(text.split()), tuple(phones))


def read_keywords(path: PathLike, encoding: str = "utf-8") -> list[Keyword]:
    """Blank lines and those that start with `#` are skipped."""
    keywords = []
    for number, line in enumerate(read_text(path, encoding).splitlines(), 1):
        content = line.replace("\ufeff", "").strip().strip(_EMPTY_CELLS)
        if content.strip('"' + _EMPTY_CELLS) and not content.startswith("#"):
            try:
                keywords.append(parse_keyword(content))
            except MintalignError as error:
                raise InputError(path, str(error), number) from None
    if not keywords:
        raise InputError(path, "has no keywords")
    return keywords


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text)
    return (quoted[1] or quoted[2] or "").strip() if quoted else text
