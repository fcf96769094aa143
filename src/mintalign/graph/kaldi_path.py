"""The phones and words in a Kaldi alignment, which holds only a transition id for each frame."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mintalign.acoustic.transitions import TransitionTable
from mintalign.arrays import Ints
from mintalign.lexicon.phones import bare_phone

Phones: TypeAlias = tuple[str, ...]

POSITIONS = {"_B": "begin", "_I": "internal", "_E": "end", "_S": "singleton"}
OUTSIDE_WORDS = "nonword"


class PhoneRuns(NamedTuple):
    """Phone `i` takes the frames from `edges[i]` up to `edges[i + 1]`."""

    names: Phones
    edges: list[int]


def phone_runs(ids: Ints, table: TransitionTable, names: Mapping[int, str]) -> PhoneRuns | None:
    """None if the ids cannot have come from this model."""
    if not len(ids):
        return PhoneRuns((), [0])
    if ids.min() < 1 or ids.max() > table.id_count:
        return None
    is_loop, is_final, phones = table.is_loop[ids], table.is_final[ids], table.phone[ids]
    opens_state = np.diff(table.state[ids], prepend=0) != 0
    if (is_loop & opens_state).any():  # a graph made with --reorder=false
        starts = np.flatnonzero(is_final[:-1]) + 1
    else:  # a state's loops follow the transition that leaves it
        leaving = np.flatnonzero(~is_loop)
        starts = leaving[1:][is_final[leaving[:-1]]]
    edges = np.concatenate([[0], starts, [len(ids)]])
    if (phones != phones[edges[:-1]].repeat(np.diff(edges))).any():
        return None
    return PhoneRuns(tuple(names[phone] for phone in phones[edges[:-1]].tolist()), edges.tolist())


def marked_positions(phones: Iterable[str]) -> dict[str, str] | None:
    """Each phone's place in a word, as word_boundary.txt words it, if the names end in marks."""
    positions = {name: POSITIONS.get(name[-2:], OUTSIDE_WORDS) for name in phones}
    return positions if {"begin", "end"} <= set(positions.values()) else None


def words_by_position(phones: Phones, positions: Mapping[str, str]) -> list[range]:
    """The phones of each word, where each phone says whether it begins or ends one."""
    words, first = [], 0
    for index, phone in enumerate(phones):
        position = positions.get(phone)
        if position in ("begin", "singleton"):
            first = index
        if position in ("end", "singleton"):
            words.append(range(first, index + 1))
    return words


def words_by_pronunciation(
    phones: Phones, words: Sequence[Iterable[Phones]], pauses: Collection[str]
) -> list[range] | None:
    """The phones of each word, given the ways to say each. None if they do not add up."""
    phones = tuple(map(bare_phone, phones))

    def past_pauses(index: int) -> range:
        last = index
        while last < len(phones) and phones[last] in pauses:
            last += 1
        return range(index, last + 1)

    # For each word, where it can end; and for each end, its phones and the end of the word before.
    reached: list[dict[int, tuple[range, int]]] = [{0: (range(0), 0)}]
    for pronunciations in words:
        ways = [tuple(map(bare_phone, way)) for way in pronunciations]
        ends: dict[int, tuple[range, int]] = {}
        for before in reached[-1]:
            for first in past_pauses(before):
                for way in ways:
                    if phones[first : first + len(way)] == way:
                        ends.setdefault(first + len(way), (range(first, first + len(way)), before))
        reached.append(ends)
    end = next((end for end in reached[-1] if len(phones) in past_pauses(end)), None)
    if end is None:
        return None
    found = []
    for ends in reversed(reached[1:]):
        word, end = ends[end]
        found.append(word)
    return found[::-1]
