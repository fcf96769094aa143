import logging
import math
import pickle
import random
import unicodedata

import pytest
from fuzzing import fuzz
from support import shared

from mintalign.errors import InputError, MintalignError
from mintalign.formats.dictionary import Entry, fold, read_dictionary
from mintalign.lexicon.pronunciation import PauseProbabilities
from mintalign.lexicon.tokens import Tokeniser
from mintalign.loading.lexicon import load_lexicon

PHONES = "sil spn k a t o"
CLEAN = "cat k a t\ncat k o t\ntack t a k\n"


def phones(lexicon, word):
    return [" ".join(each.phones) for each in lexicon.pronunciations(word)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.rstrip(),
        CLEAN.upper(),
        CLEAN + CLEAN,
        "  cat   k a t  \n\tcat\tk o t\t\t\ntack t a k",
        ";;; cat comment\n# cat too\nCAT  k a t # a pet\nCAT(2)  k o t ;; a bed\nTACK t a k #1\n",
        "cat 1.0 k a t\ncat 1 k o t\ntack 1,0 t a k\n",
        "cat [kat] k a t sil\ncat [] k o t sil\ncat k o t\ntack [t] 1.0 t a k\n",
        "cat k1 a0 t\ncat k o2 t\ntack t a1 k\n",
        "cat,k a t\ncat,k o t\ntack,t a k\n,\n",
        "Word;Pronunciation\ncat;k a t\ncat;k o t\ntack;t a k\n",
        '"cat"\t"k a t"\n"cat"\t"k o t"\n"tack"\t"t a k"\n',
        "word\tphones\ncat\tk a t\ncat\tk o t\ncat flap\tk a t\ntack\tt a k\n",
    ],
)
def test_every_way_to_save_a_dictionary_reads_alike(text, write, model_with, caplog):
    lexicon = load_lexicon(write(text), model_with(PHONES))
    assert phones(lexicon, "cat") == ["k a t", "k o t"]
    assert phones(lexicon, "Tack") == ["t a k"]
    assert phones(lexicon, "word") == phones(lexicon, "#") == []
    assert not caplog.records


def test_a_comma_in_a_number_does_not_make_a_table(write, model_with):
    assert phones(load_lexicon(write("1,000 t a\n"), model_with(PHONES)), "1,000") == ["t a"]


def test_another_encoding_is_refused_unless_named(write, model_with):
    path = write("été t a\n".encode("latin-1"))
    with pytest.raises(InputError, match=r"words\.dict.*--encoding"):
        load_lexicon(path, model_with(PHONES))
    assert phones(load_lexicon(path, model_with(PHONES), encoding="latin-1"), "ÉTÉ") == ["t a"]


@pytest.mark.parametrize("saved", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_accents_and_apostrophes_match_in_any_form(saved, typed, write, model_with):
    path = write(unicodedata.normalize(saved, "catastrophé k a\nl’été t a\nmange k\nmangé o\n"))
    lexicon = load_lexicon(path, model_with(PHONES))
    for word, expected in [("CATASTROPHÉ", "k a"), ("L'été", "t a"), ("mangé", "o")]:
        assert phones(lexicon, unicodedata.normalize(typed, word)) == [expected]


def test_the_index_finds_what_a_full_reading_finds(write):
    generator = random.Random(0)
    letters = [*"aaAb'’é\u0301(\\\"`ß", "(2)"]
    words = ["".join(generator.choices(letters, k=generator.randint(1, 11))) for _ in range(1500)]
    path = write("".join(f"{generator.choice(['', ' '])}{word} k a\n" for word in words))
    for htk in (False, True):
        by_form = {}
        for entry in read_dictionary(path, htk=htk):
            by_form.setdefault(fold(entry.word), []).append(entry)
        assert len(by_form) > 1000
        for entries in list(by_form.values())[::7]:
            assert read_dictionary(path, htk=htk).matches(entries[0].word) == entries


def test_probability_and_silence_columns(write, model_with):
    path = write("cat\t0.5\t0.2\t1.5\t0.8\tk a t\ntack\t0.25\tt a k\ntot\t0.0\t1.0\tt o t\n")
    model = model_with(PHONES, probabilities=PauseProbabilities(0.1, 0.3, 2.0, 0.4))
    lexicon = load_lexicon(path, model)

    def probabilities(costs):
        return pytest.approx([math.exp(-cost) for cost in costs])

    assert probabilities(lexicon.pronunciations("cat")[0][1:]) == [0.5, 0.2, 0.8, 1.5, 0.8]
    assert probabilities(lexicon.pronunciations("tack")[0][1:]) == [0.25, 0.1, 0.9, 1, 1]
    assert probabilities(lexicon.pronunciations("tot")[0][1:]) == [0.01, 1, 0.01, 1, 1]
    assert probabilities(lexicon.pauses[3:]) == [0.3, 0.7, 2.0, 0.4]


@pytest.mark.parametrize("columns", ["1.5", "-0.1", "0.5 2", "0.5 0.5 1e999 1"])
def test_impossible_probabilities_name_their_line(columns, write, model_with):
    with pytest.raises(InputError, match=r"words\.dict:2: .* is no "):
        load_lexicon(write(f"a a\ncat {columns} k a t\n"), model_with(PHONES)).pronunciations("cat")


def test_phones_that_look_like_numbers_or_escapes(write, model_with):
    lexicon = load_lexicon(write('oeuf 0.5 9 f\nray r\\ "e #\n'), model_with('sil 9 f r\\ "e #'))
    assert phones(lexicon, "oeuf") == ["9 f"]
    assert phones(lexicon, "ray") == ['r\\ "e #']


def test_htk_rules(write):
    text = "\\'EM [em] 0.25 ah m sp\n\"A B\" [] b\n\\303\\251 e\nX(2) #\n!NULL\n'TIS t\n"
    assert list(read_dictionary(write(text), htk=True)) == [
        Entry("'EM", ("ah", "m", "sp"), 1, "em", 0.25),
        Entry("A B", ("b",), 2, ""),
        Entry("é", ("e",), 3),
        Entry("X(2)", ("#",), 4),
        Entry("!NULL", (), 5),
        Entry("'TIS", ("t",), 6),
    ]


def test_an_htk_dictionary_leaves_pauses_to_the_graph(write, model_with):
    path = write("\\'EM a t sp\n\\'EM a t sil\nsp sp\nSP t o\n")
    lexicon = load_lexicon(path, model_with("sil sp silB silE a t o", htk=True))
    assert phones(lexicon, "'em") == ["a t"]
    assert phones(lexicon, "sp") == ["sp"]
    assert phones(lexicon, "Sp") == ["t o"]
    assert lexicon.pauses == (("sp", "sil"), ("silB",), ("silE",), 0, 0, 0, 0)


def test_word_positions(english):
    assert phones(english, "a") == ["AH0_S", "EY1_S"]
    assert phones(english, "cats") == ["K_B AE1_I T_I S_E"]


@pytest.mark.parametrize(
    ("model_phones", "written", "expected"),
    [
        ("sil aa", "AA1", "aa"),
        ("sil AA0 AA1", "aa1", "AA1"),
        ("sil AA0 AA1", "AA", None),
        ("sil AA AA1", "AA2", None),
        ("sil e o O", "E", None),
        ("sil ã", "a\u0303", "ã"),
    ],
)
def test_stress_and_case_bend_only_if_unambiguous(
    model_phones, written, expected, write, model_with
):
    lexicon = load_lexicon(write(f"ah {written}\n"), model_with(model_phones))
    if expected:
        assert phones(lexicon, "ah") == [expected]
    else:
        with pytest.raises(InputError, match="which the model lacks"):
            lexicon.pronunciations("ah")


@pytest.mark.parametrize("padding", ["", "tack t a k\n" * 5000], ids=["short", "long"])
def test_a_missing_phone_is_fatal_only_for_a_word_with_nothing_left(
    padding, write, model_with, caplog
):
    with caplog.at_level(logging.WARNING):
        lexicon = load_lexicon(
            write("cat k a t\ncat k x t\ndog d o\n" + padding), model_with(PHONES)
        )
        assert phones(lexicon, "cat") == phones(lexicon, "CAT") == ["k a t"]
    assert caplog.text.count("words.dict:2: cat has the phone x, which the model lacks") == 1
    with pytest.raises(InputError, match=r"words\.dict:3: dog has the phone d, which the model"):
        Tokeniser(lexicon).tokens("cat dog.")


def test_a_later_dictionary_replaces_a_word_and_keeps_the_rest(write, bundled):
    first, second = write("cat K AA1 T\nzib Z IH1 B\n", "1"), write("ZIB Z AY1 B\n", "2")
    lexicon = load_lexicon([first, second], bundled)
    assert phones(lexicon, "CAT") == ["K_B AA1_I T_E"]
    assert phones(lexicon, "zib") == ["Z_B AY1_I B_E"]
    assert phones(lexicon, "dog") == ["D_B AO1_I G_E"]


def test_no_dictionary_at_all(model_with):
    with pytest.raises(MintalignError, match="--dict"):
        load_lexicon([], model_with(PHONES))


def test_pickles_keep_their_meaning(bundled):
    for paths in ([], [shared("kaldi/librispeech-5h/data/lang")]):
        copy = pickle.loads(pickle.dumps(Tokeniser(load_lexicon(paths, bundled))))
        assert phones(copy.lexicon, "the") == ["DH_B AH0_E", "DH_B AH1_E", "DH_B IY0_E"]


SEED = (
    ";;; comment\ncat\t0.5\t0.2\t1.5\t0.8\tk a t\nCAT(2) k o t # note\n\\'EM [em] 0.25 a t sil\n"
    '"a b" [] k\n\\303\\251t\\303\\251 t a\nl’été 1.0 t o\n'
)


@pytest.mark.parametrize("seed", [SEED, 'word,phones\ncat,0.5,k a t\n"tack","t a k"\ntot,t o t\n'])
def test_fuzzed_dictionaries(seed, model_with):
    def parse(path):
        logging.disable(logging.WARNING)
        try:
            lexicon = load_lexicon(path, model_with(PHONES, noise="spn"))
            Tokeniser(lexicon).tokens("cat 'em été l'été tack unknown's")
            list(read_dictionary(path, htk=True))
        finally:
            logging.disable(logging.NOTSET)

    assert fuzz(parse, seed.encode(), 150)
