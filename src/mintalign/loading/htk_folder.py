"""Finding the files of an HTK model under their usual names, without a guess between rivals."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from mintalign.errors import InputError
from mintalign.formats.files import read_text
from mintalign.formats.htk.config import Config, read_config
from mintalign.formats.htk.lists import read_model_list
from mintalign.loading.htk_hmms import SWITCH_KEYS

_MMF = re.compile(r"hmmdefs.*|.*\.hmmdefs|(.*\.)?mmf", re.IGNORECASE)
_LIST = re.compile(
    r"(tiedlist|hmmlist|hmmnames|monophones|triphones|logicalTri)[\w.]*|.*\.hmmlist", re.IGNORECASE
)
_CONFIG = re.compile(r"config([-_.].*|\d+)?|.*[-_.]config|.*\.(cfg|conf)", re.IGNORECASE)
_DICTIONARY = re.compile(r"dict|dictionary|dict\.txt|.*\.dict", re.IGNORECASE)

# Settings that change neither the features that a model is given nor its contexts.
_INCIDENTAL = re.compile(
    r"SAVE\w+|NATURAL\w+|(SOURCE|TARGET)(FORMAT|KIND|LABEL)|TRACE|BYTEORDER|NONUMESCAPES|FORCEOUT"
)


def holds_hmms(path: Path) -> bool:
    """Whether this is a macro file, or a folder with one in it or in a folder for each rate."""
    if path.is_dir():
        return any(_named(folder, _MMF) for folder in (path, *_rate_folders(path)))
    with path.open("rb") as file:
        return re.match(rb"(\xef\xbb\xbf)?\s*~[a-zA-Z]\s*[<:\"\w]", file.read(256)) is not None


def find_mmfs(path: Path, sample_rate: int | None) -> list[Path]:
    """The macro files, in the order to read them."""
    if path.is_dir() and not _named(path, _MMF):
        folders = {int(folder.name): folder for folder in _rate_folders(path)}
        if sample_rate not in folders:
            rates = ", ".join(map(str, sorted(folders)))
            raise InputError(path, f"has models for {rates} Hz; choose one with --sample-rate")
        path = folders[sample_rate]
    if path.is_dir():
        found = [path / "hmmdefs"] if (path / "hmmdefs").is_file() else _named(path, _MMF)
        if len(found) > 1:
            raise _rivals(found, "models", "name one with --model")
        path = found[0]
    macros = path.with_name("macros")
    return [macros, path] if path.name.startswith("hmmdefs") and macros.is_file() else [path]


def find_list(folder: Path) -> Path | None:
    found = _beside(folder, _LIST)
    if len(found) > 1 and _differ(found, read_model_list):
        raise _rivals(found, "model lists", "choose one with --hmm-list")
    return found[0] if found else None


def find_dictionary(folder: Path) -> Path | None:
    found = _beside(folder, _DICTIONARY)
    return found[0] if len(found) == 1 else None


def find_configs(folder: Path) -> list[Path]:
    """All the configs in the folder, provided that they agree wherever it matters."""
    configs = {path: read_settings([path]).values for path in _named(folder, _CONFIG)}
    if not configs:
        raise InputError(folder, "has no config for its features; name one with --config")
    for is_switch in (False, True):
        parts = {path: _essentials(values, is_switch) for path, values in configs.items()}
        rivals = [path for path, part in parts.items() if part]
        if _differ(rivals, parts.get):
            raise _rivals(rivals, "configs that disagree", "choose with --config, once for each")
    return list(configs)


def read_settings(paths: Sequence[Path]) -> Config:
    """Read HTK's configs, and the YAML files of Prosodylab's models."""
    config = Config()
    for path in paths:
        is_yaml = path.suffix in (".yaml", ".yml")
        config.update(_prosodylab_settings(path) if is_yaml else read_config([path]))
    return config


def _prosodylab_settings(path: Path) -> Config:
    import yaml

    try:
        settings = yaml.load(read_text(path), yaml.BaseLoader)
        values = {**settings["HCopy"], "SOURCERATE": str(1e7 / float(settings["samplerate"]))}
    except (yaml.YAMLError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
        raise InputError(path, "needs YAML with an HCopy section and a samplerate") from None
    config = Config()
    for key, value in values.items():
        if isinstance(value, str):
            config.set(key.upper(), value, path)
    return config


def _essentials(values: dict[str, str], is_switch: bool) -> dict[str, str]:
    """The settings of contexts, or else those of features, each in one spelling."""
    return {
        key: re.sub(r"(?<=\d)\.0*$|(?<=^T)RUE$|(?<=^F)ALSE$", "", value.upper())
        for key, value in values.items()
        if (key in SWITCH_KEYS) == is_switch and not _INCIDENTAL.fullmatch(key)
    }


def _differ(paths: Sequence[Path], contents: Callable[[Path], object]) -> bool:
    return any(contents(path) != contents(paths[0]) for path in paths[1:])


def _rivals(paths: Collection[Path], what: str, remedy: str) -> InputError:
    names = ", ".join(path.name for path in paths)
    return InputError(next(iter(paths)).parent, f"has several {what} ({names}); {remedy}")


def _named(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    """Hidden files and editors' backups are passed over."""
    return sorted(
        path
        for path in folder.iterdir()
        if pattern.fullmatch(path.name)
        and not (path.name.startswith(".") or path.name.endswith(("~", ".bak")))
        and path.is_file()
    )


def _rate_folders(folder: Path) -> list[Path]:
    return [
        path for path in folder.iterdir() if _is_rate(path) and path.is_dir() and _named(path, _MMF)
    ]


def _is_rate(folder: Path) -> bool:
    return re.fullmatch(r"\d{4,6}", folder.name, re.ASCII) is not None


def _beside(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    """P2FA has a folder for each rate, and keeps the list and the dictionary one level up."""
    whole = folder.absolute()
    return _named(folder, pattern) or (_named(whole.parent, pattern) if _is_rate(whole) else [])
