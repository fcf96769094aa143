import csv
import io
import json
import math
from dataclasses import replace

import pytest
from fuzzing import fuzz
from sample_alignments import AWKWARD, DAMAGED, DIALOGUE, SIMPLE, word

from mintalign.errors import InputError
from mintalign.formats.outputs import FORMATS, format_of, read_alignments
from mintalign.results import Alignment


def written(name, alignment, recording="talk"):
    return FORMATS[name].head + FORMATS[name].body(recording, alignment).decode()


def times(items):
    return [(item.text, round(item.start, 4), round(item.end, 4)) for item in items]


def test_endings_choose_formats():
    names = ["a.textgrid", "a.b.CTM", "a.json", "exp/text", "a.vtt", "a.html", "a.mlf"]
    expected = ["textgrid", "ctm", "json", "text", "vtt", "html", "mlf"]
    assert [format_of(name).name for name in names] == expected
    assert format_of("aligned") is None


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"html"}))
def test_every_format_takes_every_kind_of_alignment(name):
    texts = [written(name, each) for each in (DAMAGED, DIALOGUE, AWKWARD, Alignment((), 1.0))]
    assert ("Z" if name == "phone-ctm" else "Zorp") in texts[0]
    assert len(set(texts)) == 4


def test_ctm():
    assert written("ctm", SIMPLE, "my talk") == (
        "my_talk 1 0.2500 0.5000 Hello, 0.875\nmy_talk 1 0.7500 0.7500 wörld 0.875\n"
    )
    assert written("phone-ctm", SIMPLE).startswith("talk 1 0.2500 0.1250 HH 0.750\n")
    assert written("text", DAMAGED) == "talk Zorp said\n"


def test_json_keeps_gaps_apart_from_the_tokens():
    document = json.loads(written("json", DAMAGED))
    assert (document["status"], document["guarantee"]) == ("mismatch", "exact")
    assert [each["text"] for each in document["words"]] == ["never", "Zorp", "said", "at", "all"]
    assert document["gaps"] == [{"start": 0.5, "end": 1.25}]
    assert document["words"][1]["phones"][1] == {
        "text": "P",
        "start": 0.25,
        "end": 0.5,
        "score": -70.5,
        "confidence": 0.75,
    }


def test_json_is_strict():
    text = written("json", Alignment((word("a", 0, 1, score=-math.inf),), 1, cost=math.nan))
    assert json.loads(text, parse_constant=pytest.fail)["cost"] is None


def test_csv_holds_no_formulas():
    words = word('=HYPERLINK("a,b")', 0, 1, "@ @U"), word("-ing", 1, 2)
    rows = list(csv.DictReader(io.StringIO(written("csv", Alignment(words, 2)))))
    assert [row["text"] for row in rows] == ['\'=HYPERLINK("a,b")', "@", "'@U", "'-ing"]
    assert (rows[1]["tier"], rows[1]["end"], rows[1]["score"]) == ("phone", "0.5000", "-70.500")


def test_table_lines_up_and_cannot_steer_a_terminal():
    words = word("日本", 0, 1, "N"), word("\x1b[2J", 1, 12, "X", kind="guessed")
    assert written("table", Alignment(words, 12)).split("\n") == [
        "talk: 12.00 s",
        "start     end  word     confidence  mark     phones",
        "0.000   1.000  日本           0.88           N",
        "1.000  12.000  \\x1b[2J        0.88  guessed  X",
        "",
    ]


@pytest.mark.parametrize("name", ["textgrid", "json", "ctm"])
def test_read_back(tmp_path, name):
    path = tmp_path / f"talk{FORMATS[name].suffix}"
    path.write_text(written(name, SIMPLE), "utf-8")
    read = read_alignments(path)["talk"]
    assert times(read.words) == times(SIMPLE.words)
    assert times(read.phones) == ([] if name == "ctm" else times(SIMPLE.phones))


def test_json_reads_back_whole(tmp_path):
    start, between, end = FORMATS["json"].frame(several=True)
    bodies = FORMATS["json"].body("a", DAMAGED), FORMATS["json"].body("b", DIALOGUE)
    (tmp_path / "all.json").write_bytes(start + between.join(bodies) + end)
    read = read_alignments(tmp_path / "all.json")
    assert read["b"].words == DIALOGUE.words
    assert [each.kind for each in read["a"].words] == [each.kind for each in DAMAGED.words]


def test_ctm_of_other_tools(tmp_path):
    (tmp_path / "a.ctm").write_text(";; comment\nu A 1.5 0.5 b NA\n\nu\tA\t0 1 a\nu A 1,5 1 c\n")
    with pytest.raises(InputError, match=r"a\.ctm:5: 1,5 is not a time"):
        read_alignments(tmp_path / "a.ctm")
    (tmp_path / "a.ctm").write_text(";; comment\nu A 1.5 0.5 b NA\n\nu\tA\t0 1 a\n")
    assert times(read_alignments(tmp_path / "a.ctm")["u"].words) == [("a", 0, 1), ("b", 1.5, 2)]


@pytest.mark.parametrize("name", ["json", "ctm"])
def test_fuzz(name):
    seed = written(name, replace(DAMAGED, words=DAMAGED.words + DIALOGUE.words)).encode()
    assert fuzz(read_alignments, seed, 200, name=f"a.{name}")
