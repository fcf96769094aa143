"""Bundles of units, and the links between them.

A bundle holds the units of one phone: one for each HMM that its possible neighbours call for. A
port is a pair of left and right histories at the point between two phones. Two units are linked
where one leaves by the port that the other enters by.

A bundle is packed as bytes, so that those of a word, and then of a network, join with `+`.
"""

from array import array
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple, TypeAlias

import numpy as np

from mintalign.arrays import Ints
from mintalign.native.kernel import inline_step, kernel, view_step

INSIDE_WORD = -1

Bundles: TypeAlias = bytes
Doors: TypeAlias = Sequence[tuple[int, int]]
"""Ports, each with a unit of the bundle."""

_UNITS, _ENTRIES, _EXITS, _HEADER = range(4)
_ITEM_BYTES = 4


class Units(NamedTuple):
    """Attributes:
    hmms: [units] the number of each one's HMM.
    links: [3, links] the source and target of each, and the network's arc or INSIDE_WORD.
    """

    hmms: Ints
    links: Ints


class _Nodes(NamedTuple):
    """Where each node's first and last bundles are packed, and the first unit of each."""

    head: Ints
    head_unit: Ints
    tail: Ints
    tail_unit: Ints


def bundle(hmms: Sequence[int], entries: Doors, exits: Doors) -> Bundles:
    """Links follow the order of `exits`, so they do not depend on how the ports are numbered."""
    sizes = len(hmms), len(entries), len(exits)
    return array("i", [*sizes, *hmms, *chain(*sorted(entries), *exits)]).tobytes()


def linked(nodes: Sequence[Bundles], sources: Sequence[int], targets: Sequence[int]) -> Units:
    """Link each node's bundles in a row, and the nodes along the arcs of the network."""
    packed, arcs = np.frombuffer(b"".join(nodes), np.int32), np.array([sources, targets], np.int32)
    ends = np.fromiter(accumulate(map(len, nodes)), np.int64, len(nodes)) // _ITEM_BYTES
    places, counts = _Nodes(*np.empty((4, len(nodes)), np.int32)), np.zeros(2, np.int64)
    units = Units(np.empty(0, np.int32), np.empty((3, 0), np.int32))
    _link_all(packed, ends, arcs, places, units, counts)  # with no room, it only counts
    units = Units(np.empty(counts[0], np.int32), np.empty((3, counts[1]), np.int32))
    _link_all(packed, ends, arcs, places, units, counts)
    return units


@kernel
def _link_all(
    packed: Ints, ends: np.ndarray, arcs: Ints, nodes: _Nodes, units: Units, counts: np.ndarray
) -> None:
    at = unit = links = 0
    for node in range(len(ends)):
        nodes.head[node], nodes.head_unit[node] = at, unit
        while at < ends[node]:
            if at > nodes.head[node]:
                tail = nodes.tail[node], nodes.tail_unit[node]
                links = _link(packed, tail, (at, unit), INSIDE_WORD, units.links, links)
            nodes.tail[node], nodes.tail_unit[node] = at, unit
            for hmm in packed[at + _HEADER : at + _HEADER + packed[at + _UNITS]]:
                if unit < len(units.hmms):
                    units.hmms[unit] = hmm
                unit += 1
            at += _HEADER + packed[at + _UNITS] + 2 * (packed[at + _ENTRIES] + packed[at + _EXITS])
    for arc in range(arcs.shape[1]):
        tail = nodes.tail[arcs[0, arc]], nodes.tail_unit[arcs[0, arc]]
        head = nodes.head[arcs[1, arc]], nodes.head_unit[arcs[1, arc]]
        links = _link(packed, tail, head, arc, units.links, links)
    counts[0], counts[1] = unit, links


@inline_step
def _link(packed: Ints, source: tuple, target: tuple, arc: int, links: Ints, count: int) -> int:
    """Join two bundles, each given by its place and first unit. Returns the new count of links."""
    exits, entries = _doors(packed, source[0], _EXITS), _doors(packed, target[0], _ENTRIES)
    for leaving in range(0, len(exits), 2):
        entering = _first_door(entries, exits[leaving])
        while entering < len(entries) and entries[entering] == exits[leaving]:
            if count < links.shape[1]:
                links[0, count] = source[1] + exits[leaving + 1]
                links[1, count] = target[1] + entries[entering + 1]
                links[2, count] = arc
            count += 1
            entering += 2
    return count


@inline_step
def _first_door(entries: Ints, port: int) -> int:
    """Where `port` stands or would stand, by bisection."""
    low, high = 0, len(entries) // 2
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if entries[2 * middle] < port else (low, middle)
    return 2 * low


@view_step
def _doors(packed: Ints, at: int, side: int) -> Ints:
    """Port and unit in turn."""
    first = at + _HEADER + packed[at + _UNITS] + 2 * packed[at + _ENTRIES] * (side == _EXITS)
    return packed[first : first + 2 * packed[at + side]]
