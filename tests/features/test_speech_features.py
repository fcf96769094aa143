"""The third front end against the package that it stands for."""

import numpy as np
import pytest
import python_speech_features as package
import soundfile
from support import shared

from mintalign.errors import InputError
from mintalign.features.speech_features import speech_features_front_end
from mintalign.formats.audio import open_audio


def both(name, theirs, dtype="int16", **settings):
    path = shared(f"htk/frontend/wav/{name}.wav")
    samples, rate = soundfile.read(path, dtype=dtype)
    ours = speech_features_front_end(rate, **settings).features(open_audio(path), plain=True)
    expected = theirs(samples.astype(float), rate)
    assert ours.shape == expected.shape
    assert (np.abs(ours - expected) / expected.std(0)).max() < 1e-3


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("16k", {}),
        ("zeros", {}),
        ("22k", {}),
        ("8k", {"winfunc": np.hamming, "appendEnergy": False, "ceplifter": 0, "nfft": 200}),
        ("16k", {"numcep": 20, "nfilt": 80, "lowfreq": 50, "highfreq": 7000, "preemph": 0}),
        ("16k", {"winlen": 0.02, "winstep": 0.015, "nfft": 401}),
    ],
)
def test_mfcc(name, settings):
    both(name, lambda *audio: package.mfcc(*audio, **settings), **settings)


def test_log_filter_bank_of_float_samples():
    both("16k", package.logfbank, "float64", numcep=None, full_scale=1)


def test_normalised_with_deltas():
    def theirs(samples, rate):
        statics = package.mfcc(samples, rate)
        statics = (statics - statics.mean(0)) / statics.std(0)
        deltas = package.delta(statics, 2)
        return np.hstack([statics, deltas, package.delta(deltas, 1)])

    both("16k", theirs, deltas=(2, 1), remove_mean=True, unit_variance=True)


def test_bad_settings_are_refused_by_name():
    with pytest.raises(InputError, match="highfreq=9000 must be from 0 to 8000"):
        speech_features_front_end(highfreq=9000)
