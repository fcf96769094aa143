"""Pronunciations for unknown words, by analogy with the words of a dictionary.

Each letter of the dictionary is filed three times under its neighbours, nearest first: once under
both sides alike, once mostly under those to its right, and once mostly under those to its left. A
new letter finds its place in each sorted file, and the entries around that place vote for the sound
that they made. The three votes are multiplied, so a sound must suit both sides.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from mintalign.arrays import Bytes, Doubles, Longs
from mintalign.lexicon.phones import without_stress
from mintalign.lexicon.spellings import Spellings

Sound: TypeAlias = tuple[str, ...]
"""The phones that one letter makes: none, one or two."""

_ORDERS = np.array(
    [
        (0, 1, -1, 2, -2, 3, -3, 4, -4, 5),
        (0, 1, 2, 3, 4, 5, -1, 6, 7, -2),
        (0, -1, -2, -3, 1, -4, -5, 2, -6, 3),
    ]
)
_REACH = int(abs(_ORDERS).max())
_MARGIN = np.zeros(_REACH, np.uint8)
_SOUND_BITS = 11
_CONTEXT_BITS = 50
_VOTERS = np.arange(-12, 12)
_WEIGHT = 3.0  # how much more a voter counts for each further letter that it shares
_FLOOR = 0.03  # keeps one file's ignorance from vetoing a sound
_RIVAL = 0.3  # how close to the best a second sound must come to make a variant
_MOST_VARIANTS = 3
_LONGEST_WORD = 64


class Analogies(NamedTuple):
    """`keys` is sorted. From the top, a key's bits hold its order, its letters and its sound."""

    alphabet: str
    sounds: list[Sound]
    keys: Longs


def file_letters(spellings: Spellings) -> Analogies:
    counts = np.bincount(spellings.sounds + 1)[1:]
    codes = np.flatnonzero(counts)
    codes = codes[np.argsort(-counts[codes], kind="stable")[: 1 << _SOUND_BITS]]
    sounds = [tuple(spellings.phones[p - 1] for p in divmod(code, 256) if p) for code in codes]
    numbers = np.full(len(counts) + 1, -1, np.int16)
    numbers[codes] = np.arange(len(codes))
    made = numbers[spellings.sounds]

    keys = _contexts(spellings.letters, len(spellings.alphabet))
    keys |= made
    keys = keys[:, made >= 0]
    keys.sort()
    keys = keys.ravel()
    # A stem counts once, however many words are made from it.
    return Analogies(spellings.alphabet, sounds, keys[np.diff(keys, prepend=-1) != 0])


def _contexts(letters: Bytes, alphabet_size: int) -> Longs:
    """Keys [order, letter] with no sound, for words that have the letter 0 around them."""
    padded = np.pad(letters, _REACH)
    near = {0: letters}
    for distance in range(1, _REACH + 1):
        for offset, nearer in ((distance, distance - 1), (-distance, 1 - distance)):
            near[offset] = padded[_REACH + offset :][: len(letters)] * (near[nearer] != 0)
    bits = alphabet_size.bit_length() or 1
    keys = np.empty((len(_ORDERS), len(letters)), np.int64)
    for number, (order, row) in enumerate(zip(_ORDERS.tolist(), keys, strict=True)):
        row[:] = number
        for offset in order[: _CONTEXT_BITS // bits]:
            row <<= bits
            row |= near[offset]
    keys <<= _SOUND_BITS
    return keys


class Guesser:
    def __init__(self, analogies: Analogies) -> None:
        self._alphabet, self._sounds, self._keys = analogies
        self._numbers = {letter: number for number, letter in enumerate(self._alphabet, 1)}
        # What `_contexts` does for a whole dictionary takes one product for a single word.
        self._bits = len(self._alphabet).bit_length()
        self._offsets = _ORDERS[:, None, : _CONTEXT_BITS // self._bits] + _REACH
        places = np.arange(self._offsets.shape[2], -1, -1)
        order_value, *values = 1 << _SOUND_BITS + self._bits * places
        self._place_values = np.array(values)
        self._order_keys = order_value * np.arange(len(_ORDERS))[:, None]
        # Sounds that differ only in stress vote together.
        families: dict[Sound, int] = {}
        plain = (tuple(map(without_stress, sound)) for sound in self._sounds)
        self._family = np.array([families.setdefault(each, len(families)) for each in plain])
        self._family_count = len(families)

    def guess(self, word: str, first_letter: int = 0) -> list[tuple[str, ...]]:
        """The likeliest phones for a folded word, best first, or none if its script is foreign.

        Letters before `first_letter` give context but no phones.
        """
        letters = self._letters(word)
        if not 0 < len(letters) <= _LONGEST_WORD:
            return []
        first = len(self._letters(word[:first_letter]))
        voters, weights = self._voters(np.array(letters, np.uint8))
        voters, weights = voters[:, first:], weights[:, first:]
        scores = (_tally(self._family[voters], weights, self._family_count) + _FLOOR).prod(axis=0)
        # Within a family, the stress is that of the voter with the most weight on its side.
        voters, weights = np.hstack(list(voters)), np.hstack(list(weights))
        families = self._family[voters]
        support = ((voters[:, :, None] == voters[:, None, :]) * weights[:, None, :]).sum(axis=2)
        guesses = []
        for choice in _choices(scores):
            agreeing = support * (families == choice[:, None])
            best = voters[np.arange(len(voters)), agreeing.argmax(axis=1)][agreeing.any(axis=1)]
            guesses.append(tuple(phone for sound in best.tolist() for phone in self._sounds[sound]))
        return [phones for phones in dict.fromkeys(guesses) if phones]

    def _letters(self, word: str) -> list[int]:
        """The word's numbers, without the accents and marks that the dictionary never uses."""
        foreign = [letter for letter in word if letter not in self._numbers]
        if any(letter.isalnum() for letter in foreign):
            return []
        return [self._numbers[letter] for letter in word if letter in self._numbers]

    def _voters(self, letters: Bytes) -> tuple[Longs, Doubles]:
        """The sounds and weights [order, letter, voter] of the entries nearest to each letter."""
        padded = np.concatenate((_MARGIN, letters, _MARGIN))
        near = padded[self._offsets + np.arange(len(letters))[:, None]]
        wanted = (near @ self._place_values + self._order_keys)[:, :, None]
        places = self._keys.searchsorted(wanted | 1 << _SOUND_BITS - 1)
        found = self._keys.take(places + _VOTERS, mode="clip")
        differing_bits = np.frexp((found ^ wanted) >> _SOUND_BITS)[1]
        shared = len(self._place_values) + differing_bits // -self._bits
        weights = _WEIGHT**shared * (shared > 0)
        weights /= np.maximum(weights.sum(axis=2, keepdims=True), 1)
        return np.minimum(found & (1 << _SOUND_BITS) - 1, len(self._sounds) - 1), weights


def _tally(votes: Longs, weights: Doubles, size: int) -> Doubles:
    """The total weight [order, letter, vote]."""
    orders, letters, _ = votes.shape
    cells = np.arange(orders * letters).reshape(orders, letters, 1) * size + votes
    totals = np.bincount(cells.ravel(), weights.ravel(), orders * letters * size)
    return np.asarray(totals, np.float64).reshape(orders, letters, size)


def _choices(scores: Doubles) -> list[Longs]:
    """The best sound of each letter, then the same with one doubtful letter changed."""
    letters = np.arange(len(scores))
    best = scores.argmax(axis=1)
    relative = scores / scores[letters, best][:, None]
    relative[letters, best] = 0
    second, closeness = relative.argmax(axis=1), relative.max(axis=1)
    doubtful = np.argsort(-closeness, kind="stable")[: _MOST_VARIANTS - 1]
    return [best] + [
        np.where(letters == d, second, best) for d in doubtful if closeness[d] > _RIVAL
    ]
