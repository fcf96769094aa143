import pytest
from fuzzing import fuzz

from mintalign.errors import InputError
from mintalign.formats.transcript import read_transcript

HVITE = b"""0 200000 sil -120.5 sil
200000 500000 hh -210.25 HE
500000 900000 iy -300.0
900000 1200000 w -250.75 WAS
1200000 1500000 z -99.0
"""


@pytest.fixture
def read(tmp_path):
    def read(data, *encoding):
        (tmp_path / "a.lab").write_bytes(data)
        return read_transcript(tmp_path / "a.lab", *encoding).split()

    return read


@pytest.mark.parametrize(
    "labels",
    [
        HVITE,
        b"0 500000 HE -310.5\n500000 900000 WAS -200.25\n",
        b"0 200000 sil\n200000 500000 HE\n500000 600000 sp\n600000 900000 WAS\n",
        b"0 47840 HE WAS\n",
        b"0,250000\t0,900000\tHE WAS\n",
        b"0.000000\t0.200000\t\n0.200000\t0.900000\tHE WAS\n",
    ],
)
def test_only_the_words_of_a_label_file_count(read, labels):
    assert read(labels) == ["HE", "WAS"]


@pytest.mark.parametrize(
    "text",
    ["0 7 3", "0 1 2\n1 2 3", "1914 1918 and 1939", "1914 1918 one war\n1939 1945 another", "0 9"],
)
def test_numbers_that_are_spoken_stay(read, text):
    assert read(text.encode()) == text.split()


def test_labels_follow_the_encoding(read):
    assert read("0 9000 sil\n9000 20000 café\n".encode("cp1252"), "cp1252") == ["café"]


def test_rich_text_is_named(read):
    with pytest.raises(InputError, match="RTF"):
        read(rb"{\rtf1\ansi He was}")


def test_fuzzed_labels():
    fuzz(read_transcript, HVITE, 200, 1)
