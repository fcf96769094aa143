"""The front end of the python_speech_features package, for models that were trained on it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.features import cepstra
from mintalign.features.dynamics import Differences
from mintalign.features.framing import Framing
from mintalign.features.front_end import FrontEnd
from mintalign.features.normalise import Normalisation
from mintalign.features.products import SlidingProduct
from mintalign.features.settings import Settings
from mintalign.features.spectrum import LONGEST_WINDOW, Measures, plan_spectrum
from mintalign.formats.audio import SAMPLE_RATES

_EPSILON = float(np.finfo(np.float64).eps)


def speech_features_front_end(
    samplerate: int = 16000,
    *,
    winlen: float = 0.025,
    winstep: float = 0.01,
    numcep: int | None = 13,
    nfilt: int = 26,
    nfft: int = 512,
    lowfreq: float = 0,
    highfreq: float | None = None,
    preemph: float = 0.97,
    ceplifter: float = 22,
    appendEnergy: bool = True,
    winfunc: Callable[[int], np.ndarray] = np.ones,
    deltas: tuple[int, ...] = (),
    remove_mean: bool = False,
    unit_variance: bool = False,
    full_scale: float = 32768,
) -> FrontEnd:
    """The arguments up to `winfunc` are those of `python_speech_features.mfcc`.

    Args:
        numcep: None gives `logfbank` instead of `mfcc`.
        deltas: the `N` of each call of `delta`: (2, 2) appends deltas and then their deltas.
        remove_mean, unit_variance: normalise each recording's coefficients, before the deltas.
        full_scale: of the samples that the model was trained on: 32768 as `scipy.io.wavfile`
            reads 16-bit audio, or 1 as soundfile and librosa do.
    """
    settings = Settings(
        {name: str(value) for name, value in locals().items() if value is not None},
        "python_speech_features",
    )
    rate = settings.integer("samplerate", 0, SAMPLE_RATES[0], SAMPLE_RATES[-1])
    size = settings.integer("nfft", 0, 4, LONGEST_WINDOW)
    window, shift = (
        math.floor(settings.number(name, 0, fewest / rate, LONGEST_WINDOW / rate) * rate + 0.5)
        for name, fewest in (("winlen", 4), ("winstep", 1))
    )
    if not all(isinstance(each, int) and 1 <= each <= 100 for each in deltas):
        raise settings.error("deltas", "must hold whole numbers from 1 to 100")
    taper = np.asarray(winfunc(window), np.float64)
    if taper.shape != (window,) or not np.isfinite(taper).all():
        raise settings.error("winfunc", f"must give {window} finite weights")
    gain = settings.number("full_scale", 0, 1e-3, 2**32) / 32768
    weights = _filters(settings, rate, size) * gain**2 / size
    # The package cuts a window that is longer than the transform.
    spectrum = plan_spectrum(taper[:size], size, weights, remove_mean=False, emphasis=0, power=True)
    matrix = _basis(settings, len(weights), appendEnergy)
    columns = tuple(range(len(matrix))) if remove_mean or unit_variance else ()
    return FrontEnd(
        Framing(rate, window, shift, "zeros"),
        spectrum,
        _Coefficients(cepstra.FilterCoefficients(SlidingProduct.of(matrix), 1e-37)),
        len(matrix),
        0 if numcep else len(matrix) - 1,
        Normalisation(columns, unit_variance),
        Differences(len(matrix), tuple(deltas)),
        prepare=partial(_emphasise, settings.number("preemph", 0, 0, 1)),
    )


@dataclass(frozen=True, eq=False)
class _Coefficients:
    """The package replaces an energy of exactly 0, and leaves any other as small as it is."""

    linear: cepstra.FilterCoefficients

    def __call__(self, measures: Measures) -> Floats:
        filters = np.where(measures.filters == 0, _EPSILON, measures.filters)
        return self.linear(measures._replace(filters=filters))


def _filters(settings: Settings, rate: int, size: int) -> Doubles:
    """Triangles with corners on whole bins, and last a filter that passes everything."""
    high = settings.number("highfreq", 0, 0, rate / 2) or rate / 2
    low = settings.number("lowfreq", 0, 0, high - 1)
    count = settings.integer("nfilt", 0, 1, 256)
    # The package's own constants decide which way a corner that falls on a bin is rounded.
    lowest, highest = (2595 * np.log10(1 + edge / 700) for edge in (low, high))
    mels = np.linspace(lowest, highest, count + 2)
    corners = np.floor((size + 1) * (700 * (10 ** (mels / 2595) - 1)) / rate)
    bins = np.arange(size // 2 + 1.0)
    return np.vstack([cepstra.triangles(corners, bins), np.ones_like(bins)])


def _basis(settings: Settings, inputs: int, with_energy: bool) -> Doubles:
    filters = inputs - 1
    if "numcep" not in settings:
        return np.eye(filters, inputs)
    count = min(settings.integer("numcep", 0, 1, 256), filters)
    lifter = cepstra.lifter(count, max(settings.number("ceplifter", 0, -1000, 1000), 0))
    basis = np.pad(cepstra.cosine_basis(count, filters) * lifter[:, None], ((0, 0), (0, 1)))
    basis[0] = np.eye(inputs)[-1] if with_energy else basis[0] / np.sqrt(2)
    return basis


def _emphasise(coefficient: float, blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Across the whole recording, where Kaldi and HTK keep within each frame."""
    last = np.zeros(1, np.float32)
    for block in filter(len, blocks):
        yield block - coefficient * np.concatenate([last, block[:-1]])
        last = block[-1:]
