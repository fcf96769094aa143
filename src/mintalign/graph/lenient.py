"""The network of a transcript that may lack some of the sound, or hold words that were not said.

Each point between two tokens gets a gap: one state that emits any sound, for a frame or more. Text
is skipped by jumps through states of one frame each, so that no chain of states that emit nothing
runs through the graph. Even a long skip takes only a few jumps.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mintalign.acoustic.model import ENTRY, EXIT, PhoneHmm, Transition
from mintalign.graph.network import Network
from mintalign.graph.transcript import (
    PAUSE,
    Junction,
    add_pause,
    add_token,
    close_text,
    join,
    open_text,
)
from mintalign.lexicon.pronunciation import Pauses
from mintalign.lexicon.tokens import Token

GAP = -2

_SHORT_JUMPS = 1, 3
_TOKENS_A_STOP = 4
_PLACES_A_LENGTH = 4


class Prices(NamedTuple):
    """The costs of leaving the text.

    Attributes:
        gap, frame: for opening a gap, and for each of its frames.
        token: for each token of a short skip.
        passage, jump: a long skip costs `passage`, and `jump * sqrt(n)` for each jump over `n`
            tokens. That grows slowly, so that a beam can get past a missing page.
    """

    gap: float
    frame: float
    token: float
    passage: float
    jump: float


class Leniency:
    """Gaps emit `pdf`, and the words beside them are modelled as if beside the phone `seen_as`."""

    def __init__(self, pdf: int, seen_as: str, prices: Prices) -> None:
        self._seen_as, self._prices = seen_as, prices
        once = Transition(ENTRY, 0, 0.0), Transition(0, EXIT, prices.frame)
        self._one_frame = PhoneHmm("", (pdf,), once)
        self._any_frames = PhoneHmm("", (pdf,), (*once, Transition(0, 0, prices.frame)))

    def network(self, tokens: Sequence[Token], pauses: Pauses) -> Network:
        """A word's label is its token's index, PAUSE or GAP."""
        network = Network()
        junction = open_text(network, pauses)
        gaps, skips = [self._add_gap(network, junction)], []
        for index, token in enumerate(tokens):
            endings = add_token(network, junction, token, index, pauses)
            if token.kind in ("noise", "unknown") and max(map(len, token.readings)) == 1:
                endings.append((self._add_any_sound(network, junction, token, index), 0.0, 0.0))
            skips.append(self._add_skip(network, junction, skips))
            is_last = index == len(tokens) - 1
            junction = add_pause(network, endings, pauses.end if is_last else pauses.between)
            _count_as_pause(network, junction, skips[-1])
            gaps.append(self._add_gap(network, junction))
        close_text(network, junction, pauses)
        self._add_long_skips(network, gaps)
        return network

    def _add_gap(self, network: Network, junction: Junction) -> int:
        gap = network.add_filler(self._any_frames, self._seen_as, GAP)
        join(network, junction, gap, self._prices.gap, self._prices.gap)
        _count_as_pause(network, junction, gap)
        return gap

    def _add_skip(self, network: Network, junction: Junction, earlier: list[int]) -> int:
        """A way past one token. It costs a gap of its own, so that a word that was only said
        oddly is not traded for a gap of the same length."""
        skip = network.add_filler(self._one_frame, self._seen_as, GAP)
        opening = self._prices.gap + self._prices.token
        join(network, junction, skip, opening, opening)
        for length in _SHORT_JUMPS:
            if length <= len(earlier):
                network.add_arc(earlier[-length], skip, length * self._prices.token)
        return skip

    def _add_any_sound(self, network: Network, junction: Junction, token: Token, label: int) -> int:
        """A token with no known sound fits whatever a gap does, and is not passed over for one."""
        phone = token.readings[0][0].pronunciations[0].phones[0]
        node = network.add_filler(self._any_frames, phone, label)
        join(network, junction, node, self._prices.gap / 2, self._prices.gap / 2)
        return node

    def _add_long_skips(self, network: Network, gaps: list[int]) -> None:
        """These run along a line of their own, which has a stop every few tokens."""
        stops = []
        for first in range(_TOKENS_A_STOP, len(gaps), _TOKENS_A_STOP):
            stop = network.add_filler(self._one_frame, self._seen_as, GAP)
            stops.append(stop)
            for gap in gaps[first - _TOKENS_A_STOP : first]:
                network.add_arc(gap, stop, self._prices.passage)
            for gap in gaps[first : first + _TOKENS_A_STOP]:
                network.add_arc(stop, gap)
        # Longer jumps start from ever fewer stops, so that arcs grow only as the text does.
        for doublings in range(len(stops).bit_length()):
            length = 1 << doublings
            cost = self._prices.jump * math.sqrt(length * _TOKENS_A_STOP)
            for first in range(0, len(stops) - length, max(1, length // _PLACES_A_LENGTH)):
                network.add_arc(stops[first], stops[first + length], cost)


def _count_as_pause(network: Network, junction: Junction, node: int) -> None:
    """Let `node` be followed by a pause, or by whatever may follow one."""
    for pause, _ in junction.pauses:
        if network.labels[pause] == PAUSE:
            network.add_arc(node, pause)
    junction.pauses.append((node, 0.0))
