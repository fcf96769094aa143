import numpy as np
import pytest
from support import kaldi

from mintalign.errors import InputError
from mintalign.formats.kaldi.alignment_directory import split_speakers, write_alignment_directory
from mintalign.loading.model import BUNDLED

MODEL, PHONES = BUNDLED / "final.mdl", {"<eps>": 0, "SIL": 1}


def speakers_of(sizes):
    return {f"{s:02}-{u}": f"{s:02}" for s, size in enumerate(sizes) for u in range(size)}


# The counts of speakers in each job are those of Kaldi's utils/split_scp.pl.
@pytest.mark.parametrize(
    ("sizes", "jobs", "counts"),
    [
        ([30, 3, 1, 2, 5, 3, 3, 30, 30, 2], 3, [4, 4, 2]),
        ([5, 1, 5, 1, 2, 1, 30, 1, 5], 3, [2, 4, 3]),
        ([9, 30, 5, 1, 2, 1, 9, 1, 30, 9, 2, 3], 4, [2, 6, 1, 3]),
        ([2, 3, 2, 5, 9], 2, [4, 1]),
        ([3, 3, 30, 5, 2, 1, 30, 5, 1, 1, 9, 30], 3, [4, 5, 3]),
        ([5, 3, 30, 30], 3, [2, 1, 1]),
    ],
)
def test_speakers_are_split_as_kaldi_splits_them(sizes, jobs, counts):
    assert [len(part) for part in split_speakers(speakers_of(sizes), jobs)] == counts


def test_kaldi_reads_the_directory(tmp_path):
    alignments = [("01-0", np.array([4, 1])), ("00-1", np.array([2])), ("00-0", np.array([3]))]
    transforms = {"00": 2 * np.eye(2, 3)}
    write_alignment_directory(tmp_path, MODEL, PHONES, speakers_of([2, 2]), alignments, transforms)
    assert (tmp_path / "num_jobs").read_text() == "2\n"
    for job, text in ((1, b"00-0 3 \n00-1 2 \n"), (2, b"01-0 4 1 \n")):
        assert kaldi(f"gunzip -c ali.{job}.gz | copy-int-vector ark:- ark,t:-", tmp_path) == text
    shown = kaldi("cat trans.1 trans.2 | copy-matrix ark:- ark,t:-", tmp_path).decode()
    assert " ".join(shown.split()) == "00 [ 2 0 0 0 2 0 ] 01 [ 1 0 0 0 1 0 ]"
    for name in ("final.mdl", "tree", "final.mat", "splice_opts", "cmvn_opts"):
        assert (tmp_path / name).read_bytes() == (BUNDLED / name).read_bytes()


def test_nothing_of_an_earlier_run_is_left_to_mislead(tmp_path):
    for name in ("ali.7.gz", "trans.1", "final.alimdl", "notes.txt"):
        (tmp_path / name).touch()
    write_alignment_directory(tmp_path, MODEL, PHONES, speakers_of([1]), [("00-0", np.array([2]))])
    names = {path.name for path in tmp_path.iterdir()}
    assert names & {"ali.7.gz", "trans.1", "final.alimdl", "notes.txt"} == {"notes.txt"}


def test_the_models_own_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="model's own folder"):
        write_alignment_directory(tmp_path, tmp_path / "final.mdl", PHONES, {}, [])
