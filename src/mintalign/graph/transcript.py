"""The network of a transcript: its tokens in order, with an optional pause between words."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple, TypeAlias

from mintalign.graph.network import END, START, Network
from mintalign.lexicon.pronunciation import Pauses
from mintalign.lexicon.tokens import Token
from mintalign.lexicon.vocabulary import Spoken

PAUSE = -1

_Endings: TypeAlias = list[tuple[int, float, float]]
"""Nodes in which a word can end, each with the costs of a pause after it and of none."""


class Junction(NamedTuple):
    """The nodes that can come last before a point in the text, with the costs of leaving them."""

    speech: list[tuple[int, float]]
    pauses: list[tuple[int, float]]


def transcript_network(tokens: Sequence[Token], pauses: Pauses) -> Network:
    """A word's label is its token's index, or PAUSE."""
    network = Network()
    junction = open_text(network, pauses)
    for index, token in enumerate(tokens):
        endings = add_token(network, junction, token, index, pauses)
        is_last = index == len(tokens) - 1
        junction = add_pause(network, endings, pauses.end if is_last else pauses.between)
    close_text(network, junction, pauses)
    return network


def open_text(network: Network, pauses: Pauses) -> Junction:
    opening = [(START, pauses.pause_at_start, pauses.no_pause_at_start)]
    return add_pause(network, opening, pauses.start)


def close_text(network: Network, junction: Junction, pauses: Pauses) -> None:
    join(network, junction, END, pauses.pause_at_end, pauses.no_pause_at_end)


def add_token(
    network: Network, junction: Junction, token: Token, label: int, pauses: Pauses
) -> _Endings:
    """Add every reading of a token after the junction."""
    endings = []
    for reading in token.readings:
        inner = junction
        for word in reading[:-1]:
            inner = add_pause(network, _add_word(network, inner, word, label), pauses.between)
        endings += _add_word(network, inner, reading[-1], label)
    return endings


def add_pause(network: Network, endings: _Endings, phones: Sequence[str]) -> Junction:
    """Let any one of `phones`, or none, follow the endings."""
    junction = Junction([(node, no_pause) for node, _, no_pause in endings], [])
    for phone in phones:
        pause = network.add_word((phone,), 0.0, PAUSE)
        junction.pauses.append((pause, 0.0))
        network.arcs += [(node, pause, cost) for node, cost, _ in endings if cost < inf]
    return junction


def join(
    network: Network, junction: Junction, node: int, after_pause: float, after_speech: float
) -> None:
    """Let `node` follow the junction."""
    for source, cost in junction.speech:
        if cost + after_speech < inf:
            network.arcs.append((source, node, cost + after_speech))
    for source, cost in junction.pauses:
        if cost + after_pause < inf:
            network.arcs.append((source, node, cost + after_pause))


def _add_word(network: Network, junction: Junction, word: Spoken, label: int) -> _Endings:
    endings = []
    for way in word.pronunciations:
        node = network.add_word(way.phones, way.cost, label)
        join(network, junction, node, way.pause_before, way.no_pause_before)
        endings.append((node, way.pause_after, way.no_pause_after))
    return endings
