"""HTK's parameter kinds, such as MFCC_E_D_A, as text and as the code in a feature file."""

from typing import NamedTuple

BASES = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC", "MFCC", "FBANK", "MELSPEC"),
    *("USER", "DISCRETE", "PLP", "ANON"),
)
_BASE_MASK = 0o77
_BITS = {
    **{"E": 0o100, "D": 0o400, "N": 0o200, "A": 0o1000, "T": 0o100000},
    **{"C": 0o2000, "K": 0o10000, "Z": 0o4000, "0": 0o20000, "V": 0o40000},
}  # in the order that HTK prints them


class Kind(NamedTuple):
    """A base such as MFCC, and qualifiers such as E, 0 and D, whose order means nothing."""

    base: str
    qualifiers: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return "_".join([self.base, *(letter for letter in _BITS if letter in self.qualifiers)])

    @property
    def code(self) -> int:
        return BASES.index(self.base) + sum(_BITS[letter] for letter in self.qualifiers)

    def adding(self, letters: str) -> "Kind":
        return Kind(self.base, self.qualifiers.union(letters))

    def without(self, letters: str) -> "Kind":
        return Kind(self.base, self.qualifiers.difference(letters))


def parse_kind(text: str) -> Kind:
    """Raises ValueError if `text` names no kind."""
    base, *qualifiers = text.upper().split("_")
    if base not in BASES or not _BITS.keys() >= set(qualifiers):
        raise ValueError(f"{text} is not a parameter kind of HTK")
    return Kind(base, frozenset(qualifiers))


def kind_of_code(code: int) -> Kind:
    """Raises ValueError if `code` stands for no kind."""
    if code & _BASE_MASK >= len(BASES):
        raise ValueError(f"{code} is not the code of a parameter kind")
    qualifiers = frozenset(letter for letter, bit in _BITS.items() if code & bit)
    return Kind(BASES[code & _BASE_MASK], qualifiers)
