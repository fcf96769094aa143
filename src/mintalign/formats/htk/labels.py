"""HTK's label files, and master label files, which hold many under patterns of file names."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.names import NAME, quote, read_htk_text, unquote

MLF_HEADER = "#!MLF!#"
UNITS_A_SECOND = 10_000_000

_NUMBER = re.compile(r"[-+]?\d{1,20}(?:\.\d{0,30})?(?:[eE][-+]?\d{1,2})?", re.ASCII)
_FIELD = re.compile(rf"({NAME})|\S+", re.ASCII)
_PATTERN_LINE = re.compile(r"""(?:"([^"]*)"|'([^']*)')(?:\s*([-=])>\s*["'](.*)["'])?""")


class Level(NamedTuple):
    name: str
    score: float = 0.0


class Label(NamedTuple):
    """One line, with times in units of 100 ns.

    `levels` runs from the line's own label up to the larger units that begin with it, such as a
    state, its phone and its word. None stands for a level at which nothing begins.
    """

    levels: tuple[Level | None, ...]
    start: float | None = None
    end: float | None = None

    @property
    def name(self) -> str:
        return self.levels[0].name if self.levels[0] else ""


class _Entry(NamedTuple):
    """A pattern with its numbered lines, or with a folder to search."""

    pattern: str
    source: PathLike
    lines: Sequence[tuple[int, str]] = ()
    folder: str | None = None
    searches_parents: bool = False


class LabelFinder:
    """Finds labels as HTK does: under the first pattern that fits, or else in the file itself."""

    def __init__(self, mlf_paths: Iterable[PathLike] = ()) -> None:
        self._entries = [entry for path in mlf_paths for entry in _entries(path)]
        # A corpus has as many patterns as files, so the usual ones are found without a search.
        self._plain: dict[str, int] = {}
        self._general: list[int] = []
        for number, entry in enumerate(self._entries):
            if entry.folder is not None or {"*", "?"} & set(entry.pattern.removeprefix("*/")):
                self._general.append(number)
            else:
                self._plain.setdefault(entry.pattern, number)

    def labels(self, name: str) -> list[Label]:
        keys = name, "*/" + name.rpartition("/")[2]
        plain = [self._plain[key] for key in keys if key in self._plain]
        general = [n for n in self._general if _fits(name, self._entries[n].pattern)]
        for number in sorted(plain + general):
            entry = self._entries[number]
            if entry.folder is None:
                return _parse(entry.lines, entry.source)
            parts = Path(name).parts
            for depth in range(1, (len(parts) if entry.searches_parents else 1) + 1):
                if (path := Path(entry.folder, *parts[-depth:])).is_file():
                    return read_labels(path)
        if self._entries and not Path(name).exists():
            raise InputError(name, "is in no master label file, and is not a file itself")
        return read_labels(name)


def read_labels(path: PathLike) -> list[Label]:
    """The labels of one file. Of several alternatives, the first."""
    return _parse(enumerate(read_htk_text(path).split("\n"), 1), path)


def read_mlf(path: PathLike) -> list[tuple[str, list[Label]]]:
    """Each pattern that has labels of its own, with them."""
    return [(e.pattern, _parse(e.lines, path)) for e in _entries(path) if e.folder is None]


def _readable(name: str) -> str:
    """Bare, a name such as 1984 would be read back as a time or a score."""
    return quote(name, '"' if _NUMBER.fullmatch(name) or name in (".", "///") else "", octal=False)


def format_labels(labels: Sequence[Label], write_name: Callable[[str], str] = _readable) -> str:
    """The lines of a label file. As in HTK, a level whose scores are all 0 is written with none."""
    scored = {
        depth
        for label in labels
        for depth, level in enumerate(label.levels)
        if level and level.score
    }
    lines = []
    for label in labels:
        fields = [f"{time:.0f}" for time in (label.start, label.end) if time is not None]
        for depth, level in enumerate(label.levels):
            if level is None:
                continue
            fields.append(write_name(level.name))
            if depth in scored:
                fields.append(f"{level.score + 0.0:f}")
        lines.append(" ".join(fields) + "\n")
    return "".join(lines)


def format_entry(pattern: str, labels: str) -> str:
    """The text of a label file as a part of a master label file."""
    # Patterns know no escapes, so a character that would end one becomes a wildcard.
    return '"{}"\n{}.\n'.format(re.sub(r'["\r\n]', "?", pattern), labels)


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def _entries(path: PathLike) -> Iterator[_Entry]:
    numbered = enumerate(map(str.strip, read_htk_text(path).split("\n")), 1)
    lines = ((number, line) for number, line in numbered if line)
    if next(lines, (1, ""))[1] != MLF_HEADER:
        raise InputError(path, f"a master label file must begin with {MLF_HEADER}", 1)
    for number, line in lines:
        if line == MLF_HEADER:  # files joined by cat
            continue
        match = _PATTERN_LINE.fullmatch(line)
        if match is None:
            raise InputError(
                path, f'expected a pattern such as "*/a.lab", not {line[:40]!r}', number
            )
        pattern = match[1] or match[2] or ""
        if match[3]:
            yield _Entry(pattern, path, folder=match[4], searches_parents=match[3] == "=")
            continue
        body = []
        for body_line in lines:
            if body_line[1] == ".":
                break
            if body_line[1].startswith('"*/'):
                raise InputError(path, f"the labels of {pattern} need a closing `.`", body_line[0])
            body.append(body_line)
        yield _Entry(pattern, path, body)


def _parse(lines: Iterable[tuple[int, str]], source: PathLike) -> list[Label]:
    labels = []
    for number, line in lines:
        if line.strip() == "///":
            break
        try:
            if fields := [_field(match) for match in _FIELD.finditer(line)]:
                labels.append(_label(fields))
        except ValueError as error:
            raise InputError(source, str(error), number) from None
    return labels


def _field(match: re.Match[str]) -> str | float:
    if match[1] is None:
        raise ValueError(f"{match[0]} opens a quote that never closes; write \\{match[0]}")
    return float(match[1]) if _NUMBER.fullmatch(match[1]) else unquote(match[1])


def _label(fields: list[str | float]) -> Label:
    """From `[start [end]] name [score] {name [score]}`."""
    times: list[float] = []
    levels: list[Level] = []
    may_score = False
    for field in fields:
        if isinstance(field, str):
            levels.append(Level(field))
        elif may_score:
            levels[-1] = Level(levels[-1].name, field)
        elif not levels and len(times) < 2:
            times.append(field)
        else:
            levels = []
            break
        may_score = isinstance(field, str)
    if not levels:
        raise ValueError("found a number in place of a label; put such a label in quotes")
    return Label(tuple(levels), *times)
