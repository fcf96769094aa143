"""The two passes of a speaker-adaptive model, as far as they are the same for every task."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from mintalign.acoustic.scores import Frames, GmmScores
from mintalign.arrays import Ints
from mintalign.errors import NoPathError
from mintalign.loading.model import Model
from mintalign.tasks.utterance import Speech, Utterance, features_of

if TYPE_CHECKING:
    from mintalign.acoustic.fmllr import FmllrStatistics

_FRAMES_GATHERED_AT_ONCE = 1 << 16


def self_adapted(
    model: Model, speech: Utterance, first_pass: Callable[[Speech], "FmllrStatistics"]
) -> Utterance:
    """A recording with a transform of its own, if the model takes one and it is long enough."""
    if model.acoustic.unadapted is None:
        return speech
    from mintalign.acoustic.fmllr import FEWEST_FRAMES

    if len(speech.statics) <= FEWEST_FRAMES:
        return speech
    return replace(speech, transform=first_pass(speech).transform())


def first_statistics(
    model: Model,
    speech: Speech,
    scale: float,
    best_pdfs: Callable[[GmmScores], Ints],
    *,
    plain: bool,
) -> "FmllrStatistics":
    """What an utterance adds to its speaker's transform, by the path that `best_pdfs` finds."""
    from mintalign.acoustic.fmllr import FmllrStatistics
    from mintalign.tasks.adapt import gather

    features = features_of(model, speech, plain=plain, adapted=False)
    total = FmllrStatistics()
    try:
        pdfs = best_pdfs(_scores(model, features, scale, is_adapted=False))
    except NoPathError:
        return total
    for first in range(0, len(pdfs), _FRAMES_GATHERED_AT_ONCE):
        rows = slice(first, min(first + _FRAMES_GATHERED_AT_ONCE, len(pdfs)))
        total += gather(model, features[rows], pdfs[rows])
    return total


def final_scores(model: Model, speech: Speech, scale: float, *, plain: bool) -> GmmScores:
    """Kaldi, and so `plain`, uses the speaker-adaptive mixtures even with no transform."""
    is_adapted = plain or speech.transform is not None
    features = features_of(model, speech, plain=plain)
    return _scores(model, features, scale, is_adapted=is_adapted)


def _scores(model: Model, features: Frames, scale: float, *, is_adapted: bool) -> GmmScores:
    acoustic = model.acoustic
    mixtures = acoustic.mixtures if is_adapted else acoustic.unadapted or acoustic.mixtures
    return GmmScores(mixtures, features, scale)
