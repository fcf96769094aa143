import io
import random
import struct

import numpy as np
import pytest
from fuzzing import fuzz
from support import kaldi, shared

from mintalign.errors import InputError
from mintalign.formats.cursor import Cursor
from mintalign.formats.openfst import next_binary_fst, parse_fst, read_fst

TEXT = b"0 1 3 7 0.5\n0 2 0 0\n1 1 4 0 -1.25\n1 2 5 8\n2 1.5\n1\n"
ARCS = [(0, 1, 3, 7, 0.5), (0, 2, 0, 0, 0), (1, 1, 4, 0, -1.25), (1, 2, 5, 8, 0)]
WORDS = {"<eps>": 0, "café": 7, "1984": 8}


def contents(fst):
    columns = (fst.source, fst.target, fst.input, fst.output, fst.weight)
    return fst.start, fst.final.tolist(), list(zip(*(c.tolist() for c in columns), strict=True))


EXPECTED = 0, [np.inf, 0, 1.5], ARCS


@pytest.fixture
def compiled(tmp_path):
    (tmp_path / "fst.txt").write_bytes(TEXT)
    (tmp_path / "words.txt").write_text("".join(f"{w} {n}\n" for w, n in WORDS.items()), "utf-8")
    return lambda then="cat": kaldi(f"fstcompile fst.txt | {then}", tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace(b" ", b"\t"),
        TEXT.replace(b"\n", b" \r\n\r\n"),
        TEXT.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + TEXT.strip(),
        TEXT + b"0 Infinity\n",
    ],
)
def test_text_however_it_is_saved(text):
    assert contents(parse_fst(text, "fst")) == EXPECTED


def test_text_labels_are_looked_up_even_where_a_word_is_a_number():
    text = "0 1 3 café 0.5\n0 2 0 <eps>\n1 1 4 <eps> -1.25\n1 2 5 1984\n2 1.5\n1\n".encode()
    assert contents(parse_fst(text, "fst", None, WORDS)) == EXPECTED
    with pytest.raises(InputError, match="no symbol table"):
        parse_fst(text, "fst")
    with pytest.raises(InputError, match="café"):
        parse_fst(text, "fst", None, {"<eps>": 0})


def test_a_huge_state_number_takes_no_memory():
    fst = parse_fst(b"2000000000 5 1 1\n5\n", "fst")
    assert contents(fst) == (1, [0, np.inf], [(1, 0, 1, 1, 0)])


@pytest.mark.parametrize(
    "then",
    [
        "cat",
        "fstconvert --fst_type=const",
        "fstconvert --fst_type=const --fst_align - aligned.fst && cat aligned.fst",
        "fstsymbols --osymbols=words.txt --isymbols=words.txt",
    ],
)
def test_binary_files_from_openfst(compiled, then):
    fst = parse_fst(compiled(then), "fst")
    assert contents(fst) == EXPECTED
    assert fst.output_symbols == (WORDS if "symbols" in then else None)


def test_a_header_with_no_state_count(compiled):
    data = compiled()
    uncounted = data.replace(struct.pack("<qq", 0, 3), struct.pack("<qq", 0, -1), 1)
    assert uncounted != data
    assert contents(parse_fst(uncounted, "fst")) == EXPECTED


@pytest.mark.parametrize("model", ["digits-en/exp/tri1", "timit-mono/exp/mono"])
def test_real_graphs_equal_what_fstprint_shows(model):
    path = shared(f"kaldi/{model}/graph/HCLG.fst")
    binary, text = read_fst(path), parse_fst(kaldi(f"fstprint {path}"), "printed")
    assert contents(binary) == contents(text)


def test_a_pipe_may_deliver_any_number_of_bytes_at_a_time():
    data = shared("kaldi/timit-mono/exp/mono/graph/HCLG.fst").read_bytes()
    stream, generator = io.BytesIO(data + b"next"), random.Random(0)
    cursor = Cursor(b"", "pipe", lambda: stream.read(generator.randint(1, 50)))
    assert contents(next_binary_fst(cursor)) == contents(parse_fst(data, "file"))
    assert cursor.rest() == b"next"


def test_other_arc_types_are_refused_by_name(compiled):
    with pytest.raises(InputError, match="'log' arcs"):
        parse_fst(compiled("fstmap --map_type=to_log"), "fst")


def test_every_truncation_is_refused(compiled):
    data = compiled()
    for size in range(4, len(data)):
        with pytest.raises(InputError, match=r"HCLG\.fst: .*cut short"):
            parse_fst(data[:size], "HCLG.fst")


@pytest.mark.parametrize(
    "text", [b"0 1 1 1 nan\n1\n", b"0 1 -1 1\n1\n", b"0 1.5 1 1\n", b"0 1 2\n"]
)
def test_nonsense_is_refused(text):
    with pytest.raises(InputError):
        parse_fst(text, "fst")


def test_fuzz_text():
    assert fuzz(read_fst, TEXT, 200)


@pytest.mark.parametrize(
    "then", ["cat", "fstconvert --fst_type=const", "fstsymbols --osymbols=words.txt"]
)
def test_fuzz_binary(compiled, then):
    assert fuzz(read_fst, compiled(then), 200)
