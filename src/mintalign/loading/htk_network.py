"""Word networks from HTK's lattices."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from mintalign.errors import InputError
from mintalign.formats.dictionary import Dictionary
from mintalign.formats.files import PathLike
from mintalign.formats.htk.slf import Lattice, Link, Node, read_slf
from mintalign.graph.network import END, START, Network
from mintalign.lexicon.dictionary_layer import DictionaryLayer
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.pronunciation import Pronunciation

_SENTENCE_MARKS = frozenset(["<s>", "</s>", "!ENTER", "!EXIT", "SENT-START", "SENT-END"])


class Ends(NamedTuple):
    """The nodes of a network by which paths enter and leave one word of a lattice."""

    entries: list[int]
    exits: list[int]


def word_chain(words: list[str]) -> Lattice:
    """The lattice of a transcript."""
    links = [Link(*pair) for pair in pairwise(range(len(words)))]
    return Lattice([Node(word) for word in words], links, 0, len(words) - 1)


def lattice_network(
    lattice: Lattice,
    add_word: Callable[[Network, Node], Ends],
    language_scale: float = 1.0,
    word_penalty: float = 0.0,
) -> Network:
    """`add_word` adds the pronunciations of one node. `word_penalty` is a cost for each word."""
    network = Network()
    ends = [_add_null(network) if n.word is None else add_word(network, n) for n in lattice.nodes]

    def connect(sources: list[int], target: int, cost: float) -> None:
        cost += 0.0 if lattice.nodes[target].word is None else word_penalty
        for source in sources:
            for entry in ends[target].entries:
                network.add_arc(source, entry, cost)

    connect([START], lattice.start, 0.0)
    for source, target, score in lattice.links:
        if score > -float("inf"):
            connect(ends[source].exits, target, -language_scale * score)
    for source in ends[lattice.end].exits:
        network.add_arc(source, END)
    return network


def slf_network(
    path: PathLike, lexicon: Lexicon, *, language_scale: float = 1.0, word_penalty: float = 0.0
) -> Network:
    """The network in an SLF file, with an optional pause before the first word and after each.

    A node's label is its word, or the dictionary's `[symbol]` for it. Pauses have None, and so do
    words that are only a pause, such as `<s>`, and words whose symbol is `[]`.
    """
    pauses = lexicon.pauses
    silent = {*pauses.between, *pauses.start, *pauses.end}
    dictionaries = [
        Dictionary(layer.text(), layer.source, phones=lexicon.phones)
        for layer in lexicon.layers
        if isinstance(layer, DictionaryLayer)
    ]

    def add_word(network: Network, node: Node) -> Ends:
        assert node.word is not None
        ways = lexicon.pronunciations(node.word)
        if not ways and node.word in _SENTENCE_MARKS:
            return _add_null(network)
        if not ways:
            raise InputError(path, f"the word {node.word} is not in the dictionary", node.line)
        if all(silent.issuperset(way.phones) for way in ways):
            entries = [network.add_word(way.phones, way.cost) for way in ways]
            return Ends(entries, entries)
        label = _output_symbol(node.word, dictionaries) or None
        entries = [network.add_word(way.phones, way.cost, label) for way in ways]
        return Ends(entries, [_add_pause(network, entries, ways, pauses.between)])

    lattice = read_slf(path)
    first = lattice.nodes[lattice.start].word
    network = lattice_network(lattice, add_word, language_scale, word_penalty)
    if first is None or not any(silent & set(way.phones) for way in lexicon.pronunciations(first)):
        _allow_opening_pause(network, pauses.start)
    return network


def _output_symbol(word: str, dictionaries: list[Dictionary]) -> str:
    for dictionary in dictionaries:
        if entries := dictionary.entries(word) or dictionary.matches(word):
            return word if entries[0].output is None else entries[0].output
    return word


def _add_null(network: Network) -> Ends:
    node = network.add_null()
    return Ends([node], [node])


def _add_pause(
    network: Network, words: list[int], ways: tuple[Pronunciation, ...], phones: tuple[str, ...]
) -> int:
    """Return a null node that the words reach directly, or through any one of the pauses."""
    after = network.add_null()
    pauses = [network.add_word((phone,)) for phone in phones]
    for word, way in zip(words, ways, strict=True):
        network.add_arc(word, after, way.no_pause_after)
        for pause in pauses:
            network.add_arc(word, pause, way.pause_after)
    for pause in pauses:
        network.add_arc(pause, after)
    return after


def _allow_opening_pause(network: Network, phones: tuple[str, ...]) -> None:
    openings = [(target, cost) for source, target, cost in network.arcs if source == START]
    for phone in phones:
        pause = network.add_word((phone,))
        network.add_arc(START, pause)
        for target, cost in openings:
            network.add_arc(pause, target, cost)
