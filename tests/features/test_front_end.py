"""What holds for every front end."""

import pickle
import random
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from support import ROOT

from mintalign.features import front_end as front_end_module
from mintalign.features.framing import Framing
from mintalign.features.htk import htk_front_end
from mintalign.features.kaldi import kaldi_front_end
from mintalign.features.normalise import SpeakerStatistics
from mintalign.features.speech_features import speech_features_front_end
from mintalign.formats import audio as audio_module
from mintalign.formats.audio import array_audio

SPEECH, RATE = soundfile.read(ROOT / "data/example.wav", dtype="float32")
CENTRED = {"snip-edges": "false"}
FRONT_ENDS = {
    "kaldi": kaldi_front_end({"use-energy": "false"}, deltas={}),
    "pitch": kaldi_front_end(CENTRED | {"allow-downsample": "true"}, deltas={}, pitch=CENTRED),
    "plp": htk_front_end({"TARGETRATE": "1e5"}, kind="PLP_E_D_A_Z", sample_rate=RATE),
    "mfcc": htk_front_end({"TARGETRATE": "1e5"}, kind="MFCC_0_D_A", sample_rate=RATE),
    "speech": speech_features_front_end(deltas=(2,), remove_mean=True),
}
each_front_end = pytest.mark.parametrize("front_end", FRONT_ENDS.values(), ids=FRONT_ENDS.keys())


def features(front_end, samples, rate=RATE, **options):
    return front_end.features(array_audio(samples, rate), **options)


@each_front_end
@pytest.mark.parametrize("rate", [RATE, 44100])
def test_results_do_not_depend_on_the_size_of_blocks(front_end, rate, monkeypatch):
    samples = soxr.resample(SPEECH, RATE, rate)
    whole = features(front_end, samples, rate)
    monkeypatch.setattr(audio_module, "BLOCK_SAMPLES", 331)
    monkeypatch.setattr(front_end_module, "_FRAMES_AT_ONCE", 3)
    copy = pickle.loads(pickle.dumps(front_end))
    np.testing.assert_array_equal(features(copy, samples, rate), whole)


@each_front_end
def test_a_range_of_rows_is_that_of_the_whole(front_end):
    statics = front_end.statics(array_audio(SPEECH, RATE))
    whole = front_end.finish(statics)
    for first, last in ((0, 1), (2, 50), (100, 100), (200, 9999)):
        np.testing.assert_array_equal(
            front_end.finish(statics, None, first, last), whole[first:last]
        )


def test_runs_hold_the_windows_of_the_padded_signal():
    generator = random.Random(0)
    for _ in range(1500):
        window, shift = generator.randint(2, 12), generator.randint(1, 15)
        framing = Framing(1000, window, shift, generator.choice(["snip", "mirror", "zeros"]))
        samples = np.arange(1, generator.randint(2, 90), dtype=np.float32)
        padded = np.pad(samples, 99, "constant" if framing.edges == "zeros" else "symmetric")
        count = framing.count(len(samples))
        starts = range(0, (count - 1) * shift + 1, shift)
        expected = [padded[99 + framing.first_sample + at :][:window] for at in starts]
        blocks = np.split(samples, sorted(generator.choices(range(90), k=generator.randrange(9))))
        found = [
            run[index * shift :][:window]
            for run, count in framing.runs(blocks)
            for index in range(count)
        ]
        np.testing.assert_array_equal(found, expected)


def test_times():
    snipped, centred = Framing(16000, 400, 160), Framing(16000, 400, 160, "mirror")
    assert snipped.boundaries([0, 1, 98], 98, 1.0) == pytest.approx([0, 0.0175, 1])
    assert centred.boundaries([1, 2.5]) == pytest.approx([0.01, 0.025])
    assert snipped.frames_at([0, 0.0175, 0.5075]).tolist() == [0, 1, 50]
    assert Framing(11025, 275, 110).centres(3_600_000) == pytest.approx(35918.38, abs=0.005)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000])
def test_resampling_keeps_the_time_of_a_late_click(rate):
    samples = np.random.default_rng(0).normal(0, 1e-3, 20 * rate)
    samples[round(19.5125 * rate)] = 1
    statics = FRONT_ENDS["kaldi"].statics(array_audio(samples, rate))
    assert len(statics) == 1998
    assert statics[:, 0].argmax() == 1950


@each_front_end
@pytest.mark.parametrize(("rate", "level"), [(RATE, 0), (RATE, 0.001), (44100, 0)])
def test_digital_silence_changes_no_speech_and_looks_like_a_pause(front_end, rate, level):
    speech, silence = soxr.resample(SPEECH, RATE, rate), np.full(20 * rate, level, np.float32)
    alone = features(front_end, speech, rate)[:, :13]
    padded = features(front_end, np.concatenate([silence, speech, silence]), rate)[:, :13]
    spread = alone.std(0)
    assert (np.abs(padded[2000:][: len(alone)] - alone)[2:-2] < 0.1 * spread).all()
    assert (np.abs(padded[:1990] - alone[:10].mean(0)) < 2 * spread).all()
    assert (np.abs(padded - alone.mean(0)) < 6 * spread).all()


@each_front_end
@pytest.mark.parametrize("plain", [False, True])
def test_extreme_audio_gives_finite_features(front_end, plain):
    for samples in (np.zeros(9000), np.ones(9000), np.sign(SPEECH), SPEECH * 1e-30, SPEECH * 1e9):
        assert np.isfinite(features(front_end, samples, plain=plain)).all()


@pytest.mark.parametrize("name", ["kaldi", "plp", "speech"])
def test_very_quiet_audio_gives_the_same_features(name):
    usual = features(FRONT_ENDS[name], SPEECH)
    assert np.abs(features(FRONT_ENDS[name], SPEECH * 1e-8) - usual).max() < 0.01


def test_statistics_add_up_exactly_in_any_order():
    front_end = FRONT_ENDS["kaldi"]
    statics = front_end.statics(array_audio(SPEECH, RATE))
    parts = [front_end.statistics(part, plain=True) for part in np.array_split(statics, 40)]
    total = sum(parts, SpeakerStatistics())
    np.testing.assert_allclose(total.mean, statics.mean(0), atol=1e-4)
    np.testing.assert_allclose(total.deviation, statics.std(0), rtol=1e-4)
    random.Random(0).shuffle(parts)
    assert pickle.dumps(sum(parts, SpeakerStatistics())) == pickle.dumps(total)


def test_memory_beyond_the_result_is_small():
    front_end, samples = FRONT_ENDS["kaldi"], np.tile(SPEECH, 200)
    features(front_end, SPEECH)
    tracemalloc.start()
    statics = front_end.statics(array_audio(samples, RATE))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * statics.nbytes + 5e6 < samples.nbytes / 2
