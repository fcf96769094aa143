import io
import pickle
import struct

import numpy as np
import pytest
import soundfile
from fuzzing import fuzz
from support import ROOT, shared

from mintalign.errors import InputError
from mintalign.formats import audio as audio_module
from mintalign.formats.audio import array_audio, open_audio

SPEECH, RATE = soundfile.read(ROOT / "data/example.wav", dtype="int16")
LOSSLESS = [
    *(("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *(("FLAC", subtype) for subtype in ("PCM_16", "PCM_24")),
    *((container, "PCM_16") for container in ("NIST", "AIFF", "AU", "CAF", "W64", "RF64", "WAVEX")),
]
LOSSY = [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("WAV", "ULAW")]


def encoded(container="WAV", subtype="PCM_16", samples=SPEECH, **settings):
    file = io.BytesIO()
    soundfile.write(file, samples / 32768, RATE, subtype, format=container, **settings)
    return file.getvalue()


def samples_of(audio):
    samples = np.concatenate(list(audio.blocks()))
    assert samples.dtype == np.float32
    assert len(samples) == audio.sample_count
    return samples


@pytest.mark.parametrize(("container", "subtype"), LOSSLESS)
def test_lossless_formats_give_the_same_samples_under_any_name(tmp_path, container, subtype):
    path = tmp_path / "un café.wav"
    path.write_bytes(encoded(container, subtype))
    audio = pickle.loads(pickle.dumps(open_audio(path)))
    assert audio.duration == len(SPEECH) / RATE
    np.testing.assert_array_equal(samples_of(audio), SPEECH)


@pytest.mark.parametrize(("container", "subtype"), LOSSY)
def test_lossy_formats_keep_the_scale_and_the_timing(container, subtype):
    samples = samples_of(open_audio(encoded(container, subtype)))
    assert np.linalg.norm(samples - SPEECH) < 0.3 * np.linalg.norm(SPEECH)


def test_real_sphere_named_wav():
    paths = shared("speech/timit-sample").rglob("*.wav")
    (sphere,) = (path for path in paths if path.read_bytes().startswith(b"NIST"))
    expected = np.frombuffer(sphere.read_bytes(), "<i2", offset=1024)
    np.testing.assert_array_equal(samples_of(open_audio(sphere)), expected)


@pytest.mark.parametrize(("container", "subtype"), LOSSLESS + LOSSY)
@pytest.mark.parametrize("share", [0.5, 0.97])
def test_truncated_files_are_reported(tmp_path, container, subtype, share):
    data = encoded(container, subtype)
    (tmp_path / "cut").write_bytes(data[: int(len(data) * share)])
    with pytest.raises(InputError, match=r"cut: .*truncated"):
        samples_of(open_audio(tmp_path / "cut"))


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0])
def test_a_wav_written_to_a_pipe_is_whole(size):
    data, unknown = encoded(), struct.pack("<I", size)
    piped = data[:4] + unknown + data[8:40] + unknown + data[44:]
    np.testing.assert_array_equal(samples_of(open_audio(piped)), SPEECH)


def test_a_flac_written_to_a_pipe_is_whole():
    data = encoded("FLAC")
    np.testing.assert_array_equal(samples_of(open_audio(data[:22] + bytes(4) + data[26:])), SPEECH)


@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
@pytest.mark.parametrize("tag", [b"", b"ID3\3\0\0\0\0\2\1" + bytes(257)])
def test_an_mp3_that_does_not_state_its_length_is_whole(mode, tag):
    data = encoded("MP3", "MPEG_LAYER_III", bitrate_mode=mode, compression_level=0.5)
    audio = open_audio(tag + data[data.index(data[:2], 100) :])
    assert len(SPEECH) <= len(samples_of(audio)) <= len(SPEECH) + 2304


def test_channels_are_mixed_or_chosen():
    stereo = encoded(samples=np.stack([SPEECH, SPEECH[::-1]], axis=1))
    np.testing.assert_array_equal(samples_of(open_audio(stereo)), SPEECH / 2 + SPEECH[::-1] / 2)
    np.testing.assert_array_equal(samples_of(open_audio(stereo, channel=1)), SPEECH[::-1])
    with pytest.raises(InputError, match="only 2 channels"):
        open_audio(stereo, channel=2)


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_parts(container, monkeypatch):
    monkeypatch.setattr(audio_module, "BLOCK_SAMPLES", 1000)
    audio = open_audio(encoded(container), start=0.5, end=99)
    np.testing.assert_array_equal(samples_of(audio), SPEECH[8000:])
    np.testing.assert_array_equal(samples_of(audio.part(0.25, 1)), SPEECH[12000:24000])
    with pytest.raises(InputError, match="no audio from 50 s"):
        audio.part(50)


@pytest.mark.parametrize(
    "array",
    [
        SPEECH,
        SPEECH / 32768,
        SPEECH.astype(np.float32),
        SPEECH.tolist(),
        SPEECH.astype(np.int32) << 16,
        np.stack([SPEECH, SPEECH]),
        np.stack([SPEECH, SPEECH], axis=1) / 32768,
        (SPEECH.astype(np.int32) + 32768).astype(np.uint16),
    ],
    ids=range(8),
)
def test_arrays_of_every_usual_kind_give_the_same_samples(array):
    np.testing.assert_array_equal(samples_of(array_audio(array, RATE)), SPEECH)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"hello world\n" * 20, "not audio"),
        (encoded(samples=SPEECH[:0]), "holds no audio"),
        (encoded("WAV", "FLOAT", np.array([0, np.nan, 0])), "NaN"),
        (encoded("WAV", "FLOAT", np.array([0, 1e38, 0])), "too large"),
        (b"\0\0\0\x1cftypM4A " + bytes(99), "M4A"),
        (
            b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\n".ljust(2000),
            "shorten",
        ),
    ],
    ids=range(7),
)
def test_bad_files_name_their_cause(tmp_path, data, cause):
    (tmp_path / "a.wav").write_bytes(data)
    with pytest.raises(InputError, match=f"a.wav: .*{cause}"):
        samples_of(open_audio(tmp_path / "a.wav"))


def test_a_missing_file_and_a_folder(tmp_path):
    for path, cause in ((tmp_path / "none.wav", "No such file"), (tmp_path, "directory")):
        with pytest.raises(InputError, match=cause):
            open_audio(path)


@pytest.mark.parametrize(
    ("container", "subtype"), [("WAV", "FLOAT"), ("FLAC", "PCM_16"), ("NIST", "PCM_16"), *LOSSY]
)
def test_fuzz(container, subtype):
    fuzz(lambda path: samples_of(open_audio(path)), encoded(container, subtype, SPEECH[:8000]), 40)
