"""Pitch against compute-kaldi-pitch-feats and process-kaldi-pitch-feats."""

import io

import kaldiio
import numpy as np
import pytest
import soundfile
from support import kaldi, shared

from mintalign.errors import InputError
from mintalign.features import pitch_tracker
from mintalign.features.kaldi import kaldi_front_end
from mintalign.formats.audio import array_audio, open_audio


def flags(options):
    return " ".join(f"--{name}={value}" for name, value in options.items())


@pytest.mark.parametrize(
    ("wav", "framing", "tracking", "processing"),
    [
        ("htk/p2fa-16k/wav/lv0920.wav", {}, {}, {}),
        ("kaldi/mfa-zips/acoustic_corpus.wav", {"snip-edges": "false"}, {"max-f0": "800"}, {}),
        (
            "htk/p2fa-zh-8k/wav/test_8000.wav",
            {"sample-frequency": "8000"},
            {"min-f0": "70", "penalty-factor": "0.3", "delta-pitch": "0.01", "nccf-ballast": "100"},
            {"add-raw-log-pitch": "true", "pov-offset": "1", "normalization-left-context": "10"},
        ),
    ],
)
def test_pitch_equals_kaldis(tmp_path, wav, framing, tracking, processing):
    (tmp_path / "wav.scp").write_text(f"a {shared(wav)}\n")
    output = kaldi(
        f"compute-kaldi-pitch-feats {flags(framing | tracking)} scp:wav.scp ark:- |"
        f"process-kaldi-pitch-feats --delta-pitch-noise-stddev=0 {flags(processing)} ark:- ark:-",
        tmp_path,
    )
    theirs = dict(kaldiio.load_ark(io.BytesIO(output)))["a"]
    front_end = kaldi_front_end(framing, pitch=framing | tracking | processing)
    ours = front_end.statics(open_audio(shared(wav)), plain=True)[:, 13:]
    assert ours.shape == theirs.shape
    # Kaldi's single precision can break a near tie the other way, by one step of the lag.
    error = np.abs(ours - theirs) / theirs.std(0)
    assert (error < 2e-3).mean() > 0.9
    assert error.max() < 0.2
    if "add-raw-log-pitch" in processing:
        assert np.abs(ours - theirs)[:, -1].max() < 1.001 * float(tracking["delta-pitch"])


def test_a_gliding_tone_is_followed_whatever_the_size_of_the_runs(monkeypatch):
    hertz = np.geomspace(100, 300, 48000)
    audio = array_audio(0.5 * np.sin(2 * np.pi * np.cumsum(hertz) / 16000), 16000)
    front_end = kaldi_front_end({}, pitch={"add-raw-log-pitch": "true"})
    whole = front_end.statics(audio)
    np.testing.assert_allclose(np.exp(whole[:-1, -1]), hertz[240::160][: len(whole) - 1], rtol=0.02)
    monkeypatch.setattr(pitch_tracker, "_FRAMES_AT_ONCE", 7)
    np.testing.assert_array_equal(front_end.statics(audio), whole)


@pytest.mark.parametrize("samples", [90, 400, 16000])
def test_silence_and_scraps_have_finite_pitch(samples):
    settings = {"snip-edges": "false"}
    front_end = kaldi_front_end(settings, pitch=settings)
    speech, rate = soundfile.read(shared("htk/frontend/wav/16k.wav"))
    for audio in (np.zeros(samples), speech[:samples]):
        assert np.isfinite(front_end.features(array_audio(audio, rate), plain=True)).all()


@pytest.mark.parametrize("name", ["frames-per-chunk", "delay", "frame-shift", "max-f0"])
def test_unmatched_settings_are_refused_by_name(name):
    with pytest.raises(InputError, match=f"--{name}=5 "):
        kaldi_front_end({}, pitch={name: "5"})
