"""`plain` alignments against Kaldi's unpruned ones."""

import pytest
from support import kaldi, shared

from benchmarks.kaldi_alignments import PER_FRAME, Clip, agreement, clips_in, pipeline, write_data
from mintalign.tasks.align import Aligner


def chapters(*names):
    return [clip for name in names for clip in clips_in(shared(f"speech/librispeech-55min/{name}"))]


def data_directory(recipe, name):
    def table(file):
        lines = (recipe / "data" / name / file).read_text().splitlines()
        return dict(line.split(maxsplit=1) for line in lines)

    speakers, audio = table("utt2spk"), table("wav.scp")
    return [
        Clip(key, speakers[key], recipe / audio[key], text) for key, text in table("text").items()
    ]


def check(aligner, clips, *archives):
    found = agreement(aligner, clips, *archives)
    assert found.files >= 10
    assert found.same_frames >= 0.999
    assert found.worst_resummed <= 1


def test_tri2b_gives_the_expected_alignments():
    recipe = shared("kaldi/librispeech-5h")
    check(
        Aligner(recipe / "exp/tri2b", recipe / "data/lang", plain=True),
        chapters("1089-134686", "1188-133604"),
        recipe / "expected/tri2b.ali.txt.gz",
        recipe / "expected/tri2b.scores.txt",
    )


@pytest.mark.parametrize(
    ("name", "model", "data"),
    [
        ("librispeech-5h", "mono", None),
        ("librispeech-5h", "tri1", None),
        ("digits-en", "mono", "test"),
        ("digits-en", "tri1", "test"),
        ("digits-en", "tri3a", "test"),
        ("yesno-8k", "mono", "test_yesno"),
    ],
)
def test_alignments_equal_live_kaldi(name, model, data, tmp_path):
    recipe = shared(f"kaldi/{name}")
    clips = data_directory(recipe, data) if data else chapters("1089-134686", "1089-134691")
    write_data(clips, recipe / "data/lang", tmp_path)
    kaldi(pipeline(recipe, model, beam=100_000, options=PER_FRAME), cwd=tmp_path)
    aligner = Aligner(recipe / "exp" / model, recipe / "data/lang", plain=True)
    check(aligner, clips, tmp_path / "ali", tmp_path / "scores", tmp_path / "frames")
