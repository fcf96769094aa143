"""The guesser for a lexicon: learned from its largest dictionary, and kept on disk by content."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from mintalign.errors import InputError
from mintalign.formats.dictionary import is_annotation
from mintalign.formats.files import replacing
from mintalign.lexicon import guesser, spellings
from mintalign.lexicon.guesser import Analogies, Guesser, file_letters
from mintalign.lexicon.lexicon import Layer, Lexicon
from mintalign.native.cache import cache_folder

_FEWEST_LETTERS = 1000  # with fewer examples than this, the noise phone is the better guess
_WORTH_KEEPING = 200_000  # bytes of dictionary; a smaller one is learned as fast as it is loaded


def guesser_for(lexicon: Lexicon) -> Guesser | None:
    """None if the dictionary has too few words, or too little spelling, to learn from."""
    content, layer = max(((each.content, each) for each in lexicon.layers), key=lambda x: len(x[0]))
    if len(content) < _WORTH_KEEPING:
        analogies = _learn(layer, lexicon)
    else:
        path = cache_folder() / f"spellings_{_digest(content, lexicon)}"
        analogies = _load(path) or _store(path, _learn(layer, lexicon))
    return Guesser(analogies) if len(analogies.keys) >= 3 * _FEWEST_LETTERS else None


def _learn(layer: Layer, lexicon: Lexicon) -> Analogies:
    def phone_of(field: str) -> str | None:
        phone = lexicon.phones.resolve(field)
        is_skipped = is_annotation(field) if phone is None else phone in lexicon.pauses.between
        return "" if is_skipped else phone

    return file_letters(spellings.learn_spellings(layer.text(), phone_of))


def _digest(content: bytes, lexicon: Lexicon) -> str:
    digest = hashlib.sha256(content)
    digest.update(repr((list(lexicon.phones.bare), lexicon.pauses.between)).encode())
    for source in (spellings.__file__, guesser.__file__, __file__):
        digest.update(Path(source).read_bytes())
    return digest.hexdigest()[:32]


def _load(path: Path) -> Analogies | None:
    """The keys are mapped, not read: a word touches few of them."""
    try:
        alphabet, sounds = json.loads(path.with_suffix(".json").read_bytes())
        keys = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        return None
    return Analogies(alphabet, list(map(tuple, sounds)), keys)


def _store(path: Path, analogies: Analogies) -> Analogies:
    with suppress(InputError):  # a full disk only means learning again next time
        with replacing(path.with_suffix(".npy")) as draft, draft.open("wb") as stream:
            np.save(stream, analogies.keys)
        with replacing(path.with_suffix(".json")) as draft:
            draft.write_text(json.dumps(analogies[:2]), "ascii")
    return analogies
