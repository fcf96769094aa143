"""What a comparison finds."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from mintalign.tasks.compare.measures import Agreement, total
from mintalign.tasks.compare.tiers import Tiers

Verdict: TypeAlias = Literal["same", "tie", "a_worse", "b_worse", "both_worse", "unscored"]

LEVELS = ("words", "phones", "states")


class Judgement(NamedTuple):
    """Attributes:
    costs: of A's path and of B's, if they were scored.
    losses: how much more each side's path costs than the other's, on its own features.
    cause: why they were not scored.
    """

    verdict: Verdict
    costs: tuple[float, float] | None = None
    losses: tuple[float, float] = (0.0, 0.0)
    cause: str | None = None


class Difference(NamedTuple):
    """One utterance. `levels` holds those of LEVELS that both sides have."""

    name: str
    levels: dict[str, Agreement]
    is_same: bool
    judgement: Judgement | None = None

    @property
    def share(self) -> float:
        """Of the frames that agree, at the finest level short of states."""
        finest = self.levels.get("phones") or self.levels.get("words")
        return finest.share if finest else 1.0

    @property
    def word_edits(self) -> int:
        return self.levels["words"].edits if "words" in self.levels else 0

    @property
    def largest_shift(self) -> float:
        return max(float(abs(level.shifts).max(initial=0)) for level in self.levels.values())

    @property
    def loss(self) -> float:
        is_error = self.judgement and self.judgement.verdict.endswith("worse")
        return max(self.judgement.losses) if self.judgement and is_error else 0.0


@dataclass(frozen=True, eq=False)
class Comparison:
    """Attributes:
    utterances: those that both sides have, the worst first.
    only_in_a, only_in_b: the names that the other side lacks.
    errors: a line for each file or utterance that could not be compared or scored.
    worst: both sides of the first utterance.
    """

    a: str
    b: str
    utterances: list[Difference]
    only_in_a: list[str]
    only_in_b: list[str]
    errors: list[str]
    worst: tuple[Tiers, Tiers]

    @cached_property
    def levels(self) -> dict[str, Agreement]:
        """Summed over the utterances."""
        parts = {
            level: [each.levels[level] for each in self.utterances if level in each.levels]
            for level in LEVELS
        }
        return {level: total(found) for level, found in parts.items() if found}

    @cached_property
    def verdicts(self) -> Counter[Verdict]:
        """Empty if the paths were not rescored."""
        return Counter(each.judgement.verdict for each in self.utterances if each.judgement)
