"""HTK's configuration files: lines of `[MODULE:] KEY = value`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.kinds import Kind, parse_kind
from mintalign.formats.htk.names import NAME, read_htk_text, unquote

_SETTING = re.compile(rf"\s*(?:(\w+)\s*:\s*)?(\w+)\s*=\s*({NAME})", re.ASCII)
_INCLUDE = re.compile(rf"\s*#\s*include\s+({NAME})\s*", re.ASCII)
_MOST_FILES = 64

# A prefix that names any other module is meant for another tool.
_MODULES = frozenset(
    ["", "HSHELL", "HWAVE", "HPARM", "HLABEL", "HMODEL", "HNET", "HREC", "HCOPY", "HVITE"]
)
_TRUTH = {"T": True, "TRUE": True, "F": False, "FALSE": False}


@dataclass(eq=False)
class Config:
    """Values under upper-case keys, and the file and line that set each."""

    values: dict[str, str] = field(default_factory=dict)
    places: dict[str, tuple[PathLike, int | None]] = field(default_factory=dict)

    def set(self, key: str, value: str, source: PathLike, line: int | None = None) -> None:
        self.values[key] = value
        self.places[key] = source, line

    def update(self, other: "Config") -> None:
        self.values |= other.values
        self.places |= other.places

    def error(self, key: str, cause: str) -> InputError:
        source, line = self.places[key]
        return InputError(source, f"{key} = {self.values[key]}: {cause}", line)

    def flag(self, key: str, default: bool = False) -> bool:
        if key not in self.values:
            return default
        if self.values[key].upper() not in _TRUTH:
            raise self.error(key, "must be T or F")
        return _TRUTH[self.values[key].upper()]

    def period(self, key: str) -> float | None:
        """A time in units of 100 ns. To HTK, 0 is the same as not set."""
        with suppress(ValueError):
            if (value := float(self.values.get(key, 0))) == 0 or 1 <= value <= 1e7:
                return value or None
        raise self.error(key, "must be a time of up to a second, in units of 100 ns")

    def kind(self, key: str) -> Kind | None:
        """Without _C and _K, which tell only how a file is stored."""
        try:
            return parse_kind(self.values[key]).without("CK") if key in self.values else None
        except ValueError:
            raise self.error(key, "is not a parameter kind of HTK") from None

    def came_from(self, path: PathLike) -> bool:
        return any(source == path for source, _ in self.places.values())

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Give its file and line to an InputError whose cause begins with one of the keys."""
        try:
            yield
        except InputError as error:
            key = re.split(r"\W", error.cause, maxsplit=1)[0]
            if key not in self.places:
                raise
            source, line = self.places[key]
            raise InputError(source, error.cause, line) from None


def read_config(paths: Iterable[PathLike]) -> Config:
    """Read files in order, each with those that it includes. The last value of a key holds."""
    config = Config()
    for path in paths:
        _read_into(config, path, [])
    return config


def _read_into(config: Config, path: PathLike, opened: list[PathLike]) -> None:
    opened.append(path)
    for line, text in enumerate(read_htk_text(path).split("\n"), 1):
        if included := _INCLUDE.fullmatch(text):
            if len(opened) > _MOST_FILES:
                raise InputError(path, "#include goes round in a circle", line)
            name = Path(unquote(included[1]).replace("\0", ""))
            _read_into(config, name if name.parent.name else Path(path).parent / name, opened)
            continue
        position = 0
        while setting := _SETTING.match(text, position):
            module, key = (setting[1] or "").upper(), setting[2].upper()
            if module in _MODULES and (key != "TRACE" or module in ("", "HCOPY", "HVITE")):
                config.set(key, unquote(setting[3]), path, line)
            position = setting.end()
        rest = text[position:].strip()
        if rest and not rest.startswith("#"):
            raise InputError(path, f"expected KEY = value, but found {rest[:40]!r}", line)
