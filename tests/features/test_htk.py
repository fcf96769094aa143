"""The front end against the output of HTK's HCopy."""

import re
import struct

import numpy as np
import pytest
import python_speech_features
from support import shared

from mintalign.errors import InputError
from mintalign.features.htk import convert, htk_front_end
from mintalign.formats.audio import open_audio

CASES = {
    "16k": "defaults e_and_0 third plain fbank melspec plp warp e_z",
    "8k": "band_power",
    "22k": "r22k",
    "44k": "r44k",
    "zeros": "zeros_mfcc zeros_energy zeros_plp",
    "tiny": "tiny",
}
MODELS = "julius-ja-mono p2fa-11k p2fa-16k p2fa-zh-8k prosodylab-en prosodylab-fr voxforge-en-tri"


def config(path):
    return dict(re.findall(r"^(\w+) = (\S+)", path.read_text(), re.MULTILINE))


def stored(path):
    data = path.read_bytes()
    (frames,) = struct.unpack_from(">i", data)
    return np.frombuffer(data, ">f4", offset=12).reshape(frames, -1).astype(np.float32)


def computed(settings, wav):
    audio = open_audio(wav)
    return htk_front_end(settings, sample_rate=audio.sample_rate).features(audio, plain=True)


def speech(kind):
    settings = {"TARGETKIND": kind, "TARGETRATE": "100000"}
    return computed(settings, shared("htk/frontend/wav/16k.wav"))


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    assert (np.abs(ours - theirs) <= 1e-3 * theirs.std(0) + 1e-4).all()


@pytest.mark.parametrize(("wav", "case"), [(w, c) for w in CASES for c in CASES[w].split()])
def test_options_equal_hcopy(wav, case):
    folder = shared("htk/frontend")
    ours = computed(config(folder / f"cfg/{case}.cfg"), folder / f"wav/{wav}.wav")
    assert_close(ours, stored(folder / f"expected/{case}.htk"))


@pytest.mark.parametrize("model", MODELS.split())
def test_real_models_equal_hcopy(model):
    folder = shared(f"htk/{model}")
    for wav in (folder / "wav").iterdir():
        ours = computed(config(folder / "hcopy.cfg"), wav)
        assert_close(ours, stored(folder / f"expected/feat/{wav.stem}.htk"))


def test_conversion_adds_what_hcopy_would_have():
    folder = shared("htk/frontend/expected")
    both, defaults = stored(folder / "e_and_0.htk"), stored(folder / "defaults.htk")
    assert_close(convert(both, "MFCC_E_0", "MFCC_E_D_A", {}), defaults)
    assert_close(convert(defaults, "MFCC_E_D_A_K", "MFCC_E_D_A_Z", {}), stored(folder / "e_z.htk"))
    assert_close(convert(stored(folder / "melspec.htk"), "MELSPEC", "MFCC", {}), both[:, :12])
    without_energy = convert(defaults, "MFCC_E_D_A", "ANON_E_D_N", {})
    np.testing.assert_array_equal(without_energy, np.delete(defaults[:, :26], 12, axis=1))


@pytest.mark.parametrize(
    ("source", "target"),
    [("MFCC_0_D", "MFCC_0_D_N_Z"), ("PLP_E_D_A", "PLP_D_A_T"), ("FBANK_E", "MELSPEC_E_D")],
)
def test_conversion_equals_computing_the_target(source, target):
    assert_close(convert(speech(source), source, target, {}), speech(target))


def test_differences_equal_those_of_python_speech_features():
    features = speech("MFCC_D_A")
    deltas = python_speech_features.delta(features[:, :12], 2)
    assert_close(features[:, 12:], np.hstack([deltas, python_speech_features.delta(deltas, 2)]))


@pytest.mark.parametrize("target", ["MFCC_E", "PLP_Z", "MFCC_0", "FBANK_Z"])
def test_impossible_conversions_are_refused(target):
    with pytest.raises(InputError, match="cannot be made from 13 columns of MFCC_Z_0"):
        convert(np.zeros((5, 13), np.float32), "MFCC_0_Z", target, {})


@pytest.mark.parametrize(
    "setting",
    [
        *("TARGETKIND = LPC", "TARGETKIND = MFCC_E_0_D", "TARGETKIND = MFCC_N", "NUMCEPS = 30"),
        *("TARGETKIND = FBANK_0", "WINDOWSIZE = 25", "SOURCERATE = 1250", "V1COMPAT = T"),
        *("CMEANDIR = means", "WARPFREQ = 1.1", "HIFREQ = 9000", "USEPOWER = yes"),
    ],
)
def test_bad_settings_are_refused_by_name(setting):
    name, value = setting.split(" = ")
    with pytest.raises(InputError, match=f"config: {setting} "):
        htk_front_end({"TARGETKIND": "MFCC", "TARGETRATE": "1e5", name: value}, sample_rate=16000)


def test_a_rounded_period_still_means_the_usual_rate():
    settings = {"TARGETKIND": "MFCC", "TARGETRATE": "1e5", "SOURCERATE": "453"}
    assert htk_front_end(settings).sample_rate == 22050
