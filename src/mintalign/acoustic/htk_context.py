"""HTK's rules for turning a phone and its neighbours into a name such as `l-p+r`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from mintalign.acoustic.model import Context, PhoneHmm
from mintalign.errors import MintalignError

Reach: TypeAlias = Literal["none", "word-internal", "cross-word"]


class Switches(NamedTuple):
    """FORCECXTEXP, ALLOWCXTEXP, ALLOWXWRDEXP, FORCELEFTBI and FORCERIGHTBI."""

    force: bool = False
    allow: bool = True
    allow_cross_word: bool = False
    left_biphones: bool = False
    right_biphones: bool = False


def centre(name: str) -> str:
    """The `p` of `l-p+r`."""
    rest = name.split("-", 1)[-1]
    return rest.rsplit("+", 1)[0]


class ModelNames:
    """The HMM of each logical name, and what those names say about contexts."""

    def __init__(self, hmms: Mapping[str, PhoneHmm], switches: Switches) -> None:
        self.hmms = hmms
        self.switches = switches
        self.lefts = {name.partition("-")[0] for name in hmms if "-" in name}
        self.rights = {name.partition("+")[2] for name in hmms if "+" in name}
        self.neighbours = self.lefts | self.rights

    @cached_property
    def dependent(self) -> frozenset[str]:
        """The phones that have versions for some contexts."""
        return frozenset(centre(name) for name in self.hmms if "-" in name or "+" in name)

    @property
    def phones(self) -> tuple[str, ...]:
        """Every name that a dictionary may use."""
        return (*sorted(self.dependent - self.hmms.keys()), *self.hmms)

    def reach(self, pronunciations: Iterable[Sequence[str]]) -> Reach:
        """HTK chooses from the whole dictionary, which is read only if the switches leave doubt."""
        force, allow, allow_cross_word, *biphones = self.switches
        if not self.neighbours or not allow:
            return "none"
        if force or any(biphones):
            return "cross-word" if allow_cross_word else "word-internal"
        words = set(map(tuple, pronunciations))
        if all(phone in self.hmms for word in words for phone in word):
            return "none"
        if allow_cross_word and not all(map(self._needs_no_other_word, words)):
            return "cross-word"
        return "word-internal"

    def context(self, reach: Reach) -> Context:
        if reach == "none":
            return Context(0, 0, _Chooser(self, 0), frozenset(self.hmms), cross_word=False)
        left = int(bool(self.lefts) and not self.switches.right_biphones)
        right = int(bool(self.rights) and not self.switches.left_biphones)
        independent = frozenset(self.hmms.keys() - self.dependent)
        transparent = frozenset(name for name in independent if centre(name) not in self.neighbours)
        chooser = _Chooser(self, left)
        return Context(left, right, chooser, independent, transparent, reach == "cross-word")

    def name(self, left: str | None, phone: str, right: str | None) -> str:
        """The full name, which the list may lack."""
        before, after = (centre(side) if side else None for side in (left, right))
        return (
            (f"{before}-" if self.lefts and before in self.neighbours else "")
            + phone
            + (f"+{after}" if self.rights and after in self.neighbours else "")
        )

    def _needs_no_other_word(self, word: tuple[str, ...]) -> bool:
        return all(
            phone in self.hmms or self.name(left, phone, right) in self.hmms
            for left, phone, right in zip((None, *word), word, (*word[1:], None), strict=False)
        )


@dataclass(frozen=True, eq=False)
class _Chooser:
    """`Context.hmm`. A name that the list lacks falls back to the bare phone, never a biphone."""

    names: ModelNames
    left: int

    def __call__(self, window: tuple[str | None, ...]) -> PhoneHmm:
        left, phone, right = (None, *window, None)[self.left : self.left + 3]
        name = self.names.name(left, phone or "", right)
        hmm = self.names.hmms.get(name) or self.names.hmms.get(phone or "")
        if hmm is None:
            lacks = f"no {name}" if name == phone else f"neither {name} nor {phone}"
            raise MintalignError(f"the model list has {lacks}")
        return hmm
