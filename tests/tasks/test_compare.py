"""Comparisons against Kaldi's and HVite's own scores, and against figures worked out by hand."""

import gzip
import json
import random
import re
import shutil
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from commands import EXAMPLE, TEXT, call
from fuzzing import fuzz
from support import kaldi, shared

from benchmarks.kaldi_alignments import SCALES, clips_in, pipeline, write_data
from mintalign.errors import MintalignError
from mintalign.formats.outputs import FORMATS
from mintalign.loading.model import load_model
from mintalign.results import Alignment, Phone, Word
from mintalign.tasks.align import Aligner
from mintalign.tasks.compare import measures
from mintalign.tasks.compare.comparison import compare
from mintalign.tasks.compare.report import comparison_json, comparison_table

# The chapters of librispeech-55min in which Kaldi's usual beam fails.
CHAPTERS = {"121-121726", "121-127105", "1580-141084", "2094-142345", "237-134500"}
CHAPTERS |= {"5639-40744", "61-70968", "672-122797", "6930-76324", "908-157963"}


def scores_in(path):
    return {key: float(value) for key, value in map(str.split, path.read_text().splitlines())}


@pytest.fixture(scope="module")
def pruned(tmp_path_factory):
    folder, recipe = tmp_path_factory.mktemp("pruned"), shared("kaldi/librispeech-5h")
    speech = shared("speech/librispeech-55min")
    clips = [clip for clip in clips_in(speech) if clip.speaker in CHAPTERS]
    write_data(clips, recipe / "data/lang", folder)
    kaldi(pipeline(recipe, "tri2b", 10, 40), folder)
    lines = gzip.decompress((recipe / "expected/tri2b.ali.txt.gz").read_bytes()).decode()
    kept = (line for line in lines.splitlines(True) if line.rpartition("-")[0] in CHAPTERS)
    (folder / "best.gz").write_bytes(gzip.compress("".join(kept).encode()))
    return SimpleNamespace(folder=folder, recipe=recipe, speech=speech, exp=recipe / "exp/tri2b")


def test_kaldis_dropped_and_suboptimal_utterances_are_found_with_its_own_costs(pruned, tmp_path):
    sides = pruned.folder / "ali", pruned.folder / "best.gz"
    outputs = "-o", tmp_path / "found.json", "--plot", tmp_path / "found.png"
    table = call("compare", *sides, "-m", pruned.exp, "--data", pruned.speech, *outputs).stdout
    found = json.loads((tmp_path / "found.json").read_text())
    assert len(found["only_in_b"]) == 4
    assert (found["verdicts"]["a_worse"], found["verdicts"]["b_worse"]) == (8, 0)
    of_a = scores_in(pruned.folder / "scores")
    of_b = scores_in(pruned.recipe / "expected/tri2b.scores.txt")
    losses = [each["loss"] for each in found["utterances"]]
    assert losses == sorted(losses, reverse=True)
    for each in found["utterances"][:8]:
        assert each["cost_a"] == pytest.approx(-of_a[each["name"]], abs=0.05)
        assert each["loss"] == pytest.approx(of_b[each["name"]] - of_a[each["name"]], abs=0.02)
    assert re.search(r"Missing from A: 4 .*search error in A +8\n", table, re.DOTALL)
    assert (tmp_path / "found.png").read_bytes().startswith(b"\x89PNG")


def test_an_archive_agrees_with_kaldis_own_phone_ctm(pruned, tmp_path):
    ctm = kaldi(f"ali-to-phones --ctm-output {pruned.exp}/final.mdl ark:ali -", pruned.folder)
    names = dict(line.split()[::-1] for line in (pruned.exp / "phones.txt").open())
    rows = (line.split() for line in ctm.decode().splitlines())
    (tmp_path / "a.ctm").write_text("".join(f"{' '.join(r[:4])} {names[r[4]]}\n" for r in rows))
    found = compare(tmp_path / "a.ctm", pruned.folder / "ali", pruned.exp)
    assert list(found.levels) == ["phones"]
    assert found.levels["phones"].is_same
    assert abs(found.levels["phones"].shifts).max() < 1e-6


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """Alignment directories of a speaker-adaptive model, at a narrow beam and at a wide one."""
    folder, recipe = tmp_path_factory.mktemp("digits"), shared("kaldi/digits-en")
    exp, data, lang = recipe / "exp/tri4a", recipe / "data/test", recipe / "data/lang"
    shutil.copytree(recipe / "conf", folder / "conf")
    ids = dict(map(str.split, (lang / "words.txt").read_text().splitlines()))
    texts = map(str.split, (data / "text").read_text().splitlines())
    (folder / "text.int").write_text(
        "".join(f"{k} {' '.join(map(ids.get, w))}\n" for k, *w in texts)
    )
    kaldi(
        f"""set -e; mkdir data; cp {data}/{{text,utt2spk,spk2utt}} data
        (cd {recipe}; compute-mfcc-feats --config=conf/mfcc.conf --dither=0 scp:{data}/wav.scp \
          ark,scp:{folder}/raw,{folder}/data/feats.scp)
        compute-cmvn-stats --spk2utt=ark:data/spk2utt ark:raw ark,scp:$PWD/cmvn,data/cmvn.scp
        apply-cmvn --utt2spk=ark:data/utt2spk ark:cmvn ark:raw ark:- | splice-feats ark:- ark:- |
          transform-feats {exp}/final.mat ark:- ark:feats
        compile-train-graphs {exp}/tree {exp}/final.mdl {lang}/L.fst ark:text.int ark:graphs
        gmm-align-compiled {SCALES} {exp}/final.alimdl ark:graphs ark:feats ark:- |
          ali-to-post ark:- ark:- |
          gmm-est-fmllr --spk2utt=ark:data/spk2utt {exp}/final.mdl ark:feats ark:- ark:trans
        transform-feats --utt2spk=ark:data/utt2spk ark:trans ark:feats ark:adapted
        gmm-boost-silence --boost=1.5 $(cat {lang}/phones/optional_silence.csl) {exp}/final.mdl mdl
        for beam in 3 500; do
          mkdir $beam; cp {exp}/* $beam; cp trans $beam/trans.1
          gmm-align-compiled {SCALES} --beam=$beam mdl ark:graphs ark:adapted \
            "ark:| gzip > $beam/ali.1.gz" ark,t:$beam/scores
        done""",
        folder,
    )
    return SimpleNamespace(folder=folder, lang=lang, exp=exp)


@pytest.mark.parametrize("source", ["data", "features"])
def test_alignment_directories_are_rescored_with_their_transforms_and_boost(digits, source):
    root = digits.folder
    given = {"data": root / "data"}
    if source == "features":
        given = {"features": f"ark:{root}/adapted", "text": root / "data/text"}
    found = compare(root / "500", root / "3", None, digits.lang, boost_silence=1.5, **given)
    best, narrow = scores_in(root / "500/scores"), scores_in(root / "3/scores")
    assert found.verdicts["b_worse"] == sum(best[k] > narrow[k] + 0.01 for k in narrow) > 0
    assert found.verdicts["a_worse"] == 0
    for each in found.utterances[: found.verdicts["b_worse"]]:
        assert each.judgement.costs == pytest.approx(
            (-best[each.name], -narrow[each.name]), abs=0.1
        )


def test_adapted_archives_cannot_be_rescored_without_their_transforms(digits, tmp_path):
    copy = shutil.copyfile(digits.folder / "3/ali.1.gz", tmp_path / "ali.gz")
    with pytest.raises(MintalignError, match="needs the transforms"):
        compare(copy, copy, digits.exp, data=digits.folder / "data")


def test_an_archive_of_another_model_is_refused(digits, tmp_path):
    copy = shutil.copyfile(digits.folder / "3/ali.1.gz", tmp_path / "ali.gz")
    with pytest.raises(MintalignError, match=r"ali.gz: .* name its model with --model"):
        compare(copy, copy)
    copy.write_bytes(copy.read_bytes()[:300])
    with pytest.raises(MintalignError, match=r"ali.gz: "):
        compare(copy, copy, digits.exp)


@pytest.fixture(scope="module")
def example():
    aligner = Aligner(plain=True)
    return aligner.model, aligner.align(EXAMPLE, TEXT.upper().replace(".", "").replace("-", " "))


def saved(alignment, format, path, name="example"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(FORMATS[format].head.encode() + FORMATS[format].body(name, alignment))
    return path


def archived(path, **alignments):
    path.write_text("".join(f"{k} {' '.join(map(str, ids))}\n" for k, ids in alignments.items()))
    return path


@pytest.mark.parametrize("format", ["textgrid", "json", "ctm", "phone-ctm", "lab", "mlf"])
def test_one_alignment_agrees_with_itself_in_every_format(example, tmp_path, format):
    model, alignment = example
    saved(alignment, format, tmp_path / "b/speaker" / f"example{FORMATS[format].suffix}")
    archive = archived(tmp_path / "ali", example=alignment.transition_ids, other=[])
    for other in archive, saved(alignment, "textgrid", tmp_path / "example.TextGrid"):
        found = compare(other, tmp_path / "b", model)
        levels = {"ctm": ["words"], "phone-ctm": ["phones"]}.get(format, ["words", "phones"])
        assert list(found.levels) == levels
        assert all(level.is_same for level in found.levels.values())
        assert found.utterances[0].largest_shift < 1e-4


def test_the_same_states_in_another_order_tie_on_constant_features(example, tmp_path):
    model, alignment = example
    ids = alignment.transition_ids
    loop = np.flatnonzero(model.transitions.is_loop[ids])[50]
    longer = np.insert(ids, loop, ids[loop])
    a = archived(tmp_path / "a", example=[*longer, *ids])
    b = archived(tmp_path / "b", example=[*ids, *longer])
    rows = [" ".join("0" * 40) + "\n"] * (2 * len(ids) + 1)
    features = archived(tmp_path / "features", example=["[", *rows, "]"])
    assert compare(a, b, model, features=f"ark:{features}").verdicts == {"tie": 1}
    found = compare(a, b, model, data=EXAMPLE)
    assert found.errors == [
        "example: not scored: its alignment has 595 frames, but the features have 297"
    ]


def test_timed_phones_are_rescored_to_the_cost_of_their_path(example, tmp_path):
    model, alignment = example
    best = saved(alignment, "textgrid", tmp_path / "best.TextGrid")
    longest = max(alignment.phones[1:], key=lambda phone: phone.end - phone.start)
    for shift, verdict in (0.02, "b_worse"), (0.023, "unscored"):
        text = best.read_text().replace(
            f"= {round(longest.start, 6)}\n", f"= {longest.start + shift}\n"
        )
        (tmp_path / "moved.TextGrid").write_text(text)
        found = compare(best, tmp_path / "moved.TextGrid", model, data=EXAMPLE)
        assert found.verdicts == {verdict: 1}
        if verdict == "b_worse":
            assert found.utterances[0].judgement.costs[0] == pytest.approx(alignment.cost, abs=0.01)
    assert "align with --plain" in found.errors[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("p2fa-16k", {}),
        ("p2fa-11k", {}),
        ("voxforge-en-tri", {"configs": ["hcopy.cfg", "hvite.cfg"], "hmm_list": "tiedlist"}),
        ("julius-ja-xwrd", {"configs": ["hcopy.cfg", "hvite.cfg"], "hmm_list": "tiedlist"}),
    ],
)
def test_hvites_labels_are_rescored_to_its_own_total(tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(shared(f"htk/{name}"))
    model = load_model(".", **options, sample_rate=16000 if options else None)
    text = shared(f"htk/{name}/expected/align.phone.mlf").read_text()
    entry = text[: text.index("\n.\n")].split("\n")
    rows = [line.split() for line in entry[2:]]
    total = sum(float(row[3]) for row in rows)
    lengths = [
        (int(r[1]) - int(r[0])) * (r[2][:2] not in ("si", "sp") and p[0] != p[1])
        for p, r in pairwise(rows)
    ]
    longest = 1 + lengths.index(max(lengths))
    (tmp_path / "a.mlf").write_text("\n".join([*entry, ".\n"]))
    rows[longest - 1][1] = rows[longest][0] = str(int(rows[longest][0]) + 300000)
    (tmp_path / "b.mlf").write_text("\n".join([*entry[:2], *map(" ".join, rows), ".\n"]))
    found = compare(tmp_path / "a.mlf", tmp_path / "b.mlf", model, data="wav")
    assert found.verdicts == {"b_worse": 1}, found.errors
    # A pause is scored as whichever pause phones fit best, where HVite had no choice.
    assert -10 < found.utterances[0].judgement.costs[0] + total < 0.5


CTM_A = "u 1 0.10 0.40 Hello,\nu 1 0.50 0.50 big\nu 1 1.00 1.00 world\nlost 1 0 1 x\nv 1 0 1 x\n"
CTM_B = """u 1 0.12 0.38 HELLO
u 1 0.50 0.40 pig
u 1 0.90 0.07 <eps>
u 1 0.97 1.03 world(2)
v 1 0 1 x
"""


def test_figures_worked_out_by_hand(tmp_path):
    (tmp_path / "a.ctm").write_text(CTM_A)
    (tmp_path / "b.ctm").write_text(CTM_B)
    found = json.loads(call("compare", tmp_path / "a.ctm", tmp_path / "b.ctm", "-o", "-").stdout)
    assert (found["only_in_a"], found["only_in_b"], found["verdicts"]) == (["lost"], [], None)
    assert [(each["name"], each["same"]) for each in found["utterances"]] == [
        ("u", False),
        ("v", True),
    ]
    assert found["utterances"][0]["words"] == {
        "frames": 200,
        "same_frames": 200 - 2 - 50,
        "in_a": 3,
        "in_b": 3,
        "edits": 1,
        "boundaries": 4,
        "mean_ms": 12.5,
        "largest_ms": 30,
        "bias_ms": -2.5,
        "within_10_ms": 0.5,
        "within_20_ms": 0.75,
        "within_50_ms": 1,
    }


def test_the_same_frames_agree_whether_times_are_kaldis_or_ours(tmp_path):
    (tmp_path / "kaldi.ctm").write_text("u 1 0 0.5 a\nu 1 0.5 0.5 b\n")
    (tmp_path / "ours.ctm").write_text("u 1 0 0.5075 a\nu 1 0.5075 0.5125 b\n")
    (tmp_path / "later.ctm").write_text("u 1 0 0.5 a\nu 1 0.5 0.52 b\n")
    assert compare(tmp_path / "kaldi.ctm", tmp_path / "ours.ctm").utterances[0].is_same
    assert not compare(tmp_path / "kaldi.ctm", tmp_path / "later.ctm").utterances[0].is_same


def test_frames_that_agree_equal_a_count_frame_by_frame():
    generator = random.Random(0)

    def tier():
        cuts = sorted(generator.sample(range(60), generator.randint(0, 12)))
        spans = [(generator.choice("ab "), *span) for span in pairwise(cuts)]
        labels = [next((t for t, start, end in spans if start <= f < end), " ") for f in range(60)]
        return [Phone(t, start / 100, end / 100) for t, start, end in spans if t != " "], labels

    for _ in range(300):
        (a, of_a), (b, of_b) = tier(), tier()
        found = measures.of_phones(a, b, 0.6, 0.01)
        assert (found.frames, found.same_frames) == (60, sum(map(str.__eq__, of_a, of_b)))


def test_a_damaged_file_is_reported_and_the_rest_of_its_folder_compared(tmp_path):
    alignment = Alignment((Word("$3^\\frac{$ <b>\x1b", 0.1, 0.5),), 1.0)
    for path in "a/x/one", "a/y/one", "a/two", "b/x/one", "b/y/one", "b/two":
        saved(alignment, "textgrid", tmp_path / f"{path}.TextGrid")
    (tmp_path / "a/two.lab").write_text("a transcript")
    (tmp_path / "b/two.TextGrid").write_text("nonsense")
    done = call("compare", tmp_path / "a", tmp_path / "b", "--plot", tmp_path / "p.svg", status=1)
    assert "in both: 2, of which 2 agree" in done.stdout
    assert "two.TextGrid: is not a TextGrid" in done.stderr


def test_sides_with_nothing_in_common_are_refused(tmp_path):
    (tmp_path / "a.ctm").write_text(CTM_A)
    (tmp_path / "b.ctm").write_text("w 1 0 1 x\n")
    with pytest.raises(MintalignError, match=r"no utterance in common: .* has u, and .* has w"):
        compare(tmp_path / "a.ctm", tmp_path / "b.ctm")


@pytest.mark.parametrize("format", ["archive", "ctm", "mlf", "json"])
def test_fuzzed_sides(example, tmp_path, format):
    model, alignment = example
    good = archived(tmp_path / "good", example=alignment.transition_ids)
    seed = good if format == "archive" else saved(alignment, format, tmp_path / f"seed.{format}")

    def report(path):
        found = compare(good, path, model, data=EXAMPLE)
        json.loads(comparison_json(found), parse_constant=pytest.fail)
        comparison_table(found)

    assert fuzz(report, seed.read_bytes(), 20, name=f"side.{format}", seconds=20) > 0
