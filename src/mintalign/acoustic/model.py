"""The acoustic model: phones in context lead to HMMs, whose states lead to mixtures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mintalign.acoustic.mixtures import Mixtures

ENTRY = -1
EXIT = -2


class Transition(NamedTuple):
    """An arc between two emitting states of an HMM, from ENTRY, or to EXIT.

    `cost` is a negative log-probability, scaled as the model's toolkit scales it for alignment.
    `label` is Kaldi's transition id for the frame that `source` emitted, or 0.
    """

    source: int
    target: int
    cost: float
    label: int = 0


@dataclass(frozen=True, eq=False)
class PhoneHmm:
    """One physical HMM. A transition from ENTRY to EXIT lets it take no frames."""

    name: str
    pdfs: tuple[int, ...]
    transitions: tuple[Transition, ...]


@dataclass(frozen=True, eq=False)
class Context:
    """How a phone's neighbours choose its HMM.

    Attributes:
        left, right: how many neighbours matter on each side.
        hmm: from `left + 1 + right` phone names, with None past an edge, to the middle phone's HMM.
            Windows that share a physical HMM give the same object, and repeated calls are quick.
        independent: phones whose own HMM ignores its neighbours. They still serve as neighbours.
        transparent: independent phones that are nobody's neighbour, such as HTK's `sp`. They are
            looked through if `cross_word` is set, and are an edge if not.
        cross_word: whether neighbours come from other words too.
    """

    left: int
    right: int
    hmm: Callable[[tuple[str | None, ...]], PhoneHmm]
    independent: frozenset[str] = frozenset()
    transparent: frozenset[str] = frozenset()
    cross_word: bool = True


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """Attributes:
    phones: the names that pronunciations are written in, with any word-position suffix.
    scale: what multiplies log-likelihoods before they meet the costs of a graph.
    unadapted: for a speaker-adaptive model, the mixtures that fit features with no transform.
    """

    mixtures: Mixtures
    phones: tuple[str, ...]
    context: Context
    scale: float = 1.0
    unadapted: Mixtures | None = None
