"""What keywords compete with, worked out once from a model and its dictionary and kept on disk."""

import hashlib
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np

from mintalign.errors import InputError
from mintalign.formats.files import replacing
from mintalign.graph import background
from mintalign.graph.background import Background, background_of
from mintalign.lexicon import soundalikes
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.soundalikes import Soundalikes
from mintalign.lexicon.vocabulary import Vocabulary
from mintalign.loading.model import Model
from mintalign.native.cache import cache_folder

Words: TypeAlias = list[tuple[str, ...]]

_WORDS = 40_000
_FEWEST_KNOWN = 2000  # a smaller dictionary is made up to this size with random words
_PAUSE_RATE, _NOISE_RATE = 0.15, 0.005
# A dictionary lists mostly long words, but running speech is mostly short ones.
_DECAY_BY_PHONE, _SINGLE_PHONE_WEIGHT = 0.82, 0.1
_FEWEST_COMMON = 80
_COMMON_ENGLISH = """
    the and of to a in i that it was he you is for with as his had not on be at but they have her
    she we this my by so all from which or were me there are one him an no what if their when would
    them said will been do who out up then more could now into your some can very like about little
    time than our know these has any well its only just other see how over did before down should
    good after such us two made man go never much where come think people way here even back those
    must may first came most through because get going again too say long might
"""


def load_background(model: Model, lexicon: Lexicon) -> tuple[Background, Soundalikes]:
    path = cache_folder() / f"background_{_digest(model, lexicon)}.npz"
    with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile), np.load(path) as arrays:
        counted = Background(*(arrays[name] for name in Background._fields))
        return counted, Soundalikes(arrays["names"], arrays["words"])
    known = _known_words(lexicon)
    counted = background_of(_running_text(known, model, lexicon), model.acoustic.context)
    alike = Soundalikes.of(known)
    # A full disk only means counting again next time.
    with suppress(InputError), replacing(path) as draft, draft.open("wb") as stream:
        np.savez(stream, **counted._asdict(), names=alike.names, words=alike.words)
    return counted, alike


def _running_text(known: Words, model: Model, lexicon: Lexicon) -> Words:
    chance = random.Random(0)
    # HTK's phone set also lists the names of triphones.
    plain = [name for name in lexicon.phones.bare if "-" not in name and "+" not in name]
    known = known + [
        tuple(chance.choices(plain or list(lexicon.phones.bare), k=chance.randint(2, 6)))
        for _ in range(_FEWEST_KNOWN - len(known))
    ]
    sizes = Counter(map(len, known))
    share = {size: _DECAY_BY_PHONE**size / count for size, count in sizes.items()}
    share[1] = share.get(1, 0) * _SINGLE_PHONE_WEIGHT
    drawn = chance.choices(known, [share[len(word)] for word in known], k=_WORDS)
    words = [*filter(lexicon.phones.has_all, map(lexicon.phones.in_word, drawn))]
    words += _common_words(lexicon, chance)
    chance.shuffle(words)
    text = []
    for word in words:
        text.append(word)
        if lexicon.pauses.between and chance.random() < _PAUSE_RATE:
            text.append((chance.choice(lexicon.pauses.between),))
        if model.noise_phone and chance.random() < _NOISE_RATE:
            text.append((model.noise_phone,))
    return text


def _common_words(lexicon: Lexicon, chance: random.Random) -> Words:
    """As many again, by Zipf's law: half of all spoken English is about a hundred words."""
    vocabulary = Vocabulary(lexicon)
    if not vocabulary.is_english:
        return []
    phones, weights = [], []
    for rank, word in enumerate(_COMMON_ENGLISH.split(), 1):
        with suppress(InputError):
            ways = vocabulary.known(word)
            phones += [way.phones for way in ways]
            weights += [1 / (rank + 1) / len(ways) for _ in ways]
    return chance.choices(phones, weights, k=_WORDS) if len(phones) >= _FEWEST_COMMON else []


def _known_words(lexicon: Lexicon) -> Words:
    """Every pronunciation as bare phones. A field that is no phone is some kind of annotation."""
    resolve, pauses = lexicon.phones.resolve, lexicon.pauses.between
    lines = (line.split()[1:] for layer in lexicon.layers for line in layer.text().split("\n"))
    words = (tuple([p for p in map(resolve, line) if p and p not in pauses]) for line in lines)
    return [word for word in words if word]


def _digest(model: Model, lexicon: Lexicon) -> str:
    acoustic, digest = model.acoustic, hashlib.sha256()
    context = acoustic.context
    reach = context.left, context.right, context.cross_word
    digest.update(
        repr((acoustic.phones, reach, lexicon.pauses.between, model.noise_phone)).encode()
    )
    for stream in acoustic.mixtures.streams:
        digest.update(stream.first_component.tobytes() + stream.pool.constant.tobytes())
    for layer in lexicon.layers:
        digest.update(layer.content)
    for source in (background.__file__, soundalikes.__file__, __file__):
        digest.update(Path(source).read_bytes())
    return digest.hexdigest()[:32]
