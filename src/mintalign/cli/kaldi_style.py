"""What Kaldi's programs have in common: their options, log lines and exit status."""

import logging
import math
import pkgutil
import shlex
import sys
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple, NoReturn

from mintalign.cli.process import run
from mintalign.errors import MintalignError
from mintalign.formats.kaldi.options import read_options, split_option
from mintalign.formats.table import printable

WRONG_ARGUMENTS = 1
FATAL = 255

_LARGEST_SCALE = 1000
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}

log = logging.getLogger(__name__)


class Option(NamedTuple):
    """The type of `default` is the option's type."""

    default: bool | int | float | str
    help: str


_STANDARD = {
    "config": Option("", "A file of options; may be repeated"),
    "help": Option(False, "Print this message"),
    "print-args": Option(True, "Echo the command to standard error"),
    "verbose": Option(0, "Accepted and ignored"),
}


class Program(NamedTuple):
    """`work` names a function of the options, with `_` for `-`, and the positional arguments.

    It is imported only when it runs, so that NumPy starts with its threads already limited.
    """

    name: str
    summary: str
    arguments: str
    example: str
    options: Mapping[str, Option]
    work: str

    def main(self) -> NoReturn:
        run(lambda: self.status(sys.argv[1:]))

    def status(self, words: Sequence[str]) -> int:
        logging.getLogger("mintalign").handlers = [_KaldiLines(self.name)]
        try:
            options, positionals = self._parse(words)
            if options.help:
                print(self._usage(), file=sys.stderr)
                return 0
            if options.print_args:
                print(printable(shlex.join([self.name, *words])), file=sys.stderr)
            names = self.arguments.split()
            if not sum("[" not in name for name in names) <= len(positionals) <= len(names):
                print(self._usage(), file=sys.stderr)
                return WRONG_ARGUMENTS
            return pkgutil.resolve_name(self.work)(options, *positionals)
        except (MintalignError, OSError) as error:
            log.error("%s", error)
            return FATAL

    def _parse(self, words: Sequence[str]) -> tuple[SimpleNamespace, Sequence[str]]:
        """Options come first, and those on the command line win over any --config."""
        ends = (place for place, word in enumerate(words) if word == "--" or word[:2] != "--")
        count = next(ends, len(words))
        given = [split_option(word) for word in words[:count]]
        texts: dict[str, str] = {}
        for name, path in given:
            if name == "config":
                texts |= read_options(path)
        known = {**self.options, **_STANDARD}
        values = {name: option.default for name, option in known.items()}
        for name, text in (texts | dict(given)).items():
            if name not in known:
                raise MintalignError(f"Invalid option --{name}; --help lists the options")
            values[name] = _converted(name, text, type(known[name].default))
        options = SimpleNamespace(**{name.replace("-", "_"): values[name] for name in values})
        return options, words[count + ("--" in words[count : count + 1]) :]

    def _usage(self) -> str:
        lines = [
            f"  --{name:<34} {option.help} (default {str(option.default).lower() or 'none'})"
            for name, option in (*sorted(self.options.items()), *_STANDARD.items())
        ]
        return "\n".join(
            [
                f"{self.summary} This is mintalign in place of Kaldi's program.\n",
                f"Usage: {self.name} [options] {self.arguments}",
                f"Example: {self.name} {self.example}\n",
                "Options:",
                *lines,
            ]
        )


def _converted(name: str, text: str, kind: type) -> bool | int | float | str:
    try:
        value = _BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        value = math.nan
    if isinstance(value, float) and math.isnan(value):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise MintalignError(f"Invalid option --{name}={text}: it takes {wanted}")
    if name.endswith("-scale") and not 0 <= value <= _LARGEST_SCALE:
        raise MintalignError(f"Invalid option --{name}={text}: it takes 0 to {_LARGEST_SCALE}")
    return value


class _KaldiLines(logging.Handler):
    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program

    def emit(self, record: logging.LogRecord) -> None:
        level = record.levelname if record.levelno >= logging.WARNING else "LOG"
        place = f"{self._program}[mintalign]:{record.funcName}():{record.filename}:{record.lineno}"
        # One write, because a recipe's pipeline shares its log file.
        sys.stderr.write(f"{level} ({place}) {printable(record.getMessage())}\n")
