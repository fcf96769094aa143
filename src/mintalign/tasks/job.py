"""What one search for a transcript is given, and how a part of that is cut out."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Floats
from mintalign.graph.builder import Expansion
from mintalign.lexicon.tokens import Token
from mintalign.search.options import SearchOptions
from mintalign.tasks.sections import Cut
from mintalign.tasks.utterance import Progress


class Job(NamedTuple):
    tokens: list[Token]
    scores: GmmScores
    search: SearchOptions
    progress: Progress | None = None
    loudness: Floats | None = None
    forced: Expansion | None = None

    def share(self, start: float, end: float) -> "Job":
        """The same job as one step of a longer one."""
        report = self.progress
        return self._replace(
            progress=report and (lambda done: report(start + (end - start) * done))
        )

    def between(self, first: Cut, last: Cut) -> "Job":
        scores = self.scores.part(first.frame, min(last.frame, self.scores.frame_count))
        loudness = None if self.loudness is None else self.loudness[first.frame : last.frame]
        tokens = self.tokens[first.token : last.token]
        return self._replace(tokens=tokens, scores=scores, loudness=loudness, forced=None)


class Plan(NamedTuple):
    """The tokens that a lenient graph holds, those where it is lenient, and its gaps' handicap."""

    kept: Sequence[int]
    loose: Collection[int]
    passable: Collection[int]
    handicap: float

    @classmethod
    def everywhere(cls, job: Job, handicap: float) -> "Plan":
        every = range(len(job.tokens))
        return cls(every, every, every, handicap)

    def holding(self, tokens: set[int]) -> "Plan":
        """With no way to skip `tokens`."""
        loose, passable = {*self.loose} - tokens, {*self.passable} - tokens
        return Plan(sorted({*self.kept, *tokens}), loose, passable, self.handicap)

    def between(self, first: Cut, last: Cut) -> "Plan":
        kept, loose, passable = (
            [token - first.token for token in tokens if first.token <= token < last.token]
            for tokens in (self.kept, self.loose, self.passable)
        )
        return Plan(kept, set(loose), set(passable), self.handicap)
