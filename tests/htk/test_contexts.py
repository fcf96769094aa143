"""HTK's choice of expansion, and of the name for a phone in context."""

import pytest

from mintalign.acoustic.htk_context import ModelNames, Switches
from mintalign.errors import MintalignError
from mintalign.loading.arrays import phone_hmm

NAMES = ["sil", "sp", "a", "a+b", "a-b", "b-a+b", "sil-a+b", "a-b+a", "a-b+sil", "b+a"]


def model_names(names=NAMES, **switches):
    return ModelNames({name: phone_hmm(name, [0]) for name in names}, Switches(**switches))


@pytest.mark.parametrize(
    ("switches", "dictionary", "reach"),
    [
        ({}, ["a sp"], "none"),
        ({}, ["a+b a-b"], "none"),
        ({}, ["a sp", "a b"], "word-internal"),
        ({"allow": False}, ["a b"], "none"),
        ({"force": True}, ["a"], "word-internal"),
        ({"force": True, "allow_cross_word": True}, ["a"], "cross-word"),
        ({"allow_cross_word": True}, ["a"], "none"),
        ({"allow_cross_word": True}, ["a b sp"], "word-internal"),
        ({"allow_cross_word": True}, ["a b", "b"], "cross-word"),
    ],
)
def test_reach_follows_the_whole_dictionary(switches, dictionary, reach):
    assert model_names(**switches).reach(map(str.split, dictionary)) == reach


@pytest.mark.parametrize(
    ("window", "name"),
    [
        (("sil", "a", "b"), "sil-a+b"),
        ((None, "a", "b"), "a+b"),
        (("a", "b", None), "a-b"),
        (("a", "a", "b"), "a"),
        (("a", "sil", "b"), "sil"),
        (("b+a", "a", "a-b"), "b-a+b"),
    ],
)
def test_name_in_context(window, name):
    assert model_names().context("cross-word").hmm(window).name == name


def test_missing_name_is_spelled_out():
    with pytest.raises(MintalignError, match=r"neither b-b\+b nor b"):
        model_names().context("cross-word").hmm(("b", "b", "b"))


def test_pauses():
    context = model_names().context("cross-word")
    assert context.transparent == {"sp"}
    assert {"sil", "sp"} <= context.independent
    assert not {"a", "b"} & context.independent


def test_biphones():
    left = model_names(left_biphones=True).context("cross-word")
    assert (left.left, left.right, left.hmm(("a", "b")).name) == (1, 0, "a-b")
    right = model_names(["a", "a+b", "b"]).context("word-internal")
    assert (right.left, right.right, right.hmm(("a", "b")).name) == (0, 1, "a+b")
