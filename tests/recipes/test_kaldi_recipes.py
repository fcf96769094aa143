"""The Kaldi recipes. No package has Kaldi's scripts, so short stand-ins take their place here.

`python -m benchmarks shims` runs the training recipe with the real ones.
"""

import io
import re
import subprocess

import pytest
import soundfile
from support import ROOT, kaldi, kaldi_environment, shared

from mintalign.loading.model import BUNDLED, load_model

# The options and the call of steps/align_si.sh, for one job
ALIGN_SI = r"""
set -e -o pipefail
. ./path.sh
while [[ $1 == --* ]]; do [ $1 != --config ] || . "$2"; shift 2; done
mkdir -p "$4/log" && cp $3/{final.mdl,tree} $2/phones.txt "$4" && echo 1 > "$4/num_jobs"
compute-mfcc-feats --config=conf/mfcc.conf --dither=0 scp:$1/wav.scp "ark:$4/raw"
compute-cmvn-stats "ark:$4/raw" ark:- | apply-cmvn ark:- "ark:$4/raw" ark:- |
  add-deltas ark:- "ark:$4/feats"
awk 'NR == FNR { id[$1] = $2; next } { for (i = 2; i <= NF; i++) $i = id[$i]; print }' \
  $2/words.txt $1/text | compile-train-graphs $3/tree $3/final.mdl $2/L.fst ark:- ark:- |
  gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40 \
    "gmm-boost-silence --boost=1 1 $3/final.mdl - |" ark:- "ark,s,cs:$4/feats" \
    "ark,t:|gzip -c >$4/ali.1.gz" 2> "$4/log/align.1.log"
"""


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/usr/bin/env bash\n{body}\n")
    path.chmod(0o755)


def run_recipe(name, *arguments, cwd, **variables):
    environment = {**kaldi_environment(), **variables}
    command = [ROOT / "recipes" / name, *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_swap_aligns_with_both_and_compares(tmp_path):
    yesno = shared("kaldi/yesno-8k")
    for name in ("conf", "waves_yesno", "data", "exp"):
        (tmp_path / name).symlink_to(yesno / name)
    (tmp_path / "path.sh").write_text("export PATH=$KALDI_BIN:$PATH\n")  # first, as in a recipe
    write_script(tmp_path / "steps/align_si.sh", ALIGN_SI)
    arguments = "data/test_yesno", "data/lang", "exp/mono", "swap"
    shown = run_recipe("kaldi_swap.sh", *arguments, cwd=tmp_path)
    assert shown.count("Done 29, errors on 0") == 2
    assert "Utterances in both: 29" in shown
    assert re.search(r"search error in B +0", shown)
    for aligner in ("kaldi", "mintalign"):
        log = (tmp_path / "swap" / aligner / "log/align.1.log").read_text()
        assert ("[mintalign]" in log) == (aligner == "mintalign")


@pytest.mark.parametrize("is_official_layout", [True, False])
def test_training_prepares_its_inputs_and_aligns_through_the_shims(tmp_path, is_official_layout):
    source = shared("speech/librispeech-55min/1089-134686")
    chapter, lines = tmp_path / "my corpus/1089/134686", []
    chapter.mkdir(parents=True)
    for audio in sorted(source.glob("*.flac")):
        (chapter / audio.name).symlink_to(audio)
        lines.append(f"{audio.stem} {audio.with_suffix('.txt').read_text().strip()}")
        if not is_official_layout:
            (chapter / f"{audio.stem}.txt").symlink_to(audio.with_suffix(".txt"))
    if is_official_layout:
        (chapter / "1089-134686.trans.txt").write_text("\n".join(lines) + "\n")
    scripts = tmp_path / "kaldi/egs/wsj/s5"
    note = 'echo "$(basename $0) $(command -v gmm-align-compiled)" >> calls'
    for name in ("fix_data_dir", "prepare_lang", "subset_data_dir"):
        write_script(scripts / f"utils/{name}.sh", "")
    for name in ("make_mfcc", "compute_cmvn_stats"):
        write_script(scripts / f"steps/{name}.sh", "")
    for name in ("train_mono", "align_si", "train_deltas", "train_lda_mllt"):
        finish = 'mkdir -p exp && ln -s "$TRAINED" "${@: -1}"'
        write_script(scripts / f"steps/{name}.sh", f". ./path.sh; {note}; {finish}")
    write_script(tmp_path / "kaldi/tools/config/common_path.sh", "PATH=$KALDI_BIN:$PATH")

    variables = {"KALDI_ROOT": "kaldi", "TRAINED": str(BUNDLED)}
    run_recipe("kaldi_train_english.sh", "my corpus", "work", cwd=tmp_path, **variables)

    work, trained_with = tmp_path / "work", shared("kaldi/librispeech-5h/data/dict")
    steps = "train_mono", "align_si", "train_deltas", "align_si", "train_lda_mllt"
    calls = [f"{step}.sh {work}/shims/gmm-align-compiled" for step in steps]
    assert (work / "calls").read_text().splitlines() == calls
    assert sorted((work / "data/train/text").read_text().splitlines()) == lines
    key, command = (work / "data/train/wav.scp").read_text().splitlines()[0].split(" ", 1)
    decoded = soundfile.info(io.BytesIO(kaldi(command.removesuffix("|"), work)))
    assert decoded.frames == soundfile.info(source / f"{key}.flac").frames
    for name in ("nonsilence_phones", "silence_phones", "extra_questions", "optional_silence"):
        ours, theirs = ((f / f"{name}.txt").read_text() for f in (work / "data/dict", trained_with))
        assert sorted(ours.splitlines()) == sorted(theirs.splitlines())
    assert {"<UNK> SPN", "STEW S T UW1"} < {
        *(work / "data/dict/lexicon.txt").read_text().split("\n")
    }
    assert load_model(work / "english").dictionary == work / "english/lexicon.txt"
