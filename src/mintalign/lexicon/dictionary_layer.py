"""A dictionary file's entries as pronunciations under a model's phones."""

import logging
import math
from collections.abc import Container

from mintalign.errors import InputError
from mintalign.formats.dictionary import Dictionary, Entry
from mintalign.lexicon.phones import PhoneSet
from mintalign.lexicon.pronunciation import Pronunciation

_LEAST_PROBABILITY = 0.01  # what a 0 stands for: MFA rounds its columns to two decimals
_MOST_WARNINGS = 10

log = logging.getLogger(__name__)


def cost_of(probability: float) -> float:
    return 0.0 - math.log(probability) if probability > 0 else math.inf


class DictionaryLayer:
    def __init__(
        self, dictionary: Dictionary, phones: PhoneSet, pauses: Container[str], blank: Pronunciation
    ) -> None:
        self.source = dictionary.source
        self.content = dictionary.data
        self._dictionary = dictionary
        self._phones = phones
        self._pauses = pauses
        self._blank = blank
        self._reported: set[int | None] = set()

    def lookup(self, word: str) -> dict[str, list[Pronunciation]]:
        found: dict[str, list[Pronunciation]] = {}
        faults = []
        for entry in self._dictionary.matches(word):
            try:
                pronunciation = self._pronunciation(entry)
            except InputError as fault:
                faults.append(fault)
            else:
                found.setdefault(entry.word, []).append(pronunciation)
        if faults and not found:
            raise faults[0]
        for skipped in faults:
            self._report(skipped)
        return found

    def proofread(self) -> None:
        """Name the lines that do not fit the model, before any transcript needs them."""
        for entry in self._dictionary:
            try:
                self._pronunciation(entry)
            except InputError as fault:
                self._report(fault)

    def text(self) -> str:
        return self.content.decode()

    def _report(self, fault: InputError) -> None:
        if fault.line not in self._reported and len(self._reported) < _MOST_WARNINGS:
            self._reported.add(fault.line)
            more = (
                " Further such lines are not named."
                if len(self._reported) == _MOST_WARNINGS
                else ""
            )
            log.warning("%s; the line is skipped.%s", fault, more)

    def _pronunciation(self, entry: Entry) -> Pronunciation:
        phones = [self._phones.resolve(name) or "" for name in entry.phones]
        if not phones:
            raise InputError(self.source, f"{entry.word} has no phones", entry.line)
        if "" in phones:
            raise self._lacking(entry, entry.phones[phones.index("")])
        # HTK dictionaries end words in a pause, which the graph adds by itself.
        if len(phones) > 1 and phones[-1] in self._pauses:
            phones.pop()
        names = self._phones.in_word(phones)
        if not self._phones.has_all(names):
            raise self._lacking(entry, next(n for n in names if not self._phones.has_all([n])))
        cost = cost_of(entry.probability or _LEAST_PROBABILITY)
        if entry.silence is None:
            return Pronunciation(names, cost, *self._blank[2:])
        after, before, none_before = entry.silence
        columns = (after, 1 - after, before, none_before)
        return Pronunciation(names, cost, *(cost_of(p or _LEAST_PROBABILITY) for p in columns))

    def _lacking(self, entry: Entry, phone: str) -> InputError:
        cause = f"{entry.word} has the phone {phone}, which the model lacks"
        return InputError(self.source, cause, entry.line)
