import gzip
import random
import tracemalloc

import numpy as np
import pytest
from fuzzing import fuzz
from support import kaldi

from mintalign.errors import InputError
from mintalign.formats.kaldi import objects
from mintalign.formats.kaldi.options import parse_options, read_options
from mintalign.formats.kaldi.streams import read_input
from mintalign.formats.kaldi.symbols import parse_symbols, read_symbols
from mintalign.formats.kaldi.tables import (
    open_lookup,
    open_writer,
    read_archive,
    read_object,
    read_table,
)

MATRICES = {
    key: np.random.default_rng(rows).normal(size=(rows, 4)).astype(np.float32)
    for key, rows in {"a": 12, "b": 1, "é": 9}.items()
}
LISTS = {"a": [1, 20, 300], "b": [], "c": [-4]}


@pytest.fixture(autouse=True)
def archives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_writer("ark,scp:m.ark,m.scp", objects.array_bytes) as write:
        for key, matrix in MATRICES.items():
            write(key, matrix)
    (tmp_path / "i.txt").write_text("a 1 20 300\nb\nc -4")


def matrices(rspecifier):
    return dict(read_table(rspecifier, objects.next_features))


def lists(rspecifier):
    return {key: value.tolist() for key, value in read_table(rspecifier, objects.next_integers)}


def assert_same(ours, theirs, tolerance=1e-6):
    assert list(ours) == list(theirs)
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=tolerance)


@pytest.mark.parametrize("output", ["ark:k.ark", "ark,t:k.ark"])
def test_matrices_pass_through_kaldi(output):
    kaldi(f"copy-feats scp:m.scp {output}")
    assert_same(matrices("ark:k.ark"), MATRICES)


@pytest.mark.parametrize(("method", "mark"), [(2, b"CM "), (3, b"CM2"), (5, b"CM3")])
def test_compressed_matrices_unpack_as_in_kaldi(tmp_path, method, mark):
    (tmp_path / "e.txt").write_text("empty [ ]\n")
    compress = f"copy-feats --compress --compression-method={method}"
    kaldi(f"{compress} 'ark:cat e.txt m.ark|' ark:c.ark")
    kaldi(f"{compress} ark:m.ark ark:- | copy-feats ark:- ark:u.ark")
    assert mark in (tmp_path / "c.ark").read_bytes()
    ours = matrices("ark:c.ark")
    assert ours.pop("empty").shape == (0, 0)
    assert_same(ours, matrices("ark:u.ark"), 1e-5)


@pytest.mark.parametrize("flag", ["t", "b"])
def test_what_we_write_is_what_kaldi_writes(tmp_path, flag):
    with open_writer(f"ark,{flag}:| cat > ours", objects.integers_bytes) as write:
        for key, values in LISTS.items():
            write(key, np.array(values, np.int32))
    assert (tmp_path / "ours").read_bytes() == kaldi(f"copy-int-vector ark:i.txt ark,{flag}:-")
    assert lists("ark:ours") == LISTS
    with open_writer(f"ark,{flag}:ours", objects.array_bytes) as write:
        write("a", MATRICES["a"])
    theirs = kaldi(f"copy-feats 'scp:head -1 m.scp|' ark,{flag}:-")
    assert (tmp_path / "ours").read_bytes().split() == theirs.split()


def test_text_lists_from_windows(tmp_path):
    (tmp_path / "w.txt").write_bytes(b"\xef\xbb\xbfa\t1 20 300 \r\n\r\nb\rc -4\r\n")
    assert lists("ark:w.txt") == lists("ark:i.txt") == LISTS


def test_scripts_offsets_ranges_and_pipes(tmp_path):
    assert_same(matrices("scp:m.scp"), MATRICES)
    assert_same(matrices("ark,s,cs,o,bg,np:cat m.ark |"), MATRICES)
    place = (tmp_path / "m.scp").read_text("utf-8").split()[1]
    whole = MATRICES["a"]
    for part, wanted in {
        "2:5": whole[2:6],
        ":,1:2": whole[:, 1:3],
        "3:13,0:0": whole[3:, :1],
    }.items():
        np.testing.assert_array_equal(
            read_object(f"{place}[{part}]", objects.next_features), wanted
        )
    with pytest.raises(InputError, match="range outside"):
        read_object(f"{place}[0:40]", objects.next_features)


def test_a_path_is_never_run(tmp_path):
    path = tmp_path / "touch ran |.gz"
    path.write_bytes(gzip.compress(b"a 1\n"))
    assert [key for key, _ in read_archive(path, objects.next_integers)] == ["a"]
    with pytest.raises(InputError, match="No such file"):
        list(read_archive("touch ran |", objects.next_integers))
    assert not (tmp_path / "ran").exists()


def test_a_failed_command_is_an_error():
    with pytest.raises(InputError, match="exit status 3"):
        read_input("echo half; exit 3 |")
    with pytest.raises(InputError), open_writer("ark:| exit 3", objects.real_bytes) as write:
        write("a", 1.0)


def test_a_truncated_archive_names_its_file_and_key_unless_permissive(tmp_path):
    (tmp_path / "cut.ark").write_bytes((tmp_path / "m.ark").read_bytes()[:-5])
    with pytest.raises(InputError, match=r"cut\.ark: .*cut short.*at é"):
        matrices("ark:cut.ark")
    assert list(matrices("ark,p:cut.ark")) == ["a", "b"]


def test_a_failure_leaves_the_earlier_output(tmp_path):
    before = sorted(tmp_path.iterdir()), (tmp_path / "m.ark").read_bytes()
    with pytest.raises(KeyError), open_writer("ark:m.ark", objects.real_bytes) as write:
        write("a", 1.0)
        raise KeyError
    assert (sorted(tmp_path.iterdir()), (tmp_path / "m.ark").read_bytes()) == before


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("storage")
    with open_writer("ark,t:link", objects.real_bytes) as write:
        write("a", 0.5)
    assert (tmp_path / "storage").read_text() == "a 0.5 \n"


@pytest.mark.parametrize("flags", ["", ",s", ",cs", ",s,cs"])
def test_look_ups_agree_with_a_dictionary(tmp_path, flags):
    generator = random.Random(1)
    for _ in range(30):
        stored, asked = (generator.sample(range(10, 30), 12) for _ in range(2))
        stored = sorted(stored) if ",s" in flags else stored
        asked = sorted(asked) if ",cs" in flags else asked
        (tmp_path / "t").write_text("".join(f"{key} {key}\n" for key in stored))
        with open_lookup(f"ark{flags}:t", objects.next_integers) as value_of:
            found = [value_of(str(key)) for key in asked]
        assert [None if value is None else value[0] for value in found] == [
            key if key in stored else None for key in asked
        ]


def test_a_broken_promise_of_order_is_an_error(tmp_path):
    (tmp_path / "t").write_text("b 1\na 2\n")
    with (
        pytest.raises(InputError, match="option s,"),
        open_lookup("ark,s:t", objects.next_integers) as get,
    ):
        get("c")
    with (
        pytest.raises(InputError, match="option cs"),
        open_lookup("ark,cs:t", objects.next_integers) as get,
    ):
        get("b"), get("a")


def test_memory_does_not_grow_with_an_unsorted_archive():
    with open_writer("ark:big.ark", objects.array_bytes) as write:
        for number in range(200):
            write(str(number), np.full((1000, 25), number))
    tracemalloc.start()
    with open_lookup("ark:cat big.ark |", objects.next_features) as value_of:
        assert value_of("absent") is None
        assert value_of("7")[0, 0] == 7
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000  # of 20 MB


def test_options_follow_kaldi():
    text = " --Use_Energy=false   # why\r\n\n--left-context=3 --right-context=4\n--snip-edges\n"
    assert parse_options(text, "conf") == {
        "use-energy": "false",
        "left-context": "3",
        "right-context": "4",
        "snip-edges": "true",
    }
    for wrong in ("dither=0", "--dither 0"):
        with pytest.raises(InputError, match="conf:2: expected --name=value"):
            parse_options(f"\n{wrong}", "conf")


def test_symbols():
    assert parse_symbols("<eps> 0\n \na\xa0b\t1 \n", "t") == {"<eps>": 0, "a\xa0b": 1}
    with pytest.raises(InputError, match="t:2: expected a symbol"):
        parse_symbols("a 0\nb\n", "t")
    with pytest.raises(InputError, match="two numbers"):
        parse_symbols("a 0\na 1\n", "t")


@pytest.mark.parametrize(
    ("command", "parse"),
    [
        ("copy-feats ark:m.ark ark:-", objects.next_features),
        ("copy-feats ark:m.ark ark,t:-", objects.next_features),
        ("copy-feats --compress ark:m.ark ark:-", objects.next_features),
        ("copy-int-vector ark:i.txt ark:-", objects.next_integers),
        ("copy-int-vector ark:i.txt ark,t:-", objects.next_integers),
        ("printf 'a 1 2\\nb 3\\n' | transcripts-to-fsts ark:- ark:-", objects.next_fst),
        ("printf 'a 1 2\\nb 3\\n' | transcripts-to-fsts ark:- ark,t:-", objects.next_fst),
    ],
)
def test_fuzz_archives(command, parse):
    assert fuzz(lambda path: list(read_archive(path, parse)), kaldi(command), 150)


def test_fuzz_text_files():
    assert fuzz(read_symbols, b"<eps> 0\nSIL 1\nAA_B 2\n#0 3\n")
    assert fuzz(read_options, b"--use-energy=false # why\n--left-context=3 --right-context=3\n")
