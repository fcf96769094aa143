"""From the phone names in a dictionary to those of a model."""

import functools
import operator
import unicodedata
from collections.abc import Iterable, Sequence

_POSITIONS = ("_B", "_I", "_E", "_S")
_STRESS = "0123456789"


def bare_phone(name: str) -> str:
    """The name without Kaldi's mark of its position in a word."""
    return name[:-2] if name.endswith(_POSITIONS) and len(name) > 2 else name


def without_stress(name: str) -> str:
    return name.rstrip(_STRESS) or name


class PhoneSet:
    """A model's phones. A name in another case or stress fits if only one phone can be meant."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)  # unlike a set, it pickles to the same bytes each time
        self._positional = any(
            name.endswith("_B") and name[:-1] + "E" in self._names for name in self._names
        )
        self.bare = dict.fromkeys(map(bare_phone, self._names)) if self._positional else self._names
        self._resolved: dict[str, str | None] = {}

    def __contains__(self, name: object) -> bool:
        return name in self.bare or name in self._names

    def resolve(self, name: str) -> str | None:
        """The bare phone that a dictionary's `name` stands for."""
        if name in self.bare:
            return name
        if name not in self._resolved:
            self._resolved[name] = self._nearest(bare_phone(name) if self._positional else name)
        return self._resolved[name]

    def in_word(self, phones: Sequence[str]) -> tuple[str, ...]:
        """The model's names for the bare phones of one word."""
        if not self._positional:
            return tuple(phones)
        marks = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
        marked = tuple(map(operator.add, phones, marks))
        if self.has_all(marked):
            return marked
        return tuple(name if name in self._names else name[:-2] for name in marked)

    def has_all(self, names: Iterable[str]) -> bool:
        return all(map(self._names.__contains__, names))

    def _nearest(self, name: str) -> str | None:
        forms = [unicodedata.normalize(form, name) for form in ("NFC", "NFD")]
        if without_stress(name).lower() not in self._stressed:
            forms.append(without_stress(name))
        found = (form if form in self.bare else self._by_case.get(form.lower()) for form in forms)
        return next(filter(None, found), None)

    @functools.cached_property
    def _stressed(self) -> list[str]:
        """The phones whose stress or tone the model tells apart."""
        return [without_stress(name).lower() for name in self.bare if name != without_stress(name)]

    @functools.cached_property
    def _by_case(self) -> dict[str, str]:
        """Empty where case tells phones apart: in SAMPA, `E` is not a way to write `e`."""
        by_case = {name.lower(): name for name in self.bare}
        return by_case if len(by_case) == len(self.bare) else {}
