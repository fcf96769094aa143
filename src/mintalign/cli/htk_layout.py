"""A path as HVite's labels: of words, of models (-m), of states (-f), and trimmed by -o."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.htk_context import centre
from mintalign.formats.htk.labels import Label, Level
from mintalign.graph.trace import PhoneSpan, Trace, WordSpan

OPTION_LETTERS = "NSCTWMX"


class _Unit(NamedTuple):
    """Frames, and their log-likelihood."""

    name: str
    start: int
    end: int
    score: float


@dataclass(frozen=True)
class Layout:
    """`options` holds the letters of -o. Each word of a trace is labelled with its Entry."""

    models: bool = False
    states: bool = False
    options: str = ""

    def labels(self, trace: Trace, period: float) -> list[Label]:
        labels = []
        for word in trace.words:
            if not (self.models or self.states):
                labels += self._word_labels(word, period)
                continue
            head = self._level(word.label.word, -word.language)
            top = None if "W" in self.options else head
            for unit, *larger in self._lines(word, trace):
                levels = [self._unit_level(unit), *map(self._unit_level, larger), top]
                labels.append(self._label(levels, unit, period))
                top = None
        return labels

    def _word_labels(self, word: WordSpan, period: float) -> list[Label]:
        name = word.label.word if word.label.output is None else word.label.output
        unit = _Unit(name, word.start, word.end, -word.language + acoustic_score(word))
        return [self._label([self._unit_level(unit)], unit, period)] if name else []

    def _lines(self, word: WordSpan, trace: Trace) -> Iterator[list[_Unit]]:
        """For each line, its own unit and any model that begins with it."""
        if not self.states:
            yield from ([_model(phone)] for phone in word.phones if phone.hmm.pdfs)
        elif not self.models:
            yield from ([state] for state in self._states_alone(word, trace))
        else:
            for phone in word.phones:
                states = list(_states(phone, trace, "s{}"))
                if states and phone is word.phones[-1]:
                    states[-1] = _charged(states[-1], word.pronunciation)
                for place, state in enumerate(states):
                    yield [state] if place or "M" in self.options else [state, _model(phone)]

    def _states_alone(self, word: WordSpan, trace: Trace) -> list[_Unit]:
        """With no models to hold them, the costs between two states go to the earlier one."""
        states: list[_Unit] = []
        for phone in word.phones:
            if states:
                leaving = float(trace.leaving[phone.start : phone.end].sum(dtype=np.float64))
                states[-1] = _charged(states[-1], phone.transition - leaving)
            name = centre(phone.hmm.name) if "X" in self.options else phone.hmm.name
            states += _states(phone, trace, name.replace("{", "{{").replace("}", "}}") + "[{}]")
        if states:
            states[-1] = _charged(states[-1], word.pronunciation)
        return states

    def _unit_level(self, unit: _Unit) -> Level:
        frames = unit.end - unit.start
        if "N" in self.options:
            return self._level(unit.name, unit.score / frames if frames else 0.0)
        return self._level(unit.name, unit.score)

    def _level(self, name: str, score: float) -> Level:
        return Level(
            centre(name) if "X" in self.options else name, score * ("S" not in self.options)
        )

    def _label(self, levels: list[Level | None], unit: _Unit, period: float) -> Label:
        if "T" in self.options:
            return Label(tuple(levels))
        inset = 0.5 * ("C" in self.options)
        return Label(
            tuple(levels), (unit.start + inset) * period, max(unit.end - inset, 0) * period
        )


def acoustic_score(word: WordSpan) -> float:
    """HVite counts transitions and the pronunciation's probability as acoustic."""
    return -word.pronunciation - sum(phone.acoustic + phone.transition for phone in word.phones)


def _model(phone: PhoneSpan) -> _Unit:
    return _Unit(phone.hmm.name, phone.start, phone.end, -phone.acoustic - phone.transition)


def _charged(unit: _Unit, cost: float) -> _Unit:
    return unit._replace(score=unit.score - cost)


def _states(phone: PhoneSpan, trace: Trace, template: str) -> Iterator[_Unit]:
    """Each stay in a state, with the transition out of it. HTK's first emitting state is 2."""
    if phone.start == phone.end:
        return
    frames = slice(phone.start, phone.end)
    states = trace.hmm_states[frames].tolist()
    costs = (trace.acoustic[frames].astype(np.float64) + trace.leaving[frames]).tolist()
    changes = [frame for frame in range(1, len(states)) if states[frame] != states[frame - 1]]
    for first, last in pairwise([0, *changes, len(states)]):
        name = template.format(states[first] + 2)
        yield _Unit(name, phone.start + first, phone.start + last, -sum(costs[first:last]))
