"""An utterance's words and phones in one form, whether they came as times or as transition ids."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Ints
from mintalign.features.framing import Framing
from mintalign.formats.timed import is_spoken
from mintalign.graph import kaldi_path
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.phones import bare_phone, without_stress
from mintalign.results import Alignment, Phone, Seconds, Word
from mintalign.tasks.compare.sides import Meaning, Side

UNNAMED = ""
"""The text of a word that is known only by its phones."""

_PAUSES = frozenset(["", "sil", "sp", "silb", "sile", "<sil>", "<eps>", "<s>", "</s>", "!sil"])
_IN_CONTEXT = re.compile(r"(?:[^-+]+-)?([^-+]+)(?:\+[^-+]+)?")
_VARIANT = re.compile(r"\(\d+\)$")
_SAMPLED = 20
_ON_A_FRAME: Seconds = 2e-4


class Tiers(NamedTuple):
    """Pauses are left out. A tier is None if the source does not have it."""

    words: Sequence[Word] | None
    phones: Sequence[Phone] | None
    duration: Seconds


@lru_cache(1 << 16)
def is_pause(label: str) -> bool:
    return bare_phone(label).lower() in _PAUSES


@lru_cache(1 << 16)
def word_key(text: str) -> str:
    """What is left when case, punctuation and the number of a variant are set aside."""
    folded = unicodedata.normalize("NFC", _VARIANT.sub("", bare_phone(text))).casefold()
    return "".join(c for c in folded if not unicodedata.category(c).startswith("P")) or folded


@lru_cache(1 << 16)
def central_phone(text: str) -> str:
    """`AH0` for Kaldi's `AH0_B`, and `ax` for HTK's `dh-ax+n`."""
    match = _IN_CONTEXT.fullmatch(text)
    return bare_phone(match[1] if match else text)


def holds_phones(side: Side, other: Side) -> bool:
    """Whether a side with a single tier, such as a CTM, has the other's phones for its labels."""
    words, phones = _some_labels(side)
    if not words or phones:
        return False
    their_words, their_phones = _some_labels(other)
    if other.meaning is not None:
        their_phones = list(other.meaning.phones.values())
    known = {without_stress(central_phone(phone)).lower() for phone in their_phones}
    known -= set(map(word_key, their_words))
    are_phones = [without_stress(central_phone(word)).lower() in known for word in words]
    return 2 * sum(are_phones) > len(words)


def _some_labels(side: Side) -> tuple[list[str], list[str]]:
    some = [e for e in islice(side.entries.values(), _SAMPLED) if isinstance(e, Alignment)]
    words = [word.text for each in some for word in each.words if not is_pause(word.text)]
    return words, [phone.text for each in some for phone in each.phones]


def timed_tiers(alignment: Alignment, *, holds_phones: bool = False) -> Tiers:
    """`holds_phones` says that what was read as words are phones, as in a phone CTM."""
    words = [word for word in alignment.words if is_spoken(word) and not is_pause(word.text)]
    if holds_phones:
        return Tiers(None, [Phone(w.text, w.start, w.end) for w in words], alignment.duration)
    phones = [phone for word in words for phone in word.phones if not is_pause(phone.text)]
    return Tiers(words, phones if phones or not words else None, alignment.duration)


class KaldiReader:
    """Finds the phones of alignments, and their words by position marks or by a lexicon."""

    def __init__(
        self, meaning: Meaning, framing: Framing, lexicon: Callable[[], Lexicon | None]
    ) -> None:
        self.meaning, self._framing, self._lexicon = meaning, framing, lexicon
        self._positions = kaldi_path.marked_positions(meaning.phones.values())

    def tiers(self, ids: Ints, text: str | None, beside: Tiers | None) -> Tiers | None:
        """None if the ids are not the model's. Frames become times the way they did `beside`."""
        runs = kaldi_path.phone_runs(ids, self.meaning.table, self.meaning.phones)
        if runs is None:
            return None
        if beside is None or _counts_from_zero(inner_times(beside), self._framing):
            times = (np.array(runs.edges) * _nominal_period(self._framing)).tolist()
        else:
            duration = max(beside.duration, float(self._framing.boundaries(len(ids))))
            times = self._framing.boundaries(runs.edges, len(ids), duration).tolist()
        phones = list(map(Phone, runs.names, times, times[1:]))
        spoken = [phone for phone in phones if not is_pause(phone.text)]
        if text is None and beside is not None and beside.words:
            text = " ".join("_".join(word.text.split()) for word in beside.words)
        return Tiers(self._words(phones, text.split() if text else None), spoken, times[-1])

    def _words(self, phones: list[Phone], texts: Sequence[str] | None) -> list[Word] | None:
        names, found = tuple(phone.text for phone in phones), None
        if self._positions:
            found = kaldi_path.words_by_position(names, self._positions)
        elif texts and (lexicon := self._lexicon()):
            ways = [lexicon.pronunciations(text) or lexicon.noise for text in texts]
            pauses = set(map(bare_phone, lexicon.pauses.between))
            spelled = [[way.phones for way in each] for each in ways]
            found = kaldi_path.words_by_pronunciation(names, spelled, pauses)
        if found is None:
            return None
        labels = texts if texts and len(texts) == len(found) else [UNNAMED] * len(found)
        parts = (tuple(phones[word.start : word.stop]) for word in found)
        return [
            Word(label, part[0].start, part[-1].end, part)
            for label, part in zip(labels, parts, strict=True)
            if not all(is_pause(phone.text) for phone in part)
        ]


def edges_of(units: Iterable[Word | Phone]) -> Doubles:
    """[units, 2]: starts and ends."""
    return np.array([(unit.start, unit.end) for unit in units], np.float64).reshape(-1, 2)


def inner_times(tiers: Tiers) -> Doubles:
    """The boundaries that are not an end of the recording."""
    times = edges_of(tiers.phones or tiers.words or ()).ravel()
    return times[(times > 0) & (times < tiers.duration - _ON_A_FRAME)]


def compared_duration(a: Tiers, b: Tiers, framing: Framing) -> Seconds:
    """The longer one, unless all it adds is the rest of the window of the other's last frame."""
    shorter, longer = sorted((a, b), key=lambda tiers: tiers.duration)
    is_close = longer.duration - shorter.duration < framing.window / framing.sample_rate
    counts = is_close and [_counts_from_zero(inner_times(t), framing) for t in (shorter, longer)]
    return shorter.duration if counts == [True, False] else longer.duration


def phone_frames(tiers: Tiers, framing: Framing, frame_count: int) -> Ints | None:
    """[phones, 2]: the frames that the times stand for, or None if they lie between frames."""
    inner, times = inner_times(tiers), edges_of(tiers.phones or ())
    if _counts_from_zero(inner, framing):
        frames = np.rint(times / _nominal_period(framing))
    elif (abs(framing.boundaries(framing.frames_at(inner)) - inner) < _ON_A_FRAME).all():
        frames = framing.frames_at(times)
    else:
        return None
    return np.minimum(frames, frame_count).astype(np.int32)


def _nominal_period(framing: Framing) -> Seconds:
    """Kaldi and HTK count 10 ms a frame even where that is no whole number of samples."""
    return round(framing.period * 2000) / 2000 or framing.period


def _counts_from_zero(times: Doubles, framing: Framing) -> bool:
    """Whether times are frame numbers times the period, as Kaldi and HTK write them."""
    period = _nominal_period(framing)
    return bool((abs(times - np.rint(times / period) * period) < _ON_A_FRAME).all())
