"""`mintalign align` on folders and Kaldi data directories."""

import csv
import json
import shutil
import unicodedata

import pytest
from commands import EXAMPLE, TEXT, call, contents, make_corpus, mintalign, record
from fuzzing import fuzz
from support import kaldi, shared

from mintalign.features.front_end import FrontEnd
from mintalign.formats.outputs import FORMATS
from mintalign.tasks.align import Aligner
from mintalign.tasks.corpus import run, saving
from mintalign.tasks.corpus.find import find_corpus
from mintalign.tasks.corpus.journal import JOURNAL
from mintalign.tasks.corpus.pool import Workers
from mintalign.tasks.corpus.saving import REPORT, UNKNOWN_WORDS


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus(tmp_path):
    return make_corpus(tmp_path / "corpus", ann=3, bertha=2)


def align(*arguments, source="corpus", output="out", status=0):
    return call("align", source, "-o", output, "-j", 1, *arguments, status=status)


def report(folder):
    with (folder / REPORT).open(encoding="utf-8") as file:
        return {row["recording"]: row for row in csv.DictReader(file, delimiter="\t")}


def results(folder):
    return {name: data for name, data in contents(folder).items() if name != JOURNAL}


def redone(tmp_path, *arguments):
    """The recordings that another run writes again. Its results must be a fresh run's."""
    files = list((tmp_path / "out").rglob("*.json"))
    before = {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}
    align("-f", "json", *arguments)
    shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
    align("-f", "json", *arguments, output="fresh")
    assert results(tmp_path / "out") == results(tmp_path / "fresh")
    return sorted(
        f"{path.parent.name}/{path.stem}"
        for path in (tmp_path / "out").rglob("*.json")
        if before.get(path) != (path.stat().st_ino, path.stat().st_mtime_ns)
    )


def test_output_mirrors_the_folders(tmp_path):
    names = ["a b/same.wav", "a b/deep/same.FLAC", "é;$(x)/v1.2.wav", "both.wav", "both.flac"]
    for name in names:
        record(tmp_path / "corpus" / name)
    record(tmp_path / "corpus" / unicodedata.normalize("NFD", "café.wav"), text=None)
    (tmp_path / "corpus" / "café.LAB").write_text(TEXT)
    (tmp_path / "corpus" / "._both.wav").write_text("a resource fork")
    (tmp_path / "corpus" / "a b" / "loop").symlink_to(tmp_path / "corpus")
    align()
    stems = "a b/same", "a b/deep/same", "é;$(x)/v1.2", "both.wav", "both.flac", "cafe\u0301"
    assert set(results(tmp_path / "out")) == {REPORT, *(f"{stem}.TextGrid" for stem in stems)}


def test_transcripts_in_a_folder_of_their_own(tmp_path, corpus):
    shutil.copytree(corpus, "texts", ignore=shutil.ignore_patterns("*.wav"))
    for path in corpus.rglob("*.txt"):
        path.unlink()
    assert "5 ok" in align("texts").stderr


def test_bad_files_are_reported_and_the_batch_finishes(tmp_path, corpus):
    record(corpus / "bad" / "empty.wav", text="")
    record(corpus / "bad" / "lonely.wav", text=None)
    cut = record(corpus / "bad" / "cut.wav")
    cut.write_bytes(cut.read_bytes()[:20000])
    record(corpus / "bad" / "phone.wav").rename(corpus / "bad" / "phone.m4a").write_bytes(b"ftyp")
    notes = align(status=1).stderr
    rows = report(tmp_path / "out")
    assert [row["status"] for row in rows.values()] == ["ok"] * 3 + ["failed"] * 4 + ["ok"] * 2
    causes = {
        "empty": "is empty",
        "lonely": "has no .txt",
        "cut": "truncated",
        "phone": "not audio",
    }
    for name, cause in causes.items():
        assert cause in rows[f"bad/{name}"]["message"]
        assert f"error: {rows[f'bad/{name}']['message']}\n" in notes
    assert "5 ok, 4 failed" in notes


def test_a_folder_is_a_speaker(tmp_path, corpus):
    def cost(*arguments):
        done = call("align", *arguments, "-f", "json", "-j", 1, "--plain")
        document = json.loads(done.stdout)
        return (document[0] if isinstance(document, list) else document)["cost"]

    assert cost(corpus) == cost(corpus / "ann") != cost(corpus / "ann" / "000.wav")
    assert cost(corpus, "--speaker-per-file") == cost(corpus / "ann" / "000.wav")


def test_one_file_for_all_is_in_order(tmp_path, corpus):
    mintalign("align", corpus, "-o", "all.csv", "-j", 2, "--report", REPORT)
    with (tmp_path / "all.csv").open() as file:
        names = list(dict.fromkeys(row["recording"] for row in csv.DictReader(file)))
    assert names == ["ann/000", "ann/001", "ann/002", "bertha/000", "bertha/001"]
    assert list(report(tmp_path)) == names
    assert "give -o a folder" in align(output="all.TextGrid", status=2).stderr


def test_audio_is_analysed_once_if_memory_allows_and_results_do_not_depend_on_that(
    tmp_path, corpus, monkeypatch
):
    calls, statics = [], FrontEnd.statics
    monkeypatch.setattr(FrontEnd, "statics", lambda *a, **k: calls.append(1) or statics(*a, **k))
    align("--plain", "-f", "json")
    assert len(calls) == 5
    monkeypatch.setattr(run, "_KEPT_BYTES", 0)
    align("--plain", "-f", "json", output="again")
    assert len(calls) == 15
    assert contents(tmp_path / "out") == contents(tmp_path / "again")


@pytest.mark.parametrize("model", [None, "tri3b"])
def test_job_count_changes_nothing(tmp_path, model):
    make_corpus(tmp_path / "corpus", ann=20, bertha=1)
    folder = model and shared("kaldi/librispeech-5h")
    chosen = ["-m", folder / "exp" / model, "-d", folder / "data" / "lang"] if model else []
    for jobs in 1, 3:
        mintalign("align", "corpus", "-o", f"out{jobs}", "-f", "json", "-j", jobs, *chosen)
    assert contents(tmp_path / "out1") == contents(tmp_path / "out3")


def test_another_process_finds_all_work_done(corpus):
    mintalign("align", corpus, "-o", "out")
    assert "(5 already done)" in mintalign("align", corpus, "-o", "out", "-j", 1).stderr


def test_a_rerun_does_just_the_stale_work(tmp_path, corpus):
    assert len(redone(tmp_path)) == 5
    assert redone(tmp_path) == []
    (corpus / "ann" / "001.txt").write_text(TEXT.upper())
    (tmp_path / "out" / "bertha" / "000.json").unlink()
    assert redone(tmp_path) == ["ann/001", "bertha/000"]
    record(corpus / "bertha" / "002.wav", 3)
    assert redone(tmp_path) == ["bertha/000", "bertha/001", "bertha/002"]
    assert len(redone(tmp_path, "--plain")) == 6
    for phones in "Y AH1 NG", "Y AA1 NG":
        (tmp_path / "more.dict").write_text(f"young {phones}\n")
        assert len(redone(tmp_path, "--plain", "--dict", "more.dict")) == 6


def test_a_torn_journal_line_loses_nothing_else(tmp_path, corpus):
    align()
    with (tmp_path / "out" / JOURNAL).open("a") as journal:
        journal.write('{"key": "ann/000.TextGrid", "dig')
    assert "(5 already done)" in align().stderr


def test_files_of_others_and_edited_ones_are_kept(tmp_path, corpus):
    theirs, edited = (tmp_path / "out" / "ann" / f"00{n}.TextGrid" for n in (0, 1))
    theirs.parent.mkdir(parents=True)
    theirs.write_text("by hand")
    align(status=1)
    edited.write_text(edited.read_text().replace("young", "Young"))
    before = theirs.read_text(), edited.read_text()
    assert "3 ok, 2 not overwritten" in align("--plain", status=1).stderr
    assert (theirs.read_text(), edited.read_text()) == before
    assert report(tmp_path / "out")["ann/001"]["status"] == "kept"
    align("--overwrite")
    assert theirs.read_text().startswith("File type")


def test_our_files_stay_ours_whichever_command_wrote_them(tmp_path, corpus):
    align()
    align("--plain", source="corpus/ann/000.wav", output="out/ann/000.TextGrid")
    align("--plain", source="corpus/bertha", output="out/bertha")
    align()
    align(output="fresh")
    assert results(tmp_path / "fresh").items() <= results(tmp_path / "out").items()


def test_a_damaged_journal_is_harmless(tmp_path, corpus):
    align()
    task, seed = Aligner(), (tmp_path / "out" / JOURNAL).read_bytes()
    everything = saving.Run(find_corpus("corpus", transcribed=True), task, Workers(1))

    def resume(_):
        assert len(list(saving.save_to_folder(everything, "out", FORMATS["textgrid"]))) == 5

    fuzz(resume, seed, 5, name=tmp_path / "out" / JOURNAL, seconds=20)


def test_the_list_of_unknown_words_survives_being_used_and_corrected(tmp_path, corpus):
    (corpus / "ann" / "000.txt").write_text(TEXT.replace("young", "yungg"))
    words = tmp_path / "out" / UNKNOWN_WORDS
    assert UNKNOWN_WORDS in align().stderr
    assert report(tmp_path / "out")["ann/000"]["unknown_words"].lower() == "yungg"
    listed = words.read_text()
    assert "lacks" not in align("--dict", words).stderr
    assert words.read_text() == listed
    words.write_text("yungg Y AH0 NG\n")
    align("--overwrite")
    assert words.read_text() == "yungg Y AH0 NG\n"


def data_directory(folder, **files):
    folder.mkdir()
    for name, lines in files.items():
        (folder / name.replace("_", ".")).write_text("".join(f"{line}\n" for line in lines))
    return folder


def test_pipes_segments_and_ids_that_look_like_paths(tmp_path):
    record(tmp_path / "my audio.wav")
    data_directory(
        tmp_path / "data",
        wav_scp=["r1 my audio.wav", "r2 cat 'my audio.wav' |", "r3 false |"],
        segments=["../a r1 0 -1", "b r2 0 9", "c r3 0 1", "d r4 0 1", "e r1 0 1"],
        text=[f"{name} {TEXT}" for name in ("../a", "b", "c", "d")],
    )
    notes = align(source="data", status=1).stderr
    written = results(tmp_path / "out")
    assert set(written) == {REPORT, "%2E.%2Fa.TextGrid", "b.TextGrid"}
    assert written["%2E.%2Fa.TextGrid"] == written["b.TextGrid"]
    for cause in "c: false |: the command failed", "d: r4 is not in wav.scp", "e: has no words":
        assert f"error: {cause}" in notes


@pytest.fixture
def kaldi_data(tmp_path):
    """A data directory whose features and statistics are Kaldi's."""
    speakers = {"a-0": "a", "a-1": "a", "a-2": "a", "b-0": "b"}
    paths = [record(tmp_path / f"{name}.wav", n, None) for n, name in enumerate(speakers)]
    folder = data_directory(
        tmp_path / "data",
        wav_scp=[f"{path.stem} {path}" for path in paths],
        text=[f"{name} {TEXT.upper().strip('.').replace('-', ' ')}" for name in speakers],
        utt2spk=[f"{name} {speaker}" for name, speaker in speakers.items()],
        spk2utt=["a a-0 a-1 a-2", "b b-0"],
    )
    config = shared("kaldi/librispeech-5h/conf/mfcc.conf")
    kaldi(
        f"compute-mfcc-feats --config={config} --dither=0 scp:data/wav.scp"
        " ark,scp:raw.ark,data/feats.scp && compute-cmvn-stats --spk2utt=ark:data/spk2utt"
        " scp:data/feats.scp ark,scp:cmvn.ark,data/cmvn.scp"
    )
    return folder


def test_stored_features_give_what_audio_does(kaldi_data):
    command = "align", kaldi_data, "--plain", "-j", 1, "-f", "json"
    from_audio = json.loads(call(*command).stdout)
    (kaldi_data / "wav.scp").unlink()
    for ours, stored in zip(from_audio, json.loads(call(*command).stdout), strict=True):
        assert stored["cost"] == pytest.approx(ours["cost"], abs=0.02)
        assert [w["start"] for w in stored["words"]] == [w["start"] for w in ours["words"]]


@pytest.mark.parametrize("name", ["tri2b", "tri3b"])
def test_kaldi_reads_the_alignment_directory(tmp_path, kaldi_data, name):
    folder = shared("kaldi/librispeech-5h")
    chosen = "-m", folder / "exp" / name, "-d", folder / "data" / "lang", "--plain", "-f", "kaldi"
    align(*chosen, source="data")
    align(*chosen, source="data")
    phones = kaldi("ali-to-phones --per-frame out/final.mdl 'ark:gunzip -c out/ali.*.gz|' ark,t:-")
    lengths = [
        f"{line.split()[0]} {len(line.split()) - 1}" for line in phones.decode().splitlines()
    ]
    frames = kaldi("feat-to-len scp:data/feats.scp ark,t:-").decode().splitlines()
    assert lengths == [line.strip() for line in frames]
    assert (tmp_path / "out" / "trans.1").exists() == (name == "tri3b")
    (tmp_path / "out" / "tree").write_text("someone else's")
    assert "--overwrite" in align(*chosen, source="data", status=1).stderr
    assert "data directory" in align(*chosen, source=EXAMPLE, output="ali", status=1).stderr
