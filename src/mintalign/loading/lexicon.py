"""The lexicon for a model, from the dictionaries and lang directories that a user names."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from mintalign.errors import InputError, MintalignError
from mintalign.formats.dictionary import read_dictionary
from mintalign.formats.files import PathLike, read_text
from mintalign.lexicon.dictionary_layer import DictionaryLayer, cost_of
from mintalign.lexicon.lang_layer import LangLayer
from mintalign.lexicon.lexicon import Layer, Lexicon
from mintalign.lexicon.phones import PhoneSet
from mintalign.lexicon.pronunciation import Pauses, Pronunciation
from mintalign.loading.model import Model

_SHORT_PAUSE = "sp"  # HTK's
_EDGE_PAUSES = ("silB", "silE")  # Julius's
_PROOFREAD_BYTES = 30_000  # a list that someone has typed; a larger one would slow start-up


def load_lexicon(
    paths: PathLike | Sequence[PathLike] | None, model: Model, *, encoding: str = "utf-8"
) -> Lexicon:
    """Lay dictionaries over one another, so that a later one replaces a word's pronunciations.

    The model's own dictionary lies underneath, unless one of `paths` is a lang directory. A lang
    directory that `paths` names, or that stands alone, also sets the pauses and the noise word.
    """
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or ()))
    has_lang = any(path.is_dir() for path in given)
    underneath = None if has_lang or model.dictionary in given else model.dictionary
    own = [underneath] if underneath else []
    if not given and not own:
        raise MintalignError(f"{model.name} has no dictionary of its own; name one with --dict")

    phones = PhoneSet(model.acoustic.phones)
    langs = {path: _read_lang(path, phones) for path in own + given if path.is_dir()}
    pauses, blank = model_pauses(model, phones)
    noise = tuple(blank._replace(phones=(phone,)) for phone in [model.noise_phone] if phone)
    if langs and (has_lang or not given):
        lang = list(langs.values())[-1]
        pauses = lang.pauses
        noise = _noise_word(lang) or noise
        blank = _blank(noise, pauses, blank)

    layers: list[Layer] = []
    for path in reversed(own + given):
        if path in langs:
            layers.append(langs[path])
        else:
            named = encoding if path in given else "utf-8"
            dictionary = read_dictionary(path, encoding=named, phones=phones)
            layer = DictionaryLayer(dictionary, phones, pauses.between, blank)
            if path in given and len(layer.content) < _PROOFREAD_BYTES:
                layer.proofread()
            layers.append(layer)
    return Lexicon(layers, phones, pauses, blank, noise)


def _read_lang(folder: Path, phones: PhoneSet) -> LangLayer:
    if not (folder / "L.fst").exists():
        raise InputError(folder, "has no L.fst; name a lang directory or a dictionary file")
    return LangLayer(folder, phones)


def model_pauses(model: Model, phones: PhoneSet) -> tuple[Pauses, Pronunciation]:
    """The optional pause, and the costs around a word whose dictionary gives none."""
    long = (model.pause_phone,) if model.pause_phone else ()
    is_htk = model.transitions is None
    short = (_SHORT_PAUSE,) if is_htk and phones.has_all([_SHORT_PAUSE]) else ()
    between = tuple(dict.fromkeys(short + long))
    start, end = ((name,) if phones.has_all([name]) else long for name in _EDGE_PAUSES)
    if is_htk:  # its models hold the price of a pause in their own transitions
        return Pauses(between, start, end), Pronunciation(())
    if not between:
        return Pauses(), Pronunciation((), pause_after=math.inf)
    after, at_start, at_end, none_at_end = model.pause_probabilities
    edges = map(cost_of, (at_start, 1 - at_start, at_end, none_at_end))
    blank = Pronunciation((), 0.0, cost_of(after), cost_of(1 - after))
    return Pauses(between, start, end, *edges), blank


def _noise_word(lang: LangLayer) -> tuple[Pronunciation, ...]:
    path = Path(lang.source).with_name("oov.txt")
    word = read_text(path).strip() if path.exists() else ""
    try:
        return tuple(lang.lookup(word).get(word, ()))
    except InputError:  # a language model of phones, from prepare_lang.sh --unk-fst
        return ()


def _blank(noise: tuple[Pronunciation, ...], pauses: Pauses, usual: Pronunciation) -> Pronunciation:
    """The costs of pauses in a lang directory, as its noise word shows them."""
    if not pauses.between:
        return Pronunciation((), pause_after=math.inf)
    if noise and math.isfinite(noise[0].pause_after):
        return Pronunciation((), 0.0, noise[0].pause_after, noise[0].no_pause_after)
    return usual
