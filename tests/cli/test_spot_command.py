"""`mintalign spot` and its recipe, as users run them."""

import csv
import json
import subprocess
import sys

import pytest
from commands import EXAMPLE, call, make_corpus, mintalign
from praatio import textgrid
from support import ROOT


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("young man\nYOUNG MAN\nkangaroo\n")
    return make_corpus(tmp_path / "talks", ann=3, bo=1)


def test_a_table_by_default():
    header, row = call("spot", EXAMPLE, "-k", "young man", "-k", "kangaroo").stdout.splitlines()
    assert header.split() == ["file", "keyword", "start", "end", "score"]
    assert "young man" in row


def test_a_bad_file_is_named_and_the_job_count_changes_nothing(corpus):
    (corpus / "ann/broken.wav").write_bytes(b"RIFF")
    for jobs in (1, 2):
        arguments = ("talks", "--keywords", "words.txt", "-o", f"{jobs}.tsv", "-j", jobs)
        assert "talks/ann/broken.wav" in mintalign("spot", *arguments, status=1).stderr
    text = (corpus.parent / "1.tsv").read_text()
    assert text == (corpus.parent / "2.tsv").read_text()
    rows = list(csv.DictReader(text.splitlines(), delimiter="\t"))
    files = [f"talks/{name}.wav" for name in ("ann/000", "ann/001", "ann/002", "bo/000")]
    assert [(row["file"], row["keyword"]) for row in rows] == [(f, "young man") for f in files]


def test_json_and_a_folder_of_textgrids(corpus):
    hits = json.loads(call("spot", "talks", "-k", "young man", "-f", "json", "-j", 1).stdout)
    call("spot", "talks", "-k", "young man", "-o", "grids/", "-j", 1)
    grid = textgrid.openTextgrid("grids/bo/000.TextGrid", includeEmptyIntervals=False)
    (entry,) = grid.getTier("young man").entries
    assert entry[:2] == pytest.approx((hits[-1]["start"], hits[-1]["end"]), abs=0.001)


def test_an_utterance_id_stays_inside_the_folder(corpus):
    (data := corpus.parent / "data").mkdir()
    (data / "wav.scp").write_text(f"../up {EXAMPLE}\n")
    call("spot", "data", "-k", "young man", "-o", "grids/", "-j", 1)
    assert [str(p.relative_to(data.parent)) for p in data.parent.rglob("*.TextGrid")] == [
        "grids/..%2Fup.TextGrid"
    ]


def test_a_file_of_the_user_is_not_replaced(corpus):
    notes = call("spot", "talks", "--keywords", "words.txt", "-o", "words.txt", status=1).stderr
    assert "--overwrite" in notes
    assert (corpus.parent / "words.txt").read_text().startswith("young man")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Name a keyword"),
        (("-k", "words.txt"), "--keywords"),
        (("-k", "a", "--threshold", "50"), "range"),
        (("-k", "a", "-o", "hits.xlsx"), "endings"),
        (("-k", "a", "-o", "all.TextGrid"), "one recording"),
    ],
)
def test_wrong_usage(corpus, arguments, cause):
    assert cause in call("spot", "talks", *arguments, status=2).stderr


def test_the_recipe_plots(corpus):
    recipe = [sys.executable, ROOT / "recipes/spot_folder.py", "talks", "words.txt", "out"]
    printed = subprocess.check_output(recipe, text=True)
    assert printed.startswith("4 occurrences")
    assert printed.endswith("average precision 1.000\n")
    assert (corpus.parent / "out/detections.png").read_bytes().startswith(b"\x89PNG")
