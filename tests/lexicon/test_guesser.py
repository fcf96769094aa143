import itertools
import random

import pytest
from support import shared

from benchmarks.pronunciations import held_out_error
from mintalign.lexicon import guesser_cache
from mintalign.lexicon.guesser_cache import guesser_for
from mintalign.lexicon.tokens import Tokeniser
from mintalign.loading.lexicon import load_lexicon


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(guesser_cache, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def test_phone_error_on_words_held_out_of_cmudict(bundled):
    assert held_out_error(bundled.dictionary, 2000, seed=0) < 0.10


def test_phone_error_in_french():
    assert held_out_error(shared("htk/prosodylab-fr/dict"), 300, seed=0) < 0.10


def test_rules_are_learned_in_any_script_and_phone_set(write, model_with):
    """Here ж makes two phones, ь none, and к depends on the letter after it."""

    def said(word):
        rules = {"ки": "C 1 ", "к": "K ", "ж": "D Z ", "ь": "", "а": "A ", "и": "1 ", "т": "T "}
        for letters, phones in rules.items():
            word = word.replace(letters, phones)
        return tuple(word.split())

    syllables = ["".join(each) for each in itertools.product(["к", "ж", "т", "ть"], "аи")]
    words = ["".join(each) for each in itertools.product(syllables, repeat=4)]
    random.Random(0).shuffle(words)
    path = write("".join(f"{word}\t0.5\t{' '.join(said(word))}\n" for word in words[50:1500]))
    guesser = guesser_for(load_lexicon(path, model_with("sil C 1 K D Z A T")))
    assert [guesser.guess(word)[0] for word in words[:50]] == list(map(said, words[:50]))
    assert guesser.guess("latin") == []


def test_known_words_pay_nothing(english, cache):
    tokens = Tokeniser(english).tokens("“Well-known words,” Dr. Smith said—in 1984 [laughter].")
    assert "guessed" not in {token.kind for token in tokens}
    assert not cache.exists()


def test_the_cache_changes_no_guess_and_survives_damage(bundled, write, cache):
    lines = bundled.dictionary.read_text().splitlines(keepends=True)
    model = type(bundled)(**{**vars(bundled), "dictionary": write("".join(lines[::15]))})

    def guesses():
        return guesser_for(load_lexicon([], model)).guess("zibblewort")

    learned = guesses()
    assert learned[0][0] == "Z"
    assert guesses() == learned
    for path in list(cache.iterdir()):
        path.write_bytes(path.read_bytes()[:150])
        assert guesses() == learned
    assert len(list(cache.iterdir())) == 2

    write("".join(lines[::15]).replace(" Z ", " ZH "))
    assert guesses()[0][0] == "ZH"
