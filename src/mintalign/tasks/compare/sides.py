"""One side of a comparison: the alignments in a file or a folder, of whatever format."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mintalign.acoustic.transitions import TransitionTable
from mintalign.arrays import Floats, Ints
from mintalign.errors import InputError
from mintalign.formats import outputs
from mintalign.formats.files import PathLike
from mintalign.formats.htk import alignments as htk
from mintalign.formats.kaldi.model import read_gmm_model
from mintalign.formats.kaldi.objects import next_features, next_integers
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.kaldi.tables import read_archive
from mintalign.loading.model import Model
from mintalign.results import Alignment

# A folder is read for the first of these that it holds: a .lab beside a TextGrid is a transcript.
_OUR_SUFFIXES = (".textgrid", ".json", ".ctm")
_HTK_SUFFIXES = (".mlf", ".rec", ".lab")
_UNREAD_SUFFIXES = (".csv", ".tsv", ".srt", ".vtt", ".html")
_TIMED_FILE = "a .TextGrid, .json, .ctm, .mlf, .rec or .lab file"
_JOB_FILE = re.compile(r"(ali|trans)\.\d+(\.gz)?")


@dataclass(frozen=True, eq=False)
class Meaning:
    """What transition ids stand for. `source` is the model that says so."""

    table: TransitionTable
    phones: Mapping[int, str]
    source: str

    @classmethod
    def of(cls, model: Model, archive: Path) -> "Meaning":
        if model.transitions is None or model.phone_ids is None:
            raise InputError(archive, f"holds Kaldi alignments, but {model.name} is an HTK model")
        return cls(model.transitions, _by_number(model.phone_ids), model.name)

    def is_like(self, other: "Meaning") -> bool:
        mine, theirs = self.table, other.table
        return mine is theirs or all(
            getattr(mine, name).tobytes() == getattr(theirs, name).tobytes()
            for name in ("pdf", "phone", "hmm_state")
        )


@dataclass(eq=False)
class Side:
    """Attributes:
    entries: by name, timed words or else a Kaldi alignment.
    directory: the Kaldi alignment directory, with its final.mdl, that they lie in.
    transforms: that directory's fMLLR matrices, by speaker.
    errors: the files of a folder that could not be read.
    """

    path: Path
    entries: dict[str, Alignment | Ints] = field(default_factory=dict)
    is_kaldi: bool = False
    directory: Path | None = None
    meaning: Meaning | None = None
    transforms: dict[str, Floats] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)

    def add(self, entries: Iterable[tuple[str, Alignment | Ints]], source: Path) -> None:
        for name, entry in entries:
            if name in self.entries:
                raise InputError(source, f"has {name} a second time")
            self.entries[name] = entry


def read_side(path: PathLike, encoding: str = "utf-8") -> Side:
    side = Side(Path(path))
    if not side.path.is_dir():
        if side.path.suffix.lower() in _OUR_SUFFIXES + _HTK_SUFFIXES:
            side.add(_timed(side.path, encoding).items(), side.path)
        elif side.path.suffix.lower() in _UNREAD_SUFFIXES:
            raise InputError(path, f"cannot be compared; give {_TIMED_FILE}, or Kaldi alignments")
        else:
            _read_kaldi(side, [side.path], side.path.parent)
    elif archives := _job_files(side.path, "ali"):
        _read_kaldi(side, archives, side.path)
    else:
        _read_folder(side, encoding)
    if not side.entries:
        raise InputError(path, side.errors[0] if side.errors else "holds no alignments")
    return side


def paired_names(one: Iterable[str], other: Iterable[str]) -> dict[str, str]:
    """For each name of `one` that has a partner, that partner in `other`.

    A corpus folder puts `speaker/` before the names, and a CTM spells blanks as underscores.
    """
    ones, others = list(one), list(other)
    pairs = {name: name for name in set(ones).intersection(others)}
    for key in (_without_blanks, _last_part):
        taken = set(pairs.values())
        left = _unique({name: key(name) for name in ones if name not in pairs})
        right = _unique({name: key(name) for name in others if name not in taken})
        pairs |= {name: right[short] for short, name in left.items() if short in right}
    return {name: pairs[name] for name in ones if name in pairs}


def _without_blanks(name: str) -> str:
    return "_".join(name.split())


def _last_part(name: str) -> str:
    return _without_blanks(name).rpartition("/")[2]


def _unique(keys: dict[str, str]) -> dict[str, str]:
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if counts[key] == 1}


def _timed(path: Path, encoding: str) -> dict[str, Alignment]:
    if path.suffix.lower() in _HTK_SUFFIXES:
        return htk.read_alignments(path)
    return outputs.read_alignments(path, encoding)


def _read_folder(side: Side, encoding: str) -> None:
    by_suffix: dict[str, list[Path]] = {}
    for path in sorted(side.path.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(side.path).parts)
        if not is_hidden and not path.is_dir():
            by_suffix.setdefault(path.suffix.lower(), []).append(path)
    kinds = (by_suffix[suffix] for suffix in _OUR_SUFFIXES + _HTK_SUFFIXES if suffix in by_suffix)
    for path in next(kinds, ()):
        try:
            found = _timed(path, encoding)
            own = path.relative_to(side.path).with_suffix("").as_posix()
            is_its_own = [_last_part(name) for name in found] == [_last_part(own)]
            side.add(zip([own] if is_its_own else found, found.values(), strict=True), path)
        except InputError as error:
            side.errors.append(str(error))


def _job_files(folder: Path, kind: str) -> list[Path]:
    return sorted(path for path in folder.glob(f"{kind}.*") if _JOB_FILE.fullmatch(path.name))


def _read_kaldi(side: Side, archives: list[Path], folder: Path) -> None:
    side.is_kaldi = True
    for archive in archives:
        try:
            side.add(read_archive(archive, next_integers), archive)
        except InputError as error:
            if side.entries or not side.path.is_file():
                raise
            cause = f"is not named as {_TIMED_FILE}, and as Kaldi alignments it {error.cause}"
            raise InputError(archive, cause) from None
    model, phones = folder / "final.mdl", folder / "phones.txt"
    if not (model.exists() and _JOB_FILE.fullmatch(archives[0].name)):
        return
    side.directory = folder
    for path in _job_files(folder, "trans"):
        side.transforms.update(read_archive(path, next_features))
    if phones.exists():
        table, names = TransitionTable.of(read_gmm_model(model)), _by_number(read_symbols(phones))
        if missing := set(table.phone[1:].tolist()) - names.keys():
            raise InputError(phones, f"lacks the phone {min(missing)}; is it from another model?")
        side.meaning = Meaning(table, names, str(model))


def _by_number(phones: Mapping[str, int]) -> dict[int, str]:
    return {number: name for name, number in phones.items()}
