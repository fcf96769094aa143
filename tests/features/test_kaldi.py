"""The front end against Kaldi's own programs."""

import io

import kaldiio
import numpy as np
import pytest
import soundfile
import soxr
from support import kaldi, shared

from mintalign.errors import InputError
from mintalign.features.kaldi import kaldi_front_end
from mintalign.formats.audio import open_audio


def options(text):
    return dict(item.split("=") for item in text.split())


def flags(text):
    return " ".join(f"--{item}" for item in text.split())


def matrix(command, folder):
    return dict(kaldiio.load_ark(io.BytesIO(kaldi(command, folder))))["a"]


def recording(folder, rate=16000, source="16k.wav", samples=None):
    audio, source_rate = soundfile.read(shared(f"htk/frontend/wav/{source}"))
    audio = audio if rate == source_rate else soxr.resample(audio, source_rate, rate)
    soundfile.write(folder / "a.wav", audio[:samples], rate)
    (folder / "wav.scp").write_text("a a.wav\n")
    return open_audio(folder / "a.wav")


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    assert (np.abs(ours - theirs) / theirs.std(0)).max() < 1e-3


@pytest.mark.parametrize(
    ("rate", "settings"),
    [
        (16000, ""),
        (16000, "use-energy=false"),
        (16000, "snip-edges=false window-type=hamming raw-energy=false"),
        (16000, "htk-compat=true use-energy=false window-type=hanning cepstral-lifter=0"),
        (16000, "htk-compat=true energy-floor=1e7 window-type=blackman blackman-coeff=0.4"),
        (16000, "num-mel-bins=40 num-ceps=40 low-freq=40 high-freq=-400 window-type=sine"),
        (16000, "round-to-power-of-two=false remove-dc-offset=false preemphasis-coefficient=0"),
        (16000, "frame-length=20 frame-shift=32.5 window-type=rectangular high-freq=7000"),
        (16000, "vtln-warp=0.9"),
        (16000, "vtln-warp=1.15 vtln-low=150 vtln-high=7000"),
        (8000, "sample-frequency=8000"),
        (22050, "sample-frequency=22050 snip-edges=false high-freq=7000"),
        (44100, "allow_downsample=true"),
        (48000, "allow-downsample=true snip-edges=false"),
        (16001, "allow-downsample=true"),
        (11025, "allow-upsample=true"),
    ],
)
def test_statics_equal_compute_mfcc_feats(tmp_path, rate, settings):
    audio = recording(tmp_path, rate)
    theirs = matrix(f"compute-mfcc-feats --dither=0 {flags(settings)} scp:wav.scp ark:-", tmp_path)
    assert_close(kaldi_front_end(options(settings)).statics(audio, plain=True), theirs)


def test_plain_keeps_kaldis_values_for_digital_silence(tmp_path):
    audio = recording(tmp_path, source="zeros.wav")
    theirs = matrix("compute-mfcc-feats --dither=0 scp:wav.scp ark:-", tmp_path)
    assert_close(kaldi_front_end({}).statics(audio, plain=True), theirs)


def test_audio_shorter_than_a_window_is_reflected_as_kaldi_does(tmp_path):
    audio = recording(tmp_path, samples=100)
    theirs = matrix("compute-mfcc-feats --dither=0 --snip-edges=false scp:wav.scp ark:-", tmp_path)
    ours = kaldi_front_end({"snip-edges": "false"}).statics(audio, plain=True)
    np.testing.assert_allclose(ours, theirs, atol=2e-3)
    assert kaldi_front_end({}, deltas={}).features(audio).shape == (0, 39)


@pytest.mark.parametrize(
    ("cmvn", "stage", "settings", "transform"),
    [
        ("", "deltas", "", None),
        ("norm-vars=true skip-dims=0:3", "deltas", "delta-order=3 delta-window=1", None),
        ("norm-means=false", "splice", "left-context=1 right-context=2", None),
        ("", "splice", "", (40, 117)),
        ("norm-vars=true", "splice", "left-context=3 right-context=3", (33, 92)),
    ],
)
def test_features_equal_kaldis_pipeline(tmp_path, cmvn, stage, settings, transform):
    audio = recording(tmp_path)
    program = {"deltas": "add-deltas", "splice": "splice-feats"}[stage]
    command = (
        "compute-mfcc-feats --dither=0 scp:wav.scp ark:raw; compute-cmvn-stats ark:raw ark:cmvn;"
        f"apply-cmvn {flags(cmvn)} ark:cmvn ark:raw ark:- | {program} {flags(settings)} ark:- ark:-"
    )
    if transform:
        transform = np.random.default_rng(0).normal(size=transform).astype(np.float32)
        kaldiio.save_mat(str(tmp_path / "final.mat"), transform)
        command += " | transform-feats final.mat ark:- ark:-"
    stages = {stage: options(settings), "cmvn": options(cmvn), "transform": transform}
    assert_close(kaldi_front_end({}, **stages).features(audio), matrix(command, tmp_path))


@pytest.mark.parametrize(
    "setting",
    [
        "num-ceps=30",
        "num-mel-bins=200",
        "frame-length=1e9",
        "frame-shift=0",
        "low-freq=nan",
        "high-freq=10",
        "window-type=kaiser",
        "use-energy=maybe",
        "num-ceps=12.5",
        "vtln-map=ark:warps",
        "subtract-mean=true",
    ],
)
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=f"mfcc.conf: --{setting} "):
        kaldi_front_end(options(setting))


def test_a_transform_of_the_wrong_width_is_refused():
    with pytest.raises(InputError, match=r"final.mat: .*\(40, 91\).* 117 columns"):
        kaldi_front_end({}, splice={}, transform=np.zeros((40, 91)))
