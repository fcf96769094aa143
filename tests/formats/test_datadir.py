import pytest
from fuzzing import fuzz

from mintalign.errors import InputError
from mintalign.formats.kaldi.datadir import DataUtterance, read_data_directory

FILES = {
    "wav.scp": "rec1 my audio/1.wav\nrec2 flac -cds 2.flac |\n",
    "segments": "b rec2 1 -1\na rec1 0.5 2.25\n",
    "text": "a one  two\nb café\nc three\n",
    "utt2spk": "a ann\nb bob\n",
    "feats.scp": "a raw.ark:2\nb raw.ark:900[0:9]\n",
    "cmvn.scp": "ann cmvn.ark:4\nbob cmvn.ark:250\n",
}


def read(folder, features=False):
    return read_data_directory(folder, features=features, transcribed=True)


def write(folder, change=str, **others):
    for name, text in {**FILES, **others}.items():
        (folder / name).write_bytes(change(text).encode())
    return folder


@pytest.mark.parametrize(
    "change",
    [str, str.strip, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n").replace(" ", "\t", 1)],
)
def test_audio(tmp_path, change):
    assert read(write(tmp_path, change)) == [
        DataUtterance("a", "ann", "one  two", "my audio/1.wav", 0.5, 2.25, None, "rec1"),
        DataUtterance("b", "bob", "café", "flac -cds 2.flac |", 1, None, None, "rec2"),
        DataUtterance("c", "c", "three", None),
    ]


def test_features_are_already_cut_into_segments(tmp_path):
    second = read(write(tmp_path), features=True)[1]
    assert (second.source, second.start, second.cmvn) == ("raw.ark:900[0:9]", 0, "cmvn.ark:250")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("text", "a x\n\na y\n", "text:3: has a twice"),
        ("segments", "a rec1 0,5 2\n", "segments:1: 0,5 is not a time"),
        ("segments", "a rec1 0 nan\n", "segments:1: nan is not a time"),
        ("segments", "a rec1 0\n", "segments:1: expected"),
        ("utt2spk", "a ann\n", "utt2spk: has no speaker for b"),
    ],
)
def test_faults_are_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, **{name: text}))


@pytest.mark.parametrize("name", FILES)
def test_fuzz(tmp_path, name):
    write(tmp_path)
    features = name in ("feats.scp", "cmvn.scp")
    assert fuzz(lambda _: read(tmp_path, features), FILES[name].encode(), 60, name=tmp_path / name)
