"""Load a model of the Montreal Forced Aligner, of any release from 1.0 on."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mintalign.errors import InputError
from mintalign.features.front_end import FrontEnd
from mintalign.features.kaldi import kaldi_front_end
from mintalign.features.settings import Settings
from mintalign.formats.kaldi.matrix import parse_matrix
from mintalign.formats.kaldi.model import GmmModel, parse_gmm_model
from mintalign.formats.kaldi.options import read_options
from mintalign.formats.kaldi.symbols import parse_symbols
from mintalign.formats.kaldi.tree import parse_tree
from mintalign.formats.mfa import Archive, Meta, open_archive, read_meta
from mintalign.lexicon.pronunciation import PauseProbabilities
from mintalign.loading.kaldi import acoustic_model
from mintalign.loading.model import Model

_POSITIONS = "_B", "_E", "_I", "_S"
# MFA's name for a setting: Kaldi's name, and MFA's default.
_FRAMING = {
    "sample_frequency": ("sample-frequency", "16000"),
    "frame_shift": ("frame-shift", "10"),
    "frame_length": ("frame-length", "25"),
    "snip_edges": ("snip-edges", "true"),
}
_MFCC = {
    "preemphasis_coefficient": ("preemphasis-coefficient", "0.97"),
    "num_mel_bins": ("num-mel-bins", "23"),
    "low_frequency": ("low-freq", "20"),
    "high_frequency": ("high-freq", "7800"),
    "num_coefficients": ("num-ceps", "13"),
    "use_energy": ("use-energy", "false"),
    "energy_floor": ("energy-floor", "1"),
    "raw_energy": ("raw-energy", "true"),
    "cepstral_lifter": ("cepstral-lifter", "22"),
}
_SPLICE = {
    "splice_left_context": ("left-context", "3"),
    "splice_right_context": ("right-context", "3"),
}
_PITCH = {
    "min_f0": ("min-f0", "50"),
    "max_f0": ("max-f0", "800"),
    "penalty_factor": ("penalty-factor", "0.1"),
    "delta_pitch": ("delta-pitch", "0.005"),
    "use_voicing": ("add-pov-feature", "true"),
    "normalize_pitch": ("add-normalized-log-pitch", "true"),
}
# Real archives contradict the first five, and MFA too goes by whether there is an lda.mat.
# MFA resamples with soxr, whatever the next two say.
_UNUSED = (
    *("uses_splices", "uses_deltas", "deltas", "lda", "uses_lda"),
    *("allow_downsample", "allow_upsample", "dither"),
)
_DESCRIBED = {
    "version": "MFA version",
    "language": "Language",
    "train_date": "Trained on",
    "num_speakers": "Training speakers",
    "default": "Dictionary",
}


def recognises(path: Path) -> bool:
    return open_archive(path) is not None


def load(
    path: Path,
    *,
    configs: Sequence[Path] = (),
    hmm_list: Path | None = None,
    sample_rate: int | None = None,
) -> Model:
    """`configs` hold options of compute-mfcc-feats, which replace the archive's."""
    if (archive := open_archive(path)) is None:
        raise InputError(path, "is not an MFA acoustic model")
    meta = read_meta(archive)
    values = Settings(meta.values, meta.source, equals=": ")
    values.choice("architecture", "gmm-hmm", ["gmm-hmm"])
    rate = {} if sample_rate is None else {"sample_frequency": str(sample_rate)}
    features = Settings({**rate, **meta.features}, meta.source, equals=": ")
    says_adaptive = features.flag("uses_speaker_adaptation", False) | features.flag("fmllr", False)

    model = _gmm_model(archive, "final.mdl")
    front_end = _front_end(archive, features, configs, model.components.precisions.shape[1])
    features.refuse_the_rest([*_UNUSED, *_switched_off(meta.features)])
    tree = parse_tree(archive.read("tree"), archive.source("tree"))
    pause, noise = values.text("optional_silence_phone", "sil"), values.text("oov_phone", "spn")
    phone_ids = _phone_ids(archive, meta, {pause, noise}, len(model.topology))
    unadapted = _gmm_model(archive, "final.alimdl") if "final.alimdl" in archive.names else None
    acoustic, table = acoustic_model(model, tree, phone_ids, model.source, unadapted=unadapted)
    # Release 1 adapts to speakers, but kept no model for the first pass.
    if unadapted is None and (says_adaptive or values.text("version", "").startswith(("0.", "1."))):
        acoustic = replace(acoustic, unadapted=acoustic.mixtures)
    if pause not in acoustic.phones:
        raise values.error("optional_silence_phone", "is not one of the model's phones", pause)
    facts = {title: meta.values[key] for key, title in _DESCRIBED.items() if key in meta.values}
    return Model(
        acoustic,
        front_end,
        name=str(path),
        description={"Toolkit": "Montreal Forced Aligner", **facts},
        pause_phone=pause,
        noise_phone=next(name for name in (noise + "_S", noise, pause) if name in acoustic.phones),
        dictionary=_dictionary(archive, meta),
        transitions=table,
        phone_ids=phone_ids,
        pause_probabilities=_pause_probabilities(values),
    )


def _gmm_model(archive: Archive, name: str) -> GmmModel:
    return parse_gmm_model(archive.read(name), archive.source(name))


def _switched_off(features: Mapping[str, str]) -> list[str]:
    return [name for name, value in features.items() if value.lower() in ("false", "0", "0.0")]


def _front_end(
    archive: Archive, features: Settings, configs: Sequence[Path], dimension: int
) -> FrontEnd:
    def options(table: Mapping[str, tuple[str, str]]) -> dict[str, str]:
        return {kaldi: features.text(name, default) for name, (kaldi, default) in table.items()}

    for name, only in (("type", "mfcc"), ("feature_type", "mfcc"), ("fmllr_update_type", "full")):
        if features.text(name, only) != only:
            raise features.error(name, "is not supported")
    mfcc, splice, pitch = options(_FRAMING | _MFCC), options(_SPLICE), options(_FRAMING | _PITCH)
    for config in configs:
        mfcc |= read_options(config)
    lda = None
    if "lda.mat" in archive.names:
        lda = parse_matrix(archive.read("lda.mat"), archive.source("lda.mat"))
    has_pitch = features.flag("use_pitch", False) | features.flag("pitch", False)
    cepstra = features.integer("num_coefficients", 13, 1, 256)
    # Archives seldom say whether the pitch has a slope beside it, but the sizes do.
    spare = _static_width(features, lda, dimension) - cepstra - features.flag("use_voicing", True)
    pitch["add-delta-pitch"] = str(features.flag("use_delta_pitch", spare == 2))
    pitch["add-raw-log-pitch"] = str(not features.flag("normalize_pitch", True))
    front_end = kaldi_front_end(
        mfcc,
        cmvn={} if features.flag("uses_cmvn", True) else None,
        splice=None if lda is None else splice,
        deltas={} if lda is None else None,
        transform=lda,
        pitch=pitch if has_pitch else None,
        normalise_pitch=False,
        source=features.source,
        transform_source=archive.source("lda.mat"),
    )
    if front_end.dimension != dimension:
        cause = f"gives {front_end.dimension} features a frame, but final.mdl takes {dimension}"
        raise InputError(features.source, cause + ("; is lda.mat missing?" if lda is None else ""))
    return front_end


def _static_width(features: Settings, lda: np.ndarray | None, dimension: int) -> int:
    if lda is None:
        return dimension // 3
    return lda.shape[1] // (1 + sum(features.integer(name, 3, 0, 50) for name in _SPLICE))


def _phone_ids(archive: Archive, meta: Meta, silences: set[str], count: int) -> Mapping[str, int]:
    """The archive's own table or, in older ones, the numbering that gives `count` phones."""
    if meta.phone_ids:
        return meta.phone_ids
    if "phones.txt" in archive.names:
        source = archive.source("phones.txt")
        try:
            text = io.TextIOWrapper(io.BytesIO(archive.read("phones.txt")), "utf-8-sig").read()
            return parse_symbols(text, source)
        except UnicodeError as error:
            raise InputError(source, "is not UTF-8 text") from error
    speech = sorted(set(meta.phones) - silences)
    short_pause = meta.values.get("other_noise_phone", "sp")
    for quiet in sorted(silences), sorted({*silences, short_pause}):
        marked = [name + mark for name in quiet for mark in ("", *_POSITIONS)]
        marked += [name + mark for name in speech for mark in _POSITIONS]
        for names in (quiet + speech, marked):
            if len(set(names)) == count:
                return {name: number for number, name in enumerate(["<eps>", *names])}
    cause = f"lists {len(speech)} phones, which cannot account for the {count} of final.mdl"
    raise InputError(meta.source, cause)


def _dictionary(archive: Archive, meta: Meta) -> Path | None:
    """The newest layout keeps its dictionaries beside the acoustic model."""
    folder = archive.source("final.mdl").absolute().parent
    found = sorted(folder.parent.glob("dictionary/*.dict")) if folder.name == "acoustic" else []
    chosen = [file for file in found if len(found) == 1 or file.stem == meta.values.get("default")]
    return chosen[0] if chosen else None


def _pause_probabilities(values: Settings) -> PauseProbabilities:
    return PauseProbabilities(
        values.number("silence_probability", 0.5, 0, 1),
        values.number("initial_silence_probability", 0.5, 0, 1),
        values.number("final_silence_correction", 1, 0, 1e6) or 1.0,
        values.number("final_non_silence_correction", 1, 0, 1e6) or 1.0,
    )
