"""Adapting a speaker-adaptive model: what lies between the first pass and the exact one.

The first pass aligns with `model.acoustic.unadapted`. `gather` turns each recording's alignment
into statistics, a speaker's statistics add up to one transform, and `adapted` applies it.
"""

import numpy as np

from mintalign.acoustic.fmllr import FmllrStatistics, accumulate, apply_transform
from mintalign.acoustic.mixtures import Mixtures
from mintalign.arrays import Floats, Ints
from mintalign.lexicon.phones import bare_phone
from mintalign.loading.model import Model


def gather(model: Model, features: Floats, pdfs: Ints) -> FmllrStatistics:
    """The statistics of the frames of speech. Pauses, noise and gaps say nothing of a speaker."""
    acoustic = model.acoustic
    is_speech = (pdfs >= 0) & (pdfs < acoustic.mixtures.pdf_count) & ~np.isin(pdfs, _silent(model))
    guide = acoustic.unadapted or acoustic.mixtures
    return accumulate(acoustic.mixtures, guide, features[is_speech], pdfs[is_speech])


def adapted(
    model: Model, features: Floats, transform: Floats | None, *, plain: bool = False
) -> tuple[Mixtures, Floats]:
    """The mixtures and features for the final pass.

    A speaker with too little speech has no transform, and gets the mixtures that were trained
    without one. `plain` follows Kaldi, which uses the speaker-adaptive ones even then.
    """
    acoustic = model.acoustic
    if transform is not None:
        return acoustic.mixtures, apply_transform(transform, features)
    return (None if plain else acoustic.unadapted) or acoustic.mixtures, features


def _silent(model: Model) -> Ints:
    """The pdfs of the pause and noise phones, in any position."""
    if model.transitions is None or model.phone_ids is None:
        return np.empty(0, np.int32)
    names = {bare_phone(name) for name in (model.pause_phone, model.noise_phone, "sp") if name}
    ids = [number for name, number in model.phone_ids.items() if bare_phone(name) in names]
    return np.unique(model.transitions.pdf[np.isin(model.transitions.phone, ids)])
