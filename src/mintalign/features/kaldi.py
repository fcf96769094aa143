"""Kaldi's front end: compute-mfcc-feats, apply-cmvn, then add-deltas or splice-feats and LDA."""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from mintalign.arrays import Doubles
from mintalign.errors import InputError
from mintalign.features import cepstra
from mintalign.features.dynamics import Projection, regression
from mintalign.features.framing import Framing
from mintalign.features.front_end import FrontEnd
from mintalign.features.normalise import Normalisation
from mintalign.features.products import SlidingProduct
from mintalign.features.settings import Settings
from mintalign.features.spectrum import LONGEST_WINDOW, Spectrum, next_power_of_two, plan_spectrum
from mintalign.formats.audio import SAMPLE_RATES
from mintalign.formats.files import PathLike

Options = Mapping[str, str]

_EPSILON = float(np.finfo(np.float32).eps)
_WIDEST = 4096  # columns before LDA
_TAPERS = ("povey", "hamming", "hanning", "sine", "rectangular", "blackman")
# Dither is never added, so that the same audio always gives the same result.
_HARMLESS = ("dither", "debug-mel", "max-feature-vectors", "min-duration", "channel", "verbose")


def kaldi_front_end(
    mfcc: Options,
    *,
    cmvn: Options | None = MappingProxyType({}),
    splice: Options | None = None,
    deltas: Options | None = None,
    transform: np.ndarray | None = None,
    pitch: Options | None = None,
    normalise_pitch: bool = True,
    source: PathLike = "mfcc.conf",
    transform_source: PathLike = "final.mat",
) -> FrontEnd:
    """Each stage takes its program's options, without the dashes, and is left out if None.

    Args:
        transform: `final.mat`, with or without a last column of offsets.
        pitch: the options of both of the pitch programs, whose columns follow the cepstra.
        normalise_pitch: whether CMVN applies to those too, as in Kaldi's recipes.
    """
    settings = kaldi_settings(mfcc, source)
    framing = kaldi_framing(settings)
    spectrum = _spectrum(settings, framing)
    coefficients, loudness_column = _coefficients(settings, len(spectrum.weights))
    pitch_stage = None
    width = cepstral_width = coefficients.product.outputs
    if pitch is not None:
        from mintalign.features.pitch import Pitch

        pitch_stage = Pitch.of(kaldi_settings(pitch, source), framing)
        width += len(pitch_stage.chosen)
    if settings.flag("subtract-mean", False):
        raise settings.error("subtract-mean", "is not supported")
    normalisation = _normalisation(cmvn, width if normalise_pitch else cepstral_width)
    front_end = FrontEnd(
        framing,
        spectrum,
        coefficients,
        width,
        loudness_column,
        normalisation,
        _projection(width, splice, deltas, transform, transform_source),
        normalises_speaker=bool(normalisation.columns),
        kaldi_downsampling=settings.flag("allow-downsample", False),
        kaldi_upsampling=settings.flag("allow-upsample", False),
        pitch=pitch_stage,
    )
    settings.refuse_the_rest(_HARMLESS)
    return front_end


def kaldi_settings(options: Options, source: PathLike) -> Settings:
    """Kaldi reads an option's name in any case, and `_` as `-`."""
    named = {name.lower().replace("_", "-"): value for name, value in options.items()}
    return Settings(named, source, "--")


def kaldi_framing(settings: Settings) -> Framing:
    rate = settings.integer("sample-frequency", 16000, SAMPLE_RATES[0], SAMPLE_RATES[-1])

    def samples(name: str, default: float, fewest: int) -> int:
        milliseconds = settings.number(
            name, default, 1000 * fewest / rate, 1000 * LONGEST_WINDOW / rate
        )
        return max(int(rate * 0.001 * float(np.float32(milliseconds))), fewest)

    window, shift = samples("frame-length", 25, 4), samples("frame-shift", 10, 1)
    return Framing(rate, window, shift, "snip" if settings.flag("snip-edges", True) else "mirror")


def _spectrum(settings: Settings, framing: Framing) -> Spectrum:
    is_rounded = settings.flag("round-to-power-of-two", True)
    size = next_power_of_two(framing.window) if is_rounded else framing.window
    return plan_spectrum(
        _taper(settings, framing.window),
        size,
        _mel_filters(settings, framing.sample_rate, size),
        remove_mean=settings.flag("remove-dc-offset", True),
        emphasis=settings.number("preemphasis-coefficient", 0.97, 0, 1),
        power=True,
    )


def _taper(settings: Settings, window: int) -> Doubles:
    angles = np.linspace(0, 2 * np.pi, window)
    blackman = settings.number("blackman-coeff", 0.42, 0, 1)
    return {
        "povey": np.hanning(window) ** 0.85,
        "hamming": np.hamming(window),
        "hanning": np.hanning(window),
        "sine": np.sin(angles / 2),
        "rectangular": np.ones(window),
        "blackman": blackman - np.cos(angles) / 2 + (0.5 - blackman) * np.cos(2 * angles),
    }[settings.choice("window-type", "povey", _TAPERS)]


def _mel_filters(settings: Settings, rate: int, size: int) -> Doubles:
    nyquist = rate / 2
    low = settings.number("low-freq", 20, 0, nyquist - 1)
    high = settings.number("high-freq", 0, -nyquist, nyquist)
    high = high if high > 0 else nyquist + high
    if high <= low:
        raise settings.error("high-freq", f"leaves no band above {low:g} Hz")
    count = settings.integer("num-mel-bins", 23, 3, 256)
    corners = _warped(
        settings, np.linspace(cepstra.mel(low), cepstra.mel(high), count + 2), nyquist
    )
    weights = cepstra.triangles(corners, cepstra.mel(np.arange(size // 2 + 1) * rate / size))
    weights[:, -1] = 0
    if not weights.any(axis=1).all():
        raise settings.error("num-mel-bins", "is too many for so short a window", count)
    return weights


def _warped(settings: Settings, corners: Doubles, nyquist: float) -> Doubles:
    """Scale frequencies by a fixed vocal-tract factor, leaving the ends of the band in place."""
    factor = settings.number("vtln-warp", 1, 0.5, 2)
    lower = settings.number("vtln-low", 100, 0, 1e6) * max(factor, 1)
    upper = settings.number("vtln-high", -500, -1e6, 1e6)
    upper = (upper + nyquist if upper < 0 else upper) * min(factor, 1)
    if factor == 1:
        return corners
    if (warped := cepstra.warp(corners, lower, upper, factor)) is None:
        raise settings.error("vtln-warp", "needs --vtln-low and --vtln-high inside the band")
    return warped


def _coefficients(settings: Settings, filters: int) -> tuple[cepstra.FilterCoefficients, int]:
    """The map to cepstra, and the column of c0 or the energy."""
    count = settings.integer("num-ceps", 13, 1, filters)
    lifter = cepstra.lifter(count, settings.number("cepstral-lifter", 22, 0, 1000))
    basis = cepstra.cosine_basis(count, filters) * lifter[:, None]
    if settings.flag("htk-compat", False):
        basis, column = np.roll(basis, -1, axis=0), count - 1
    else:
        basis[0], column = basis[0] / np.sqrt(2), 0
    lowest = np.log(max(settings.number("energy-floor", 0, 0, 1e30), _EPSILON))
    energy = cepstra.LogEnergy(column, settings.flag("raw-energy", True), float(lowest))
    used = energy if settings.flag("use-energy", True) else None
    return cepstra.FilterCoefficients(SlidingProduct.of(basis), _EPSILON, used), column


def _normalisation(cmvn: Options | None, width: int) -> Normalisation:
    if cmvn is None:
        return Normalisation()
    settings = kaldi_settings(cmvn, "cmvn_opts")
    means, variance = settings.flag("norm-means", True), settings.flag("norm-vars", False)
    skipped = set(filter(None, settings.text("skip-dims", "").split(":")))
    settings.refuse_the_rest()
    if variance and not means:
        raise settings.error("norm-vars", "needs --norm-means=true")
    if not skipped <= set(map(str, range(width))):
        raise settings.error("skip-dims", f"must list columns from 0 to {width - 1}")
    columns = tuple(column for column in range(width) if means and str(column) not in skipped)
    return Normalisation(columns, variance)


def _projection(
    width: int,
    splice: Options | None,
    deltas: Options | None,
    transform: np.ndarray | None,
    transform_source: PathLike,
) -> Projection:
    """Fold every linear stage into one matrix over neighbouring frames."""
    if splice is not None and deltas is not None:
        raise InputError("splice_opts", "cannot be used together with deltas")
    taps, before = (
        _splicing(splice)
        if splice is not None
        else _deltas(deltas)
        if deltas is not None
        else (np.ones((1, 1)), 0)
    )
    if max(taps.shape) * width > _WIDEST:
        name = "delta_opts" if splice is None else "splice_opts"
        raise InputError(name, f"needs more than the limit of {_WIDEST} numbers for a frame")
    matrix, bias = np.kron(taps, np.eye(width)), np.zeros(len(taps) * width)
    if transform is not None:
        columns = len(matrix)
        if transform.ndim != 2 or transform.shape[1] - columns not in (0, 1) or not len(transform):
            cause = f"has shape {transform.shape}, but the feature settings give {columns} columns"
            raise InputError(transform_source, cause)
        if not (np.abs(transform) < 1e12).all():
            raise InputError(
                transform_source, "holds a number that is NaN, infinite or far too large"
            )
        matrix = np.einsum("ij,jk->ik", transform[:, :columns], matrix)
        bias = transform[:, columns:].sum(axis=1)
    return Projection(SlidingProduct.of(matrix, bias), before, taps.shape[1] - 1 - before)


def _splicing(options: Options) -> tuple[Doubles, int]:
    settings = kaldi_settings(options, "splice_opts")
    before, after = (settings.integer(f"{side}-context", 4, 0, 50) for side in ("left", "right"))
    settings.refuse_the_rest()
    return np.eye(before + 1 + after), before


def _deltas(options: Options) -> tuple[Doubles, int]:
    settings = kaldi_settings(options, "delta_opts")
    order = settings.integer("delta-order", 2, 0, 9)
    window = settings.integer("delta-window", 2, 1, 50)
    settings.refuse_the_rest()
    taps = [np.eye(2 * order * window + 1)[order * window]]
    for _ in range(order):
        taps.append(np.convolve(taps[-1], regression(window), "same"))
    return np.array(taps), order * window
