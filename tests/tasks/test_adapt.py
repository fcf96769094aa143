"""Both passes of speaker adaptation against Kaldi's programs, with Kaldi's model and MFA's."""

import shlex
import subprocess
import zipfile
from types import SimpleNamespace

import kaldiio
import numpy as np
import pytest
import soundfile
from support import ROOT, from_environment, kaldi, shared

from mintalign.acoustic.fmllr import FmllrStatistics
from mintalign.features.normalise import SpeakerStatistics
from mintalign.formats.audio import open_audio
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.tasks.adapt import gather
from mintalign.tasks.align import Aligner
from mintalign.tasks.utterance import Utterance


def tri3b(folder, words):
    recipe = shared("kaldi/librispeech-5h")
    model, lang = recipe / "exp/tri3b", recipe / "data/lang"
    arguments = model, model / "final.mat", lang, folder, 50, "--use-energy=false"
    return Aligner(model, lang, plain=True), str.upper, arguments


def mfa_english(folder, words):
    archive, model, lang = from_environment("MFA_ENGLISH"), folder / "english_mfa", folder / "lang"
    zipfile.ZipFile(archive).extractall(folder)
    lines = shared("kaldi/mfa-english/english_us_mfa.dict").read_text().splitlines(keepends=True)
    dictionary = folder / "dictionary"
    dictionary.write_text("".join(line for line in lines if line.split()[0].upper() in words))
    python = from_environment("KALDI_BIN") / "python"
    subprocess.run(
        [python, "-P", ROOT / "benchmarks/mfa_lang.py", model, dictionary, lang], check=True
    )
    arguments = model, model / "lda.mat", lang, folder, 50
    options = "--use-energy=false", "--snip-edges=false", "--high-freq=7800"
    return Aligner(model, dictionary, plain=True), str.lower, (*arguments, *options)


@pytest.fixture(scope="module", params=[tri3b, mfa_english])
def case(request, tmp_path_factory):
    """One speaker, aligned by Kaldi."""
    folder = tmp_path_factory.mktemp("adapt")
    chapter = sorted(shared("speech/librispeech-55min").glob("*/"))[0]
    files = {path.stem: path for path in sorted(chapter.glob("*.flac"))[:5]}
    texts = {name: path.with_suffix(".txt").read_text() for name, path in files.items()}
    aligner, spell, arguments = request.param(folder, set(" ".join(texts.values()).split()))
    ids, unknown = read_symbols(arguments[2] / "words.txt"), (arguments[2] / "oov.int").read_text()
    for name, path in files.items():
        soundfile.write(folder / f"{name}.wav", *soundfile.read(path, dtype="int16"))
    tables = {
        "wav.scp": {name: f"{name}.wav" for name in files},
        "utt2spk": dict.fromkeys(files, "speaker"),
        "spk2utt": {"speaker": " ".join(files)},
        "text": {
            name: " ".join(str(ids.get(word, int(unknown))) for word in spell(text).split())
            for name, text in texts.items()
        },
    }
    for name, table in tables.items():
        (folder / name).write_text("".join(f"{key} {value}\n" for key, value in table.items()))
    kaldi(shlex.join(map(str, ["bash", ROOT / "benchmarks/kaldi_two_passes.sh", *arguments])))
    names = "unadapted", "first_ali", "trans", "ali"
    outputs = {name: dict(kaldiio.load_ark(str(folder / name))) for name in names}
    return SimpleNamespace(aligner=aligner, files=files, texts=texts, **outputs)


def test_the_transform_equals_kaldis_given_the_same_first_pass(case):
    model, total = case.aligner.model, FmllrStatistics()
    for name, alignment in case.first_ali.items():
        total += gather(model, case.unadapted[name], model.transitions.pdf[alignment])
    np.testing.assert_allclose(total.transform(), case.trans["speaker"], atol=2e-4)


def test_both_passes_agree_with_kaldi_from_the_audio(case):
    aligner, front_end = case.aligner, case.aligner.model.front_end
    audio = {name: open_audio(path) for name, path in case.files.items()}
    statics = {name: front_end.statics(each, plain=True) for name, each in audio.items()}
    sums = [front_end.statistics(rows, plain=True) for rows in statics.values()]
    statistics = sum(sums, SpeakerStatistics())

    def speech(name, transform=None):
        text, duration = case.texts[name], audio[name].duration
        return Utterance(text, duration, statics[name], statistics=statistics, transform=transform)

    transform = sum(
        (aligner.first_pass(speech(name)) for name in audio), FmllrStatistics()
    ).transform()
    np.testing.assert_allclose(transform, case.trans["speaker"], atol=0.01)
    ours = np.concatenate([aligner.run(speech(name, transform)).transition_ids for name in audio])
    assert np.mean(ours == np.concatenate([case.ali[name] for name in audio])) >= 0.999
