"""Kaldi's `--name=value` options, from files such as mfcc.conf and splice_opts."""

import re

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text

_BETWEEN_OPTIONS = re.compile(r"\s(?=--)")


def read_options(path: PathLike) -> dict[str, str]:
    return parse_options(read_text(path), path)


def parse_options(text: str, source: PathLike) -> dict[str, str]:
    """Values by name. A line may hold several options, and a later one replaces an earlier."""
    options = {}
    for number, line in enumerate(text.split("\n"), 1):
        content = line.partition("#")[0].strip()
        for option in _BETWEEN_OPTIONS.split(content) if content else ():
            name, value = split_option(option)
            if not option.startswith("--") or len(name.split()) != 1:
                raise InputError(source, f"expected --name=value, got {option[:40]!r}", number)
            options[name] = value
    return options


def split_option(option: str) -> tuple[str, str]:
    """`--Use_Energy` gives `("use-energy", "true")`."""
    name, equals, value = option.removeprefix("--").partition("=")
    return name.strip().lower().replace("_", "-"), value.strip() if equals else "true"
