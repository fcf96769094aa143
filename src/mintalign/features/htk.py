"""HTK's front end: what HCopy computes from a waveform, and what HVite adds on loading."""

from collections.abc import Mapping

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.errors import InputError
from mintalign.features import cepstra, plp
from mintalign.features.dynamics import Differences, difference
from mintalign.features.framing import Framing
from mintalign.features.front_end import FrontEnd
from mintalign.features.normalise import Normalisation
from mintalign.features.products import SlidingProduct
from mintalign.features.settings import Settings
from mintalign.features.spectrum import LONGEST_WINDOW, next_power_of_two, plan_spectrum
from mintalign.formats.audio import SAMPLE_RATES
from mintalign.formats.files import PathLike
from mintalign.formats.htk.kinds import Kind, parse_kind

_SECOND = 1e7  # in HTK's unit of time
_LOG_ZERO = -1e10
_BASES = ("MFCC", "PLP", "FBANK", "MELSPEC")
_WINDOWS = {"D": "DELTAWINDOW", "A": "ACCWINDOW", "T": "THIRDWINDOW"}
_USUAL_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_UNSUPPORTED_FLAGS = ("V1COMPAT", "HIGHDIFF", "USESILDET")
_UNSUPPORTED_FILES = (
    *("VQTABLE", "MATTRANFN", "VARSCALEFN", "CMEANDIR", "CMEANMASK", "VARSCALEDIR"),
    *("VARSCALEMASK", "SIDEXFORMMASK", "FORCEPKIND"),
)


def htk_front_end(
    config: Mapping[str, str],
    *,
    sample_rate: int | None = None,
    kind: str | None = None,
    source: PathLike = "config",
) -> FrontEnd:
    """`sample_rate` stands in for a missing SOURCERATE, and `kind` for a missing TARGETKIND.

    A message about one setting begins with its name.
    """
    settings = _settings(config, source)
    target = _target_kind(settings, settings.text("TARGETKIND", kind or ""))
    if target.base not in _BASES:
        raise settings.error("TARGETKIND", f"is not one of {', '.join(_BASES)}", target)
    if "0" in target.qualifiers and target.base not in ("MFCC", "PLP"):
        raise settings.error("TARGETKIND", "has no c0 to add", target)
    rate, period = _sampling(settings, sample_rate)
    framing = _framing(settings, rate, period)
    size = next_power_of_two(framing.window) * (2 if settings.flag("DOUBLEFFT", False) else 1)
    weights, centres = _mel_filters(settings, int(period), size)
    spectrum = plan_spectrum(
        (np.hamming if settings.flag("USEHAMMING", True) else np.ones)(framing.window),
        size,
        weights,
        remove_mean=settings.flag("ZMEANSOURCE", False),
        emphasis=settings.number("PREEMCOEF", 0.97, 0, 1),
        power=settings.flag("USEPOWER", False),
    )
    coefficients, width = _coefficients(settings, target, centres)
    has_loudness = target.qualifiers & {"E", "0"} or target.base in ("FBANK", "MELSPEC")
    return FrontEnd(
        framing,
        spectrum,
        coefficients,
        width,
        width - 1 if has_loudness else None,
        _normalisation(settings, target, width),
        _differences(settings, target, width),
    )


def convert(
    features: Floats,
    source_kind: str | Kind,
    target_kind: str | Kind,
    config: Mapping[str, str],
    source: PathLike = "config",
) -> Floats:
    """Stored features of one kind as another. Stored differences are kept while they are valid."""
    settings = _settings(config, source)
    stored = parse_kind(str(source_kind)).without("CK")
    if str(target_kind).upper() == "ANON":
        return features
    target = _target_kind(settings, str(target_kind), stored.base)
    if stored == target:
        return features
    orders = 1 + len(stored.qualifiers & _WINDOWS.keys())
    extras = [letter for letter in "0E" if letter in stored.qualifiers]
    width, remainder = divmod(features.shape[1], orders)
    can_convert = (
        (stored.base == target.base or {stored.base} < {"FBANK", "MELSPEC"})
        and (stored.base == target.base or target.base in ("FBANK", "MELSPEC", "MFCC"))
        and target.qualifiers & {"0", "E"} <= stored.qualifiers
        and stored.qualifiers & {"Z"} <= target.qualifiers
        and not stored.qualifiers & {"N", "V"}
    )
    if not can_convert or remainder or width <= len(extras):
        cause = f"cannot be made from {features.shape[1]} columns of {stored}"
        raise settings.error("TARGETKIND", cause, target)
    blocks = np.hsplit(features.astype(np.float32), orders)
    base_width = width - len(extras)
    kept = [
        base_width + place for place, letter in enumerate(extras) if letter in target.qualifiers
    ]
    if stored.base != target.base or len(kept) < len(extras):
        base = _change_base(settings, blocks[0][:, :base_width], stored.base, target.base)
        blocks = [np.hstack([base, blocks[0][:, kept]])]
    wanted = _differences(settings, target, blocks[0].shape[1])
    del blocks[1 + len(wanted.windows) :]
    for window in wanted.windows[len(blocks) - 1 :]:
        blocks.append(difference(blocks[-1], window, wanted.simple))
    if "Z" in target.qualifiers - stored.qualifiers and len(features):
        centred = blocks[0][:, : wanted.width - ("E" in target.qualifiers)]
        centred -= centred.mean(0, dtype=np.float64).astype(np.float32)
    blocks[0] = blocks[0][:, : wanted.width - wanted.drop_last_static]
    return np.hstack(blocks)


def _settings(config: Mapping[str, str], source: PathLike) -> Settings:
    """HTK passes over names that it does not know, and so does this."""
    settings = Settings(config, source, equals=" = ")
    for name in (*_UNSUPPORTED_FLAGS, *_UNSUPPORTED_FILES):
        if name in settings and (name in _UNSUPPORTED_FILES or settings.flag(name, False)):
            raise settings.error(name, "is not supported")
    return settings


def _target_kind(settings: Settings, text: str, stored_base: str = "ANON") -> Kind:
    if not text:
        raise InputError(settings.source, "TARGETKIND is not set")
    try:
        kind = parse_kind(text).without("CK")
    except ValueError:
        raise settings.error("TARGETKIND", "is not a parameter kind", text) from None
    has = kind.qualifiers
    faults = {
        "has _V, which is not supported": "V" in has,
        "cannot have _D with both _E and _0": has >= {"E", "0", "D"},
        "cannot have _A without _D": "A" in has and "D" not in has,
        "cannot have _T without _A": "T" in has and "A" not in has,
        "needs _D, and _E or _0, to have _N": "N" in has and not ("D" in has and has & {"E", "0"}),
    }
    for cause, is_so in faults.items():
        if is_so:
            raise settings.error("TARGETKIND", cause, text)
    return Kind(stored_base, has) if kind.base == "ANON" else kind


def _sampling(settings: Settings, sample_rate: int | None) -> tuple[int, float]:
    """The rate in hertz, and the period in HTK's units, which a config may have rounded."""
    limits = _SECOND / SAMPLE_RATES[-1], _SECOND / SAMPLE_RATES[0]
    if settings.number("SOURCERATE", 0, 0, limits[1]) == 0:
        if sample_rate is None:
            cause = "SOURCERATE is not set: give the model's rate with --sample-rate"
            raise InputError(settings.source, cause)
        if sample_rate not in SAMPLE_RATES:
            raise InputError(settings.source, f"cannot be used at a rate of {sample_rate} Hz")
        return sample_rate, _SECOND / sample_rate
    period = settings.number("SOURCERATE", 0, *limits)
    meant = [
        rate for rate in (sample_rate, *_USUAL_RATES) if rate and abs(_SECOND / rate - period) < 1
    ]
    rate = meant[0] if meant else round(_SECOND / period)
    if sample_rate not in (None, rate):
        raise settings.error("SOURCERATE", f"means {rate} Hz, and not {sample_rate} Hz")
    return rate, period


def _framing(settings: Settings, rate: int, period: float) -> Framing:
    if "TARGETRATE" not in settings:
        raise InputError(settings.source, "TARGETRATE is not set")
    longest = LONGEST_WINDOW * period
    window = settings.number("WINDOWSIZE", 256000, 4.5 * period, longest)
    shift = settings.number("TARGETRATE", 0, max(period, window / 100), longest)
    return Framing(rate, int(window / period), int(shift / period))


def _mel_filters(settings: Settings, period: int, size: int) -> tuple[Doubles, Doubles]:
    """The weights, and each filter's centre in hertz."""
    nyquist, bin_width = _SECOND / period / 2, _SECOND / period / size
    low = max(settings.number("LOFREQ", -1, -1e9, nyquist - 1), 0)
    high = settings.number("HIFREQ", -1, -1e9, nyquist)
    high = nyquist if high < 0 else high
    if high <= low:
        raise settings.error("HIFREQ", f"leaves no band above {low:g} Hz")
    count = settings.integer("NUMCHANS", 20, 2, 256)
    corners = _warped(settings, np.linspace(cepstra.mel(low), cepstra.mel(high), count + 2))
    bins = np.arange(size // 2 + 1)
    is_used = (bins >= int(low / bin_width + 1.5)) & (bins <= int(high / bin_width - 0.5))
    weights = cepstra.triangles(corners, cepstra.mel(bins * bin_width)) * is_used
    return weights, cepstra.hertz(corners[1:-1])


def _warped(settings: Settings, corners: Doubles) -> Doubles:
    factor = settings.number("WARPFREQ", 1, 0.5, 2)
    if factor == 1:
        return corners
    cutoffs = [settings.number(name, 0, 0, 1e6) for name in ("WARPLCUTOFF", "WARPUCUTOFF")]
    lower, upper = (cutoff * 2 / (1 + 1 / factor) for cutoff in cutoffs)
    if (warped := cepstra.warp(corners, lower, upper, factor)) is None:
        raise settings.error("WARPFREQ", "needs WARPLCUTOFF and WARPUCUTOFF inside the band")
    return warped


def _coefficients(
    settings: Settings, kind: Kind, centres: Doubles
) -> tuple[cepstra.FilterCoefficients | plp.PlpCoefficients, int]:
    """The map from measures to statics, and how many there are."""
    filters, has_energy = len(centres), "E" in kind.qualifiers
    energy = (
        cepstra.LogEnergy(-1, settings.flag("RAWENERGY", True), _LOG_ZERO) if has_energy else None
    )
    order = settings.integer("LPCORDER", 12, 2, 2 * filters) if kind.base == "PLP" else filters
    if kind.base in ("MFCC", "PLP"):
        matrix = _layout(settings, order, "0" in kind.qualifiers)
        matrix *= settings.number("CEPSCALE", 1, 1e-6, 1e6)
    else:
        matrix = np.eye(filters)
    matrix = np.pad(matrix, ((0, int(has_energy)), (0, 0)))
    if kind.base == "PLP":
        compression = settings.number("COMPRESSFACT", 0.33, 0.001, 0.999)
        lags = plp.autocorrelation(centres, order, compression)
        return plp.PlpCoefficients(compression, lags, SlidingProduct.of(matrix), energy), len(
            matrix
        )
    if kind.base == "MFCC":
        matrix = matrix @ cepstra.cosine_basis(matrix.shape[1], filters)
    floor = None if kind.base == "MELSPEC" else 1.0
    return cepstra.FilterCoefficients(SlidingProduct.of(matrix), floor, energy), len(matrix)


def _layout(settings: Settings, most: int, with_c0: bool) -> Doubles:
    """From c0 onward to HTK's order: the liftered c1 onward, and then perhaps c0."""
    count = settings.integer("NUMCEPS", 12, 2, most) + 1
    lifter = cepstra.lifter(count, settings.integer("CEPLIFTER", 22, 0, 1000))
    return np.roll(np.diag(lifter), -1, axis=0)[: count - 1 + with_c0]


def _change_base(settings: Settings, filters: Floats, stored: str, target: str) -> Floats:
    if stored == target:
        return filters
    if target == "MELSPEC":
        return np.exp(np.minimum(filters, 80))
    logs = np.log(np.maximum(filters, 1)) if stored == "MELSPEC" else filters
    if target == "FBANK":
        return logs
    layout = _layout(settings, filters.shape[1], with_c0=False)
    return SlidingProduct.of(layout @ cepstra.cosine_basis(layout.shape[1], filters.shape[1]))(logs)


def _normalisation(settings: Settings, kind: Kind, width: int) -> Normalisation:
    has_energy = "E" in kind.qualifiers
    columns = tuple(range(width - has_energy)) if "Z" in kind.qualifiers else ()
    if not (has_energy and settings.flag("ENORMALISE", True)):
        return Normalisation(columns)
    energy_range = float(settings.number("SILFLOOR", 50, 0, 1000) * np.log(10) / 10)
    return Normalisation(columns, False, energy_range, settings.number("ESCALE", 0.1, 0, 1000))


def _differences(settings: Settings, kind: Kind, width: int) -> Differences:
    names = [name for letter, name in _WINDOWS.items() if letter in kind.qualifiers]
    windows = tuple(settings.integer(name, 2, 1, 100) for name in names)
    return Differences(width, windows, settings.flag("SIMPLEDIFFS", False), "N" in kind.qualifiers)
