import math
import shutil

import pytest
from fuzzing import fuzz
from support import shared

from mintalign.errors import InputError
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.lexicon.tokens import Tokeniser
from mintalign.loading.lexicon import load_lexicon

# As Kaldi lays out a lexicon with silence probabilities: 1 follows speech, and 2 follows a pause.
WITH_SILENCE_PROBABILITIES = """\
0 1 4 0 0.25
0 2 1 0 1.5
1 3 2 1 0.5
2 3 2 1 0.125
3 4 3 0
4 1 4 0 0.375
4 2 1 0 1.25
1 5 3 1 2
2 5 3 1 3
5 1 0 0 0.75
5 2 1 0 0.625
1 0.0625
2 -0.5
"""


@pytest.fixture
def lang(write):
    write("<eps> 0\nsil 1\na 2\nb 3\n#0 4\n", "phones.txt")
    write("<eps> 0\nab 1\n", "words.txt")
    return lambda fst: write(fst, "L.fst").parent


def model_of(folder, model_with):
    return model_with(" ".join(read_symbols(folder / "phones.txt")))


def test_silence_probabilities_keep_the_cost_of_every_path(lang, model_with):
    lexicon = load_lexicon(lang(WITH_SILENCE_PROBABILITIES), model_with("sil a b"))
    assert lexicon.pauses == (("sil",), ("sil",), ("sil",), 1.5, 0.25, -0.5, 0.0625)
    totals = {
        each.phones: pytest.approx(
            [
                before + each.cost + after
                for before in (each.no_pause_before, each.pause_before)
                for after in (each.no_pause_after, each.pause_after)
            ]
        )
        for each in lexicon.pronunciations("AB")
    }
    assert totals == {("a", "b"): [0.875, 1.75, 0.5, 1.375], ("b",): [2.75, 2.625, 3.75, 3.625]}


@pytest.mark.parametrize("name", ["librispeech-5h", "digits-en", "yesno-8k"])
def test_phones_equal_kaldis_own_list(name, model_with):
    folder = shared(f"kaldi/{name}/data/lang")
    expected = {}
    for line in (folder / "phones/align_lexicon.txt").read_text().splitlines():
        word, _, *phones = line.split()
        expected.setdefault(word, set()).add(tuple(phones))
    del expected["<eps>"]
    lexicon = load_lexicon(folder, model_of(folder, model_with))
    assert {w: {each.phones for each in lexicon.pronunciations(w)} for w in expected} == expected
    assert lexicon.noise == lexicon.pronunciations((folder / "oov.txt").read_text().strip())
    assert lexicon.pauses.pause_at_start == pytest.approx(math.log(2))


def test_lexicons_that_forbid_a_pause(model_with):
    folder = shared("kaldi/timit-mono/data/lang_test_bg")
    lexicon = load_lexicon(folder, model_of(folder, model_with))
    assert lexicon.pauses.between == ()
    assert lexicon.pronunciations("aa")[0][:4] == (("aa",), 0, math.inf, 0)

    folder = shared("kaldi/yesno-8k/data/lang")
    assert load_lexicon(folder, model_of(folder, model_with)).noise[0].pause_after == math.inf


def test_a_lang_directory_hides_the_models_dictionary(bundled, write):
    folder = shared("kaldi/librispeech-5h/data/lang")
    lexicon = load_lexicon([folder, write("zib Z IH1 B\n")], bundled)
    plain = Tokeniser(lexicon, plain=True).tokens("THE zib ZYUGANOV")
    assert [token.kind for token in plain] == ["word", "word", "unknown"]
    assert [token.kind for token in Tokeniser(lexicon).tokens("ZYUGANOV")] == ["guessed"]


def test_faults_are_named(lang, model_with, tmp_path):
    with pytest.raises(InputError, match=r"has no L\.fst"):
        load_lexicon(tmp_path, model_with("sil a b"))
    with pytest.raises(InputError, match=r"L\.fst: ab has the phone b, which the model lacks"):
        load_lexicon(lang(WITH_SILENCE_PROBABILITIES), model_with("sil a")).pronunciations("ab")
    with pytest.raises(InputError, match="ab leads into a loop"):
        load_lexicon(lang("0 1 2 1\n1 1 3 0\n1 0 3 0\n0\n"), model_with("sil a b")).pronunciations(
            "ab"
        )


@pytest.mark.parametrize("name", ["L.fst", "words.txt", "phones.txt"])
def test_fuzzed_lang_directories(name, model_with, tmp_path):
    original = shared("kaldi/digits-en/data/lang")
    for each in ("L.fst", "words.txt", "phones.txt", "oov.txt"):
        shutil.copyfile(original / each, tmp_path / each)
    model = model_of(original, model_with)

    def parse(path):
        lexicon = load_lexicon(path.parent, model)
        assert not any(map(math.isnan, lexicon.pauses[3:]))
        for token in Tokeniser(lexicon).tokens("one two seven 1984 unknown"):
            for way in token.readings[0][0].pronunciations:
                assert not any(map(math.isnan, way[1:]))

    assert fuzz(parse, (original / name).read_bytes(), 60, name=tmp_path / name)
