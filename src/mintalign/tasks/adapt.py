"""Adapting a speaker-adaptive model: what lies between the first pass and the exact one.

The first pass aligns with `model.acoustic.unadapted`. `gather` turns each recording's alignment
into statistics, a speaker's statistics add up to one transform, and `adapted` applies it.
"""

from weakref import WeakKeyDictionary

import numpy as np

from mintalign.acoustic.fmllr import FmllrStatistics, accumulate, apply_transform
from mintalign.acoustic.mixtures import Mixtures
from mintalign.arrays import Bools, Floats, Ints
from mintalign.lexicon.phones import bare_phone
from mintalign.loading.model import Model

_OTHER_PAUSES = "sp", "silB", "silE"
_speech_pdfs: WeakKeyDictionary[Model, Bools] = WeakKeyDictionary()


def gather(model: Model, features: Floats, pdfs: Ints) -> FmllrStatistics:
    """The statistics of the frames of speech. Pauses, noise and gaps say nothing of a speaker."""
    acoustic = model.acoustic
    count = acoustic.mixtures.pdf_count
    if model not in _speech_pdfs:
        _speech_pdfs[model] = np.isin(np.arange(count), _silent(model), invert=True)
    is_speech = (pdfs >= 0) & (pdfs < count) & _speech_pdfs[model].take(pdfs, mode="clip")
    guide = acoustic.unadapted or acoustic.mixtures
    return accumulate(acoustic.mixtures, guide, features[is_speech], pdfs[is_speech])


def adapted(model: Model, features: Floats, transform: Floats | None) -> tuple[Mixtures, Floats]:
    """The mixtures and features for the final pass.

    A speaker with too little speech has no transform, and gets the mixtures that were trained
    without one.
    """
    acoustic = model.acoustic
    if transform is not None:
        return acoustic.mixtures, apply_transform(transform, features)
    return acoustic.unadapted or acoustic.mixtures, features


def _silent(model: Model) -> list[int]:
    """The pdfs of the pause and noise phones, in any position."""
    own = (name for name in (model.pause_phone, model.noise_phone) if name)
    names = {*map(bare_phone, own), *_OTHER_PAUSES}
    table, context = model.transitions, model.acoustic.context
    if table is not None and model.phone_ids is not None:
        ids = [number for name, number in model.phone_ids.items() if bare_phone(name) in names]
        return np.unique(table.pdf[np.isin(table.phone, ids)]).tolist()
    before, after = (None,) * context.left, (None,) * context.right
    phones = names.intersection(model.acoustic.phones)
    return [pdf for name in phones for pdf in context.hmm((*before, name, *after)).pdfs]
