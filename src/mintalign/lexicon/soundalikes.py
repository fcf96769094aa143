"""A dictionary's pronunciations as one table, to find those that sound like a given word."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mintalign.lexicon.phones import bare_phone, without_stress

_LONGEST = 20  # phones
_MOST_EDITS = 3
_NO_PHONE = -1


class Soundalikes:
    """Attributes:
    names: the bare phones.
    words: [words, _LONGEST] their numbers in each pronunciation, and then _NO_PHONE.
    """

    def __init__(self, names: np.ndarray, words: np.ndarray) -> None:
        self.names, self.words = names, words

    @classmethod
    def of(cls, pronunciations: Sequence[tuple[str, ...]]) -> "Soundalikes":
        kept = [word for word in dict.fromkeys(pronunciations) if len(word) <= _LONGEST]
        names = sorted({phone for word in kept for phone in word})
        number = {name: index for index, name in enumerate(names)}
        words = np.full((len(kept), _LONGEST), _NO_PHONE, np.int16)
        lengths = np.array([len(word) for word in kept], int)
        words[np.arange(_LONGEST) < lengths[:, None]] = [number[p] for word in kept for p in word]
        return cls(np.array(names, str), words)

    def near(self, ways: Sequence[Sequence[str]], most: int) -> list[tuple[str, ...]]:
        """The nearest pronunciations that are none of `ways`, by edits to phones, stress aside."""
        sound_of, sounds, lengths, sets = self._index
        targets = [[sound_of.get(without_stress(bare_phone(p)), -2) for p in way] for way in ways]
        is_close = np.zeros(len(sounds), bool)
        for target in targets:
            differing = np.bitwise_count(sets ^ _as_set(np.array([target]))[0])
            is_close |= (differing <= min(4, len(target) // 2 + 1)) & (
                abs(lengths - len(target)) <= _MOST_EDITS
            )
        rows = np.flatnonzero(is_close)
        edits = np.min([_edits(sounds[rows], lengths[rows], target) for target in targets], 0)
        allowed = min(_MOST_EDITS, max(map(len, targets)) // 2)
        order = np.argsort(edits, kind="stable")
        nearest = rows[order[(edits[order] > 0) & (edits[order] <= allowed)]][: 2 * most]
        distinct = {sounds[row].tobytes(): self.words[row, : lengths[row]] for row in nearest}
        return [tuple(self.names[word].tolist()) for word in distinct.values()][:most]

    @cached_property
    def _index(self) -> tuple[dict[str, int], np.ndarray, np.ndarray, np.ndarray]:
        """The number of each sound, and each word's sounds, their count and their set."""
        sound_of: dict[str, int] = {}
        numbers = [sound_of.setdefault(without_stress(n), len(sound_of)) for n in self.names]
        sounds = np.array([*numbers, _NO_PHONE], np.int16)[self.words]
        return sound_of, sounds, (sounds != _NO_PHONE).sum(1, dtype=np.int16), _as_set(sounds)


def _as_set(sounds: np.ndarray) -> np.ndarray:
    """A bit for each sound in a row, which shows at once that most words are far apart."""
    bits = np.append(1 << np.arange(sounds.max(initial=0) + 1) % 63, [0, 0])
    return np.bitwise_or.reduce(bits[sounds], axis=1)


def _edits(words: np.ndarray, lengths: np.ndarray, target: Sequence[int]) -> np.ndarray:
    """Levenshtein's distance from each row to `target`."""
    phones = np.ascontiguousarray(words[:, : lengths.max(initial=0)].T)
    steps = np.arange(len(phones) + 1, dtype=np.int16)[:, None]
    distance = np.repeat(steps, len(words), axis=1)
    for sound in target:
        replacing = distance[:-1] + (phones != sound)
        distance += 1
        np.minimum(distance[1:], replacing, out=distance[1:])
        for place in range(len(phones)):
            np.minimum(distance[place + 1], distance[place] + 1, out=distance[place + 1])
    return distance[lengths, np.arange(len(words))]
