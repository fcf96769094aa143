"""SLF networks with a lexicon, as `decode` uses them."""

import pytest
from support import shared

from mintalign.acoustic.scores import GmmScores
from mintalign.errors import InputError
from mintalign.formats.htk.labels import read_mlf
from mintalign.formats.htk.parameters import read_parameters
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.trace import trace
from mintalign.loading.htk_network import slf_network
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import load_model
from mintalign.search.best_path import best_path


@pytest.fixture(scope="module")
def model():
    return load_model(shared("htk/prosodylab-en"), sample_rate=16000)


def test_grammar_gives_hvites_words(model):
    folder = shared("htk/prosodylab-en")
    network = slf_network(folder / "cards.slf", load_lexicon(None, model))
    expansion = GraphBuilder(model.acoustic.context).build(network)
    expected = read_mlf(folder / "expected/rec_cards.word.mlf")
    assert expected
    for pattern, labels in expected:
        frames = read_parameters(folder / f"expected/feat/{pattern[2:-4]}.htk").frames
        scores = GmmScores(model.acoustic.mixtures, frames)
        best = best_path(expansion.graph, scores)
        words = trace(expansion, best.arcs, best.emissions).words
        spoken = [label.name for label in labels if label.name != "sil"]
        assert [word.label for word in words if word.label] == spoken


def test_output_symbols_label_the_words(model, tmp_path):
    (tmp_path / "dict").write_text("TWO [2] T UW1 sp\nUM [] AH1 M\n")
    (tmp_path / "net").write_text(
        "N=3 L=2\nI=0 W=TWO\nI=1 W=UM\nI=2 W=ACE\nJ=0 S=0 E=1\nJ=1 S=1 E=2"
    )
    network = slf_network(tmp_path / "net", load_lexicon(tmp_path / "dict", model))
    assert set(network.labels) == {"2", "ACE", None}


def test_word_that_the_dictionary_lacks_gets_its_line(model, tmp_path):
    (tmp_path / "net").write_text("N=2 L=1\nI=0 W=!ENTER\nI=1 W=QWXZ\nJ=0 S=0 E=1\n")
    with pytest.raises(InputError, match="net:3: the word QWXZ is not in the dictionary"):
        slf_network(tmp_path / "net", load_lexicon(None, model))
