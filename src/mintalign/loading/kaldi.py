"""Load a Kaldi experiment directory, finding the rest of its recipe around it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from mintalign.acoustic.kaldi import context_of, mixtures_of
from mintalign.acoustic.model import AcousticModel
from mintalign.acoustic.transitions import ACOUSTIC_SCALE, TransitionTable
from mintalign.errors import InputError
from mintalign.features.front_end import FrontEnd
from mintalign.features.kaldi import kaldi_front_end
from mintalign.formats.files import PathLike, read_text
from mintalign.formats.kaldi.matrix import read_matrix
from mintalign.formats.kaldi.model import GmmModel, read_gmm_model
from mintalign.formats.kaldi.options import read_options
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.kaldi.tree import Tree, read_tree
from mintalign.loading.model import Model

_DEEPEST_EXPERIMENT = 4  # folders between a model and its recipe's root
_PAUSE_NAMES = "sil", "sp", "<sil>", "pau", "silence"
_NOISE_NAMES = "spn", "<spn>", "oov", "unk", "<unk>", "garbage", "gbg", "nsn", "noise"


def recognises(path: Path) -> bool:
    """An unpacked MFA archive has a final.mdl too, but keeps its settings in a meta file."""
    model = model_file(path)
    is_mfa = any(model.with_name(name).exists() for name in ("meta.json", "meta.yaml"))
    return model.suffix in (".mdl", ".alimdl") and os.path.lexists(model) and not is_mfa


def model_file(path: Path) -> Path:
    return path / "final.mdl" if path.is_dir() else path


def load(
    path: Path,
    *,
    configs: Sequence[Path] = (),
    hmm_list: Path | None = None,
    sample_rate: int | None = None,
) -> Model:
    file = model_file(path)
    folder = file.parent
    model, tree = read_gmm_model(file), read_tree(folder / "tree")
    first_pass = file.with_suffix(".alimdl")
    unadapted = read_gmm_model(first_pass) if first_pass != file and first_pass.exists() else None
    phone_ids, lang = _phones_and_lang(folder)
    acoustic, table = acoustic_model(model, tree, phone_ids, file, unadapted=unadapted)

    configs = configs or [_mfcc_config(folder)]
    front_end = _front_end(folder, configs, sample_rate, acoustic.mixtures.dimension)
    if front_end.dimension != acoustic.mixtures.dimension:
        raise InputError(
            file,
            f"takes {acoustic.mixtures.dimension} features a frame, but {configs[-1]} and the "
            f"files beside the model give {front_end.dimension}; is final.mat missing, or was "
            "it trained with other settings (name them with --config)?",
        )
    pause = _pause_phone(acoustic.phones, lang)
    own_lexicons = (folder / name for name in ("lexiconp.txt", "lexicon.txt"))
    return Model(
        acoustic,
        front_end,
        name=str(path),
        description={"Toolkit": "Kaldi", "Feature settings": ", ".join(map(str, configs))},
        pause_phone=pause,
        noise_phone=_named(acoustic.phones, _NOISE_NAMES, ("_s", "")) or pause,
        dictionary=next(filter(Path.is_file, own_lexicons), lang),
        transitions=table,
        phone_ids=phone_ids,
        kaldi_file=file,
    )


def acoustic_model(
    model: GmmModel,
    tree: Tree,
    phones: Mapping[str, int],
    source: PathLike,
    *,
    unadapted: GmmModel | None = None,
) -> tuple[AcousticModel, TransitionTable]:
    """Join a model, its tree and its phones.txt. `unadapted` is its final.alimdl."""
    named = {
        name: phone
        for name, phone in phones.items()
        if phone in model.topology and not name.startswith("#")
    }
    if missing := model.topology.keys() - named.values():
        cause = f"has a phone {min(missing)} that phones.txt lacks; is that from another model?"
        raise InputError(source, cause)
    mixtures, first_pass = mixtures_of(model), None
    if unadapted is not None:
        first_pass = mixtures_of(unadapted)
        sizes = {(each.pdf_count, each.dimension) for each in (mixtures, first_pass)}
        if len(sizes) > 1 or not np.array_equal(unadapted.tuples, model.tuples):
            raise InputError(unadapted.source, f"was not trained together with {source}")
    table = TransitionTable.of(model)
    context = context_of(model, tree, named, table, table.costs())
    return AcousticModel(mixtures, tuple(named), context, ACOUSTIC_SCALE, first_pass), table


def _recipe_roots(folder: Path) -> Iterator[Path]:
    """The folder and those above it: as it was named, then past links, as exp/ often is one."""
    for spelling in (Path(os.path.normpath(folder.absolute())), folder.resolve()):
        yield from (spelling, *spelling.parents[:_DEEPEST_EXPERIMENT])


def _mfcc_config(folder: Path) -> Path:
    places = [folder / "mfcc.conf", *(root / "conf/mfcc.conf" for root in _recipe_roots(folder))]
    for config in filter(Path.is_file, places):
        return config
    cause = "has no conf/mfcc.conf in it or above it; name the recipe's with --config"
    raise InputError(folder, cause)


def _front_end(
    folder: Path, configs: Sequence[Path], sample_rate: int | None, dimension: int
) -> FrontEnd:
    """Nothing in a recipe says whether it used pitch, so that is tried when the sizes demand it."""

    def options(name: str) -> dict[str, str]:
        return read_options(folder / name) if (folder / name).exists() else {}

    mfcc = {} if sample_rate is None else {"sample-frequency": str(sample_rate)}
    for config in configs:
        mfcc |= read_options(config)
    has_lda = os.path.lexists(folder / "final.mat")
    build = partial(
        kaldi_front_end,
        mfcc,
        cmvn=options("cmvn_opts"),
        splice=options("splice_opts") if has_lda else None,
        deltas=None if has_lda else options("delta_opts"),
        transform=read_matrix(folder / "final.mat") if has_lda else None,
        source=configs[-1],
        transform_source=folder / "final.mat",
    )
    pitch = configs[-1].with_name("pitch.conf")
    if not pitch.is_file():
        return build()
    with suppress(InputError):
        if (without_pitch := build()).dimension == dimension:
            return without_pitch
    return build(pitch=read_options(pitch))


def _phones_and_lang(folder: Path) -> tuple[dict[str, int], Path | None]:
    """The model's phones.txt, and the first of its recipe's lang directories that agrees."""
    tables = (folder / "phones.txt", folder / "graph/phones.txt")
    phones = next(map(read_symbols, filter(Path.is_file, tables)), None)
    for root in _recipe_roots(folder):
        for lang in (root / "lang", *sorted(root.glob("data/lang*"))):
            if (lang / "L.fst").is_file() and (lang / "phones.txt").is_file():
                theirs = read_symbols(lang / "phones.txt")
                if phones is None or _real_phones(theirs) == _real_phones(phones):
                    return theirs, lang
    if phones is None:
        raise InputError(folder, "has no phones.txt; copy it from the model's lang directory")
    return phones, None


def _real_phones(phones: Mapping[str, int]) -> dict[str, int]:
    return {name: phone for name, phone in phones.items() if not name.startswith("#")}


def _pause_phone(phones: Sequence[str], lang: Path | None) -> str:
    listing = None if lang is None else lang / "phones/optional_silence.txt"
    if listing and listing.is_file() and (name := read_text(listing).strip()) in phones:
        return name
    return _named(phones, _PAUSE_NAMES, ("", "_s")) or phones[0]  # Kaldi lists silence first


def _named(phones: Sequence[str], names: Sequence[str], suffixes: Sequence[str]) -> str | None:
    folded = {phone.lower(): phone for phone in reversed(phones)}
    found = (folded.get(name + suffix) for name in names for suffix in suffixes)
    return next(filter(None, found), None)
