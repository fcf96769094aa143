"""Keyword lists as people type them, and the files that hits go into."""

import csv
import json

import pytest
from fuzzing import fuzz
from praatio import textgrid

from mintalign.errors import InputError
from mintalign.formats.hits import WRITERS, Found
from mintalign.formats.keywords import Keyword, read_keywords
from mintalign.results import Hit

CLEAN = [Keyword("climate change"), Keyword("Kaldi", ("K", "AA1", "L", "D", "IY0"))]


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "words.txt"
    path.write_bytes(text.encode(encoding))
    return read_keywords(path)


@pytest.mark.parametrize(
    "text",
    [
        "climate change\nKaldi /K AA1 L D IY0/\n",
        "\ufeffclimate change\r\n\r\nKaldi /K AA1 L D IY0/\r\n",
        "climate change\rKaldi /K AA1 L D IY0/",
        "# my list\n  climate\u00a0 change \n\nKaldi\t/ K  AA1 L D IY0 /\n",
        '"climate change",,\n,,\n"",""\n"Kaldi","/K AA1 L D IY0/"\n',
        "“climate change”;\n‘Kaldi’;/K AA1 L D IY0/;\n",
        "- climate change\n• Kaldi /K AA1 L D IY0/\n",
        "1. climate change\n2) Kaldi /K AA1 L D IY0/\n",
        "climate change /1e-20/\nKaldi /K AA1 L D IY0/\n",
    ],
)
def test_lists_as_saved_and_typed(tmp_path, text):
    assert read(tmp_path, text) == CLEAN


@pytest.mark.parametrize("text", ["1,000 dollars", "and/or", "24/7/365", "'em", "C#", "2.5 metres"])
def test_marks_that_belong_to_a_keyword(tmp_path, text):
    assert read(tmp_path, text) == [Keyword(text)]


@pytest.mark.parametrize(
    "line", ["apple, pear", "apple;pear", "apple\t12", "\x1b[1mapple", "Kaldi\tK AA1 L D IY0"]
)
def test_several_cells_on_a_line_are_refused(tmp_path, line):
    with pytest.raises(InputError, match=r"words.txt:2: .*one word or phrase"):
        read(tmp_path, f"fine\n{line}\n")


@pytest.mark.parametrize("text", ["", "\n \n", "# nothing\n"])
def test_an_empty_list_is_named(tmp_path, text):
    with pytest.raises(InputError, match=r"words\.txt: has no keywords"):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, "café", "utf-16")


def test_fuzzed_lists():
    seed = '# list\n"climate change"\nKaldi /K AA1 L D IY0/\n1,000 /1e-20/\n- café\n'.encode()
    assert fuzz(read_keywords, seed, 300) > 0


ODD = Found('=a\t"b".wav', 3.0, [Hit('say "é"', 0.5, 1.25, 0.75), Hit("b", 1.0, 2.0, 0.5)])


def written(format, results=(ODD,)):
    return "".join(WRITERS[format](results))


@pytest.mark.parametrize(("format", "delimiter"), [("tsv", "\t"), ("csv", ",")])
def test_tables_keep_text_as_text(format, delimiter):
    header, first, _ = csv.reader(written(format).splitlines(), delimiter=delimiter)
    assert header == ["file", "keyword", "start", "end", "score"]
    assert first == ["'" + ODD.file, 'say "é"', "0.500", "1.250", "0.750000"]


def test_json():
    first = {"file": ODD.file, "keyword": 'say "é"', "start": 0.5, "end": 1.25, "score": 0.75}
    assert json.loads(written("json"))[0] == first
    assert json.loads(written("json", [])) == []


def test_textgrid_has_a_tier_for_each_keyword(tmp_path):
    path = tmp_path / "hits.TextGrid"
    path.write_text(written("textgrid"), "utf-8")
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
    entries = [tuple(entry) for tier in grid.tiers for entry in tier.entries]
    assert entries == [(1.0, 2.0, "b 0.50"), (0.5, 1.25, 'say "é" 0.75')]
    assert grid.maxTimestamp == 3
