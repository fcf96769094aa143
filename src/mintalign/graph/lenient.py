"""The networks of a transcript that may lack some of the sound, or hold words that were not said.

A gap is one state that emits any sound, for a frame or more. Text is skipped by jumps through
states of one frame each, so that no chain of states that emit nothing runs through the graph.
"""

import math
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from mintalign.acoustic.model import ENTRY, EXIT, PhoneHmm, Transition
from mintalign.graph.network import START, Network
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
_STARTS_A_LENGTH = 2


class Prices(NamedTuple):
    """The costs of leaving the text.

    Attributes:
        gap, frame: for opening a gap, and for each of its frames.
        token: for each token of a short skip.
        passage, jump: a long skip from a gap costs `passage`, and `jump * sqrt(n)` for each jump
            over `n` tokens. That grows slowly, so that a beam can get past a missing page.
    """

    gap: float
    frame: float
    token: float
    passage: float
    jump: float


class Leniency:
    """Gaps emit `pdf`, and the words beside them are modelled as if beside the phone `seen_as`.

    In its networks, a word's label is its token's index, PAUSE or GAP.
    """

    def __init__(self, pdf: int, seen_as: str, prices: Prices) -> None:
        self._seen_as, self._prices = seen_as, prices
        once = Transition(ENTRY, 0, 0.0), Transition(0, EXIT, prices.frame)
        self._one_frame = PhoneHmm("", (pdf,), once)
        self._any_frames = PhoneHmm("", (pdf,), (*once, Transition(0, 0, prices.frame)))

    def network(
        self,
        tokens: Mapping[int, Token],
        loose: Container[int],
        passable: Container[int],
        pauses: Pauses,
    ) -> Network:
        """The tokens in order.

        Args:
            loose: the tokens that may be skipped a few at a time, and may have gaps beside them.
            passable: those of `loose` that a long skip may pass over.
        """
        network, last = Network(), max(tokens, default=None)
        junction = open_text(network, pauses)
        gap = None if tokens else self._add_gap(network, junction)
        skips: list[int] = []
        passages: list[list[int]] = [[]]  # the gaps along each run of passable tokens
        for index, token in tokens.items():
            if index in loose and gap is None:
                gap = self._add_gap(network, junction)
            endings = add_token(network, junction, token, index, pauses)
            if token.kind in ("noise", "unknown") and max(map(len, token.readings)) == 1:
                endings.append((self._add_any_sound(network, junction, token, index), 0.0, 0.0))
            after = add_pause(network, endings, pauses.end if index == last else pauses.between)
            if gap is not None and index in loose:
                skips.append(self._add_skip(network, junction, skips))
                _count_as_pause(network, after, skips[-1])
                before, gap = gap, self._add_gap(network, after)
                if index in passable:
                    if passages[-1][-1:] != [before]:
                        passages.append([before])
                    passages[-1].append(gap)
            else:
                gap, skips = None, []
            junction = after
        for gaps in passages:
            self._add_long_skips(network, gaps)
        close_text(network, junction, pauses)
        return network

    def survey_network(self, tokens: Sequence[Token], pauses: Pauses) -> Network:
        """A gap every few tokens, and jumps both ways, so that a beam led astray can come back."""
        network, stops = Network(), []
        junction = open_text(network, pauses)
        for index, token in enumerate(tokens):
            if index % _TOKENS_A_STOP == 0:
                stops.append(self._add_turning(network, junction))
            endings = add_token(network, junction, token, index, pauses)
            junction = add_pause(network, endings, pauses.between)
        stops.append(self._add_turning(network, junction))
        close_text(network, junction, pauses)
        self._add_jumps(network, stops)
        self._add_jumps(network, stops[::-1])
        return network

    def _add_turning(self, network: Network, junction: Junction) -> int:
        """A gap, and a stop at which the path may also begin."""
        gap, stop = self._add_gap(network, junction), self._add_one_frame(network)
        network.add_arc(gap, stop, self._prices.passage)
        network.add_arc(START, stop, self._prices.passage)
        junction.pauses.append((stop, 0.0))
        return stop

    def _add_one_frame(self, network: Network) -> int:
        return network.add_filler(self._one_frame, self._seen_as, GAP)

    def _add_gap(self, network: Network, junction: Junction) -> int:
        gap = network.add_filler(self._any_frames, self._seen_as, GAP)
        join(network, junction, gap, self._prices.gap, self._prices.gap)
        _count_as_pause(network, junction, gap)
        return gap

    def _add_any_sound(self, network: Network, junction: Junction, token: Token, label: int) -> int:
        """A token with no known sound fits whatever a gap does, and is not passed over for one."""
        phone = token.readings[0][0].pronunciations[0].phones[0]
        node = network.add_filler(self._any_frames, phone, label)
        join(network, junction, node, self._prices.gap / 2, self._prices.gap / 2)
        return node

    def _add_skip(self, network: Network, junction: Junction, earlier: list[int]) -> int:
        """A way past one token.

        It costs a gap of its own, so that a word said oddly is not traded for a gap of its length.
        """
        skip, opening = self._add_one_frame(network), self._prices.gap + self._prices.token
        join(network, junction, skip, opening, opening)
        for length in _SHORT_JUMPS:
            if length <= len(earlier):
                network.add_arc(earlier[-length], skip, length * self._prices.token)
        return skip

    def _add_long_skips(self, network: Network, gaps: list[int]) -> None:
        """These run along a line of their own, which has a stop every few tokens."""
        stops = []
        for first in range(_TOKENS_A_STOP, len(gaps), _TOKENS_A_STOP):
            stops.append(self._add_one_frame(network))
            for gap in gaps[first - _TOKENS_A_STOP : first]:
                network.add_arc(gap, stops[-1], self._prices.passage)
            for gap in gaps[first : first + _TOKENS_A_STOP]:
                network.add_arc(stops[-1], gap)
        self._add_jumps(network, stops)

    def _add_jumps(self, network: Network, stops: list[int]) -> None:
        """Longer jumps start from ever fewer stops, so that arcs grow only as the text does."""
        for doublings in range(len(stops).bit_length()):
            length = 1 << doublings
            cost = self._prices.jump * math.sqrt(length * _TOKENS_A_STOP)
            for first in range(0, len(stops) - length, max(1, length // _STARTS_A_LENGTH)):
                network.add_arc(stops[first], stops[first + length], cost)


def _count_as_pause(network: Network, junction: Junction, node: int) -> None:
    """Let `node` be followed by a pause, or by whatever may follow one."""
    for pause, _ in junction.pauses:
        if network.labels[pause] == PAUSE:
            network.add_arc(node, pause)
    junction.pauses.append((node, 0.0))
