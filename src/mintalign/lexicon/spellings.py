"""Which letter of each dictionary word makes which phones, learned from the dictionary itself."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Bytes, Floats, Ints, Longs
from mintalign.formats.dictionary import fold

_LONGEST_WORD = 32
_MOST_LETTERS = 127
_MOST_PHONES = 255
_RARE_LETTER = 1e-5  # share of all letters, below which too little is known of one
_MOST_WORDS = 150_000
_TRAINING_WORDS = 6000
_ROUNDS = 3
_TIE = 1e-3  # so that rounding does not choose which of a doubled letter is silent


class Spellings(NamedTuple):
    """Words end to end, with the letter 0 around each.

    Attributes:
        alphabet, phones: what the numbers 1, 2... stand for.
        sounds: for each letter, the phones that it makes: 0, `first`, or `256 * first + second`.
            It is -1 between words, and in words that were left out.
    """

    alphabet: str
    phones: list[str]
    letters: Bytes
    sounds: Ints


class _Sequences(NamedTuple):
    symbols: Bytes
    starts: Longs
    lengths: Longs


def learn_spellings(text: str, phone_of: Callable[[str], str | None]) -> Spellings:
    """Align the words of a dictionary's `text` with their phones.

    `phone_of` gives a field's phone, "" for a field to skip, or None to skip its whole line.
    """
    words, phone_names, phones = _read_lines(text, phone_of)
    alphabet, letters = _number_letters(words)
    usable = _all_known(letters) & _all_known(phones) & (letters.lengths <= _LONGEST_WORD)
    usable &= (phones.lengths > 0) & (phones.lengths <= 2 * letters.lengths)
    chosen = _spread(np.flatnonzero(usable), _MOST_WORDS)

    made = np.full(len(letters.symbols), -1, np.int32)
    if not len(chosen):
        return Spellings(alphabet, phone_names, letters.symbols, made)

    sample = _spread(chosen, _TRAINING_WORDS)
    counts = _first_counts(letters, phones, chosen, len(alphabet), len(phone_names))
    for _ in range(_ROUNDS):
        scores = _log_shares(counts)
        counts *= 0.01 * len(sample) / counts.sum()  # a faint prior for the next round
        for places, sounds in _align(letters, phones, sample, scores):
            np.add.at(counts, (letters.symbols[places], sounds >> 8, sounds & 255), 1)

    for places, sounds in _align(letters, phones, chosen, _log_shares(counts)):
        made[places] = sounds
    return Spellings(alphabet, phone_names, letters.symbols, made)


def _read_lines(
    text: str, phone_of: Callable[[str], str | None]
) -> tuple[list[str], list[str], _Sequences]:
    """Each line's word, the names of the phones, and each line's phones, where 0 is unknown."""
    fields = np.array(("\0 " + text.replace("\n", " \0 ") + " \0").split(), object)
    is_break = fields == np.array("\0", object)
    is_word = np.roll(is_break, 1) & ~is_break
    is_phone = ~is_word & ~is_break
    written = fields[is_phone].tolist()
    meanings = {field: phone_of(field) for field in set(written)}
    names = sorted({phone for phone in meanings.values() if phone})[:_MOST_PHONES]
    numbers: dict[str | None, int] = {"": -1, **{name: n for n, name in enumerate(names, 1)}}
    by_field = {field: numbers.get(phone, 0) for field, phone in meanings.items()}
    symbols = np.fromiter(map(by_field.__getitem__, written), np.int16, len(written))
    words = fields[is_word].tolist()
    lines = np.cumsum(is_word)[is_phone] - 1
    lengths = np.bincount(lines[symbols >= 0], minlength=len(words))
    kept = np.append(symbols[symbols >= 0], 1).astype(np.uint8)
    return words, names, _Sequences(kept, np.cumsum(lengths) - lengths, lengths)


def _number_letters(words: list[str]) -> tuple[str, _Sequences]:
    text = fold(re.sub(r"\(\d+\)(?=\n)", "", "\n".join(["", *words, ""])).replace("\\", ""))
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    breaks = np.flatnonzero(codes == ord("\n"))
    counts = np.bincount(codes)
    counts[ord("\n")] = 0
    common = np.flatnonzero(counts > _RARE_LETTER * len(codes))
    common = np.sort(common[np.argsort(-counts[common], kind="stable")[:_MOST_LETTERS]])
    numbers = np.zeros(len(counts), np.uint8)
    numbers[common] = np.arange(1, len(common) + 1)
    alphabet = "".join(map(chr, common))
    return alphabet, _Sequences(numbers[codes], breaks[:-1] + 1, np.diff(breaks) - 1)


def _all_known(sequences: _Sequences) -> np.ndarray:
    unknown = np.flatnonzero(sequences.symbols == 0)
    ends = sequences.starts + sequences.lengths
    return unknown.searchsorted(sequences.starts) == unknown.searchsorted(ends)


def _spread(words: Longs, most: int) -> Longs:
    return words[np.linspace(0, len(words) - 1, min(most, len(words))).astype(np.int64)]


def _first_counts(
    letters: _Sequences, phones: _Sequences, words: Longs, letter_count: int, phone_count: int
) -> np.ndarray:
    """Counts [letter, 0 or first phone, last phone] if phones were spread evenly over letters."""
    counts = np.zeros((letter_count + 1, phone_count + 1, phone_count + 1))
    for part in (0.1, 0.3, 0.5, 0.7, 0.9):
        letter, phone = (
            side.symbols[side.starts[words] + (part * side.lengths[words]).astype(np.int64)]
            for side in (letters, phones)
        )
        np.add.at(counts.ravel(), letter * np.int64(counts[0].size) + phone, 1.0)
    single = counts[:, 0, :].copy()
    total = single.sum(axis=1)[:, None, None] + 1
    counts += 0.1 * single[:, :, None] * single[:, None, :] / total
    counts[:, 0, 0] = 0.1 * total[:, 0, 0]
    return counts


def _log_shares(counts: np.ndarray) -> Floats:
    smoothed = counts + 1e-4
    return np.log(smoothed / smoothed.sum(axis=(1, 2), keepdims=True)).astype(np.float32)


def _align(
    letters: _Sequences, phones: _Sequences, words: Longs, scores: Floats
) -> Iterator[tuple[Longs, Ints]]:
    """The places of letters and the sounds that they make, for one length of word at a time."""
    lengths = letters.lengths[words]
    for length in np.flatnonzero(np.bincount(lengths)):
        group = words[lengths == length]
        places = letters.starts[group] + np.arange(length)[:, None]
        counts = phones.lengths[group]
        spoken = phones.symbols.take(
            phones.starts[group] + np.arange(counts.max())[:, None], mode="clip"
        )
        yield places, _viterbi(letters.symbols[places], spoken.astype(np.int32), counts, scores)


def _viterbi(letters: Bytes, phones: Ints, counts: Longs, scores: Floats) -> Ints:
    """The sounds [letter, word], given letters [letter, word] and padded phones [phone, word]."""
    side = scores.shape[1]
    table = scores.ravel()
    pairs = phones[:-1] * side + phones[1:]
    best = np.full((len(phones) + 1, len(counts)), -np.inf, np.float32)
    best[0] = 0
    taken = np.zeros((len(letters), *best.shape), np.uint8)
    for row, choice in zip(letters.astype(np.int32) * side * side, taken, strict=True):
        before, best = best, best + table[row]
        for size, sound in ((1, phones), (2, pairs)):
            score = before[:-size] + table.take(row + sound)
            np.maximum(
                choice[size:], (score > best[size:] + _TIE) * np.uint8(size), out=choice[size:]
            )
            np.maximum(best[size:], score, out=best[size:])

    words = np.arange(len(counts))
    left = counts.copy()
    sounds = np.empty(letters.shape, np.int32)
    for place in reversed(range(len(letters))):
        size = taken[place, left, words]
        last, previous = phones[left - 1, words], phones[np.maximum(left - 2, 0), words]
        sounds[place] = (size > 0) * last + (size > 1) * 256 * previous
        left -= size
    return sounds
