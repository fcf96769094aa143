import random
import unicodedata

import pytest
from support import shared

from mintalign.errors import MintalignError
from mintalign.lexicon.tokens import Tokeniser
from mintalign.lexicon.unknown import unknown_pronunciations
from mintalign.loading.lexicon import load_lexicon


@pytest.fixture(scope="module")
def tokeniser(english):
    return Tokeniser(english)


def sounds(token):
    """Every reading as the phones of its words."""
    return {tuple(frozenset(word.pronunciations) for word in each) for each in token.readings}


def phrases(token):
    return [" ".join(word.word for word in reading) for reading in token.readings]


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        *[(each, "HELLO") for each in ["hello", "Hello,", "“HeLLo!”", "‘hello’", "'hello'"]],
        *[(each, "HELLO") for each in ["_hello_", "**hello**", "(hello)", "«hello»", "¿hello?"]],
        *[
            (each, "HELLO")
            for each in ["hello...", "hello—", "-hello", "hel\u00adlo", "ｈｅｌｌｏ"]
        ],
        *[(each, "DON'T") for each in ["don’t", "Donʼt", "don`t", "don´t."]],
        *[(each, "CAFE") for each in ["café", "cafe\u0301", "CAFÉ,"]],
        ("ﬁnal", "FINAL"),
        ("Cæsar", "CAESAR"),
        ("hello\u200b", "HELLO"),
    ],
)
def test_typography_changes_only_the_look_up(typed, word, tokeniser, english):
    (token,) = tokeniser.tokens(typed)
    assert (token.text, token.kind) == (typed, "word")
    assert sounds(token) == {(frozenset(english.pronunciations(word)),)}


def test_an_apostrophe_or_full_stop_may_belong_to_the_word(tokeniser, english):
    for typed, entry in [("’em", "'EM"), ("“’Cause,", "'CAUSE"), ("Conn.", "CONN.")]:
        (token,) = tokeniser.tokens(typed)
        assert set(english.pronunciations(entry)) <= set(token.readings[0][0].pronunciations)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \n… — ♪ >> ", []),
        ("one\r\n\r\n two\u00a0three\tfour", ["one", "two", "three", "four"]),
        ("wait — no - yes", ["wait", "no", "yes"]),
        ("said—and--then…so...on", ["said—", "and--", "then…", "so...", "on"]),
        ("—yes", ["—yes"]),
        ("well-known 10–20", ["well-known", "10–20"]),
        (
            "so [door\tslams], then[laughter]more",
            ["so", "[door slams],", "then", "[laughter]", "more"],
        ),
        ("[T]he <i>end</i>", ["[T]he", "end"]),
        ("[noise][cough]", ["[noise]", "[cough]"]),
        ("an [open bracket", ["an", "[open", "bracket"]),
    ],
)
def test_where_tokens_begin_and_end(text, expected, tokeniser):
    assert [token.text for token in tokeniser.tokens(text)] == expected


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1984", ["nineteen eighty four", "one thousand nine hundred and eighty four"]),
        ("1905.", ["nineteen oh five", "nineteen hundred and five"]),
        ("2005", ["two thousand five", "two thousand and five"]),
        ("2024", ["twenty twenty four"]),
        ("1,500", ["fifteen hundred", "one thousand five hundred"]),
        ("101", ["one oh one", "a hundred and one", "one hundred one"]),
        ("0", ["zero", "oh"]),
        ("007", ["oh oh seven"]),
        ("3.14", ["three point one four"]),
        ("0.5", ["point five", "zero point five"]),
        (".5", ["point five"]),
        ("-5", ["minus five"]),
        ("$3.50", ["three dollars and fifty cents", "three fifty"]),
        ("$1", ["a dollar", "one dollar"]),
        ("$0.99", ["ninety nine cents"]),
        ("£2bn", ["two billion pounds"]),
        ("5€", ["five euros"]),
        ("21st", ["twenty first"]),
        ("(100th)", ["hundredth", "one hundredth"]),
        ("50%", ["fifty percent"]),
        ("1980s", ["nineteen eighties"]),
        ("’60s", ["sixties"]),
        ("3:05", ["three oh five"]),
        ("15:00", ["three o'clock"]),
        ("9:30pm", ["nine thirty p m", "half past nine p m"]),
        ("1½", ["one and a half"]),
        ("3/4", ["three quarters"]),
        ("1914–18", ["nineteen fourteen to eighteen"]),
        (
            "01/02/2024",
            ["january second twenty twenty four", "the first of february twenty twenty four"],
        ),
        ("5kg", ["five kilograms"]),
        ("20°C", ["twenty degrees celsius"]),
        ("#1", ["number one"]),
        ("B-52", ["b fifty two"]),
        ("Dr.", ["doctor", "drive"]),
        ("St", ["saint", "street"]),
        ("Gen.", ["general"]),
        ("e.g.,", ["for example", "e g"]),
        ("X.Y.Z.", ["x y z"]),
        ("NSFW", ["n s f w"]),
        ("VIII", ["eight", "the eighth"]),
        ("&", ["and"]),
        ("AT&T", ["at and t"]),
        ("to-morrow", ["tomorrow"]),
        ("sea-green", ["sea green"]),
        ("and/or", ["and or"]),
    ],
)
def test_english_readings(text, readings, tokeniser):
    (token,) = tokeniser.tokens(text)
    assert token.text == text
    assert set(readings) <= set(phrases(token))


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("$3 million.", ["three", "million dollars"]),
        ("March 3,", ["march", "third"]),
        ("4 July", ["the fourth of", "july"]),
        ("No. 5", ["number", "five"]),
        ("12 oz", ["twelve", "ounces"]),
        ("Chapter I", ["chapter", "one"]),
    ],
)
def test_neighbours_add_readings(text, readings, tokeniser):
    for token, reading in zip(tokeniser.tokens(text), readings, strict=True):
        assert reading in phrases(token)
    assert [len(token.readings) for token in tokeniser.tokens("I said no. 3")[:2]] == [1, 1]


@pytest.mark.parametrize("text", ["[laughter]", "<noise>", "{cough}", "(laughs)", "<UNK>", "[um]."])
def test_noises_are_not_spelled_out(text, tokeniser):
    (token,) = tokeniser.tokens(text)
    assert (token.text, token.kind) == (text, "noise")
    assert token.readings[0][0].pronunciations[0].phones == ("SPN_S",)


def test_a_dictionarys_own_noises_win_and_a_pause_is_the_last_resort(write, model_with):
    lexicon = load_lexicon(write("{LG} lg\n"), model_with("sil sp lg", htk=True))
    tokens = Tokeniser(lexicon).tokens("{lg}, [door] word")
    assert [(t.kind, t.readings[0][0].pronunciations[0].phones) for t in tokens] == [
        ("noise", ("lg",)),
        ("noise", ("sil",)),
        ("unknown", ("sil",)),
    ]
    with pytest.raises(MintalignError, match="lacks word, and the model has no noise phone"):
        Tokeniser(lexicon, plain=True).tokens("word")


def test_plain_only_splits(english):
    tokens = Tokeniser(english, plain=True).tokens("The cat, — 1984 zibble")
    assert [token.kind for token in tokens] == ["word", *["unknown"] * 4]
    assert tokens[-1].readings[0][0].pronunciations == english.noise


def test_a_clitic_joins_the_dictionarys_own_word(tokeniser):
    (token,) = tokeniser.tokens("Tchaikovsky’ll")
    stem = tokeniser.tokens("Tchaikovsky")[0].readings[0][0].pronunciations[0].phones
    phones = token.readings[0][0].pronunciations[0].phones
    assert token.kind == "guessed"
    assert phones[: len(stem) - 1] == stem[:-1]
    assert phones[-1] == "L_E"


def test_other_languages_get_no_english_readings(write, model_with):
    path = write("l' l\nété e t e\nete t\ndit d i\nil i l\n")
    tokeniser = Tokeniser(load_lexicon(path, model_with("sil spn l e t d i", noise="spn")))
    summer, said, year = tokeniser.tokens(unicodedata.normalize("NFD", "« L’été », dit-il : 1984"))
    assert summer.readings[0][0].pronunciations[0].phones == ("l", "e", "t", "e")
    assert phrases(said) == ["dit il"]
    assert year.kind == "unknown"


def test_a_dictionary_of_digits_reads_numbers_by_digit(model_with):
    folder = shared("kaldi/digits-en/data/lang")
    model = model_with((folder / "phones.txt").read_text())
    (token,) = Tokeniser(load_lexicon(folder, model)).tokens("1984")
    assert phrases(token) == ["one nine eight four"]


def test_text_without_spaces_is_cut_into_the_dictionarys_words(write, model_with):
    path = write("今日 k o\n今 i\nは w a\nお願い o n\n")
    lexicon = load_lexicon(path, model_with("sil spn k o i w a n", noise="spn"))
    tokens = Tokeniser(lexicon).tokens("「今日は、書面お願い。」")
    assert [token.text for token in tokens] == ["「今日", "は、", "書面", "お願い。」"]
    assert [token.kind for token in tokens] == ["word", "word", "unknown", "word"]


def test_the_list_of_unknown_words_can_be_passed_back(tokeniser, bundled, write):
    text = "The “Zibblewort’s” half-snarfed Привет [noise] 12"
    first = tokeniser.tokens(text)
    assert [t.kind for t in first] == ["word", "guessed", "guessed", "unknown", "noise", "word"]
    entries = "".join(f"{word}\t{' '.join(ps)}\n" for word, ps in unknown_pronunciations(first))
    assert {line.split("\t")[0] for line in entries.splitlines()} == {
        "zibblewort's",
        "snarfed",
        "привет",
    }

    corrected = entries.replace("SPN", "P R IY0 V Y EH1 T")
    second = Tokeniser(load_lexicon(write(corrected), bundled)).tokens(text)
    assert {token.kind for token in second} == {"word", "noise"}
    assert list(map(sounds, second[:3])) == list(map(sounds, first[:3]))
    assert second[3].readings[0][0].pronunciations[0].phones[0] == "P_B"


def test_any_text_gives_usable_tokens_that_keep_its_letters(tokeniser, bundled):
    generator = random.Random(0)
    parts = [
        *"aeIVXs019 .,:/-–—'’\"$£%&#[]<>{}()*_½²é\u0301ß٣中\u200b\n",
        "00",
        "th",
        "March",
        "9" * 17,
    ]
    for _ in range(600):
        text = "".join(generator.choices(parts, k=generator.randint(1, 9)))
        tokens = tokeniser.tokens(text)
        kept = "".join(token.text for token in tokens)
        assert [*filter(str.isalnum, kept)] == [*filter(str.isalnum, text)] or "<s>" in text
        for token in tokens:
            assert 0 < len(token.readings) <= 40 and all(token.readings)
            ways = [way for each in token.readings for word in each for way in word.pronunciations]
            assert all(
                way.phones and set(way.phones) <= set(bundled.acoustic.phones) for way in ways
            )


@pytest.mark.parametrize("text", ["9" * 20_000, "a" * 20_000, "1-" * 5000, "[" * 20_000 + "a"])
def test_a_huge_token_stays_one_token(text, tokeniser):
    (token,) = tokeniser.tokens(text)
    assert len(token.readings) <= 40
