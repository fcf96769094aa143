"""The Montreal Forced Aligner's models: a zip or a folder of Kaldi files, with a meta file."""

import json
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mintalign.errors import InputError
from mintalign.formats.files import read_bytes

_LARGEST_FILE = 1 << 30
_LARGEST_META = 1 << 20
_HIGHEST_RATIO = 100  # Gaussians shrink by a tenth, and trees to a sixth
_META_NAMES = "meta.json", "meta.yaml"
_FOLDERS = ".", "acoustic", "*", "*/acoustic"
_NULLS = None, "null", "~", ""


@dataclass(frozen=True)
class Archive:
    """The model's files, in the folder `inner` of a zip or of a folder."""

    path: Path
    inner: PurePosixPath
    names: frozenset[str]

    def source(self, name: str) -> Path:
        """How messages name one of the files."""
        return self.path / self.inner / name

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise InputError(self.path, f"is not a whole MFA acoustic model: it has no {name}")
        if self.path.is_dir():
            return read_bytes(self.source(name))
        with _unzipping(self.path) as archive:
            member = next(each for each in archive.infolist() if _place(each) == self.inner / name)
            packed = min(member.compress_size, self.path.stat().st_size)
            if member.file_size > min(_HIGHEST_RATIO * packed + _LARGEST_META, _LARGEST_FILE):
                raise InputError(self.source(name), f"claims an unlikely {member.file_size} bytes")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(self.path, "is compressed in an unusual way; unzip it first")
            with archive.open(member) as file:
                return file.read(member.file_size)


@dataclass(frozen=True)
class Meta:
    """What a meta file says. Single values are strings, and those that are null are left out.

    Attributes:
        values: those at the top, then those under `training` and `dictionaries`.
        phones: those of speech, with no marks of position.
        phone_ids: Kaldi's phones.txt, which newer models repeat here.
    """

    source: Path
    values: Mapping[str, str]
    features: Mapping[str, str]
    phones: tuple[str, ...]
    phone_ids: Mapping[str, int]


def open_archive(path: Path) -> Archive | None:
    """None if `path` is neither a zip nor a folder that holds a model, nor a file in one."""
    if path.is_file() and (path.suffix.lower() in (".zip", ".am") or zipfile.is_zipfile(path)):
        with _unzipping(path) as archive:
            members = [_place(member) for member in archive.infolist()]
        if (inner := _model_folder(path, members)) is None:
            if any(member.name == "hmmdefs" for member in members):
                raise InputError(path, "holds an HTK model; unzip it and name the folder")
            cause = "is not an MFA acoustic model: it has no final.mdl beside a meta file"
            raise InputError(path, cause)
        names = (member.name for member in members if member.parent == inner)
        return Archive(path, inner, frozenset(names))
    folder = path.parent if path.name in (*_META_NAMES, "final.mdl") else path
    for pattern in _FOLDERS:
        wanted = (f"{pattern}/{name}" for name in (*_META_NAMES, "final.mdl"))
        found = (
            file.relative_to(folder).as_posix() for each in wanted for file in folder.glob(each)
        )
        if (inner := _model_folder(folder, list(map(PurePosixPath, found)))) is not None:
            return Archive(
                folder, inner, frozenset(file.name for file in (folder / inner).glob("*"))
            )
    return None


def read_meta(archive: Archive) -> Meta:
    name = next(name for name in _META_NAMES if name in archive.names)
    source = archive.source(name)
    document = _parse(archive.read(name), source)
    if not isinstance(document, dict):
        raise InputError(source, "holds no settings")
    phones, ids = document.get("phones", []), _scalars(document.get("phone_mapping"))
    if not isinstance(phones, list | dict) or not all(isinstance(each, str) for each in phones):
        raise InputError(source, "phones must be a list of names")
    if not all(
        number.isascii() and number.isdigit() and len(number) < 9 for number in ids.values()
    ):
        raise InputError(source, "phone_mapping must give each phone a number")
    features = document.get("features", "mfcc+deltas")
    if features != "mfcc+deltas" and not isinstance(features, dict):
        shown = features[:40] if isinstance(features, str) else "..."
        raise InputError(source, f"features: {shown!r} is not supported")
    sections = document.get("training"), document, document.get("dictionaries")
    values = {key: value for section in sections for key, value in _scalars(section).items()}
    phone_ids = {phone: int(number) for phone, number in ids.items()}
    return Meta(source, values, _scalars(features), tuple(phones), phone_ids)


def _place(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))


def _model_folder(path: Path, files: Collection[PurePosixPath]) -> PurePosixPath | None:
    with_meta = {file.parent for file in files if file.name in _META_NAMES}
    folders = sorted(with_meta & {file.parent for file in files if file.name == "final.mdl"})
    if len(folders) > 1:
        raise InputError(path, f"holds several models, such as {folders[0]} and {folders[1]}")
    return folders[0] if folders else None


@contextmanager
def _unzipping(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:100] or "it ends too soon"
        raise InputError(path, f"is damaged, or was not downloaded whole ({cause})") from error


def _parse(data: bytes, source: Path) -> object:
    if len(data) > _LARGEST_META:
        raise InputError(source, f"is larger than the limit of {_LARGEST_META} bytes")
    try:
        return json.loads(data) if source.suffix == ".json" else _parse_yaml(data, source)
    except json.JSONDecodeError as error:
        raise InputError(source, f"is not JSON: {error.msg}", error.lineno) from error
    except UnicodeError as error:
        raise InputError(source, "is not UTF-8 text") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(
            source, "is nested too deeply, or holds a number that is too long"
        ) from error


def _parse_yaml(data: bytes, source: Path) -> object:
    import yaml

    try:
        # This loader builds only strings, lists and dicts, so phones such as `on` stay names.
        return yaml.load(data, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(source, f"is not YAML: {error.problem}", line) from error
    except yaml.YAMLError as error:
        raise InputError(source, "is not UTF-8 text") from error


def _scalars(section: object) -> dict[str, str]:
    items = section.items() if isinstance(section, dict) else ()
    return {
        key: str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
        for key, value in items
        if not isinstance(value, list | dict) and value not in _NULLS
    }
