"""Telling search errors from ties: both paths of an utterance, scored on the same features."""

from collections.abc import Callable, Container, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.fmllr import apply_transform
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError
from mintalign.formats.kaldi.objects import next_features
from mintalign.formats.kaldi.tables import read_table
from mintalign.loading.model import Model
from mintalign.tasks.compare.costs import PathCosts
from mintalign.tasks.compare.results import Judgement, Verdict
from mintalign.tasks.compare.tiers import Tiers
from mintalign.tasks.corpus.pool import Workers
from mintalign.tasks.corpus.recordings import Corpus
from mintalign.tasks.corpus.run import run_corpus
from mintalign.tasks.corpus.speech import Speech

TIE_NATS = 0.02
"""Paths this close in log-likelihood tie: sums in single precision are no more exact."""


class Path(NamedTuple):
    """One side's path. `transform` is the fMLLR matrix under which it was found."""

    tiers: Tiers
    ids: Ints | None
    transform: Floats | None = None


@dataclass(frozen=True)
class Judge:
    """A corpus task. `unpriced` gathers the recordings whose words the lexicon could not price."""

    model: Model
    costs: PathCosts
    paths: Callable[[str], tuple[Path, Path]]
    plain: bool = True
    unpriced: set[str] = field(default_factory=set)

    def run(self, speech: Speech) -> Judgement:
        return self.judge(speech.name, speech.features())

    def judge(self, name: str, features: Floats) -> Judgement:
        a, b = self.paths(name)
        try:
            for_a = self._both(name, a, b, features, a.transform)
            is_shared = np.array_equal(a.transform, b.transform)  # type: ignore[arg-type]
            for_b = for_a if is_shared else self._both(name, a, b, features, b.transform)
        except MintalignError as error:
            return Judgement("unscored", cause=str(error))
        losses = for_a[0] - for_a[1], for_b[1] - for_b[0]
        a_errs, b_errs = (loss > TIE_NATS * self.costs.scale for loss in losses)
        verdicts: tuple[Verdict, ...] = "tie", "a_worse", "b_worse", "both_worse"
        return Judgement(verdicts[a_errs + 2 * b_errs], (for_a[0], for_b[1]), losses)

    def _both(
        self, name: str, a: Path, b: Path, features: Floats, transform: Floats | None
    ) -> list[float]:
        if transform is not None:
            if transform.shape != (features.shape[1], features.shape[1] + 1):
                raise MintalignError("its speaker's transform does not fit the features")
            features = apply_transform(transform, features)
        scores = GmmScores(self.model.acoustic.mixtures, features, self.costs.scale)
        costs = [
            self.costs.of_times(tiers, scores) if ids is None else self.costs.of_ids(ids, scores)
            for tiers, ids, _ in (a, b)
        ]
        of_a, of_b = (self.costs.of_words(path.tiers) for path in (a, b))
        if of_a is None or of_b is None:
            self.unpriced.add(name)
            return costs
        return [costs[0] + of_a, costs[1] + of_b]


def judge_corpus(
    judge: Judge, corpus: Corpus, names: Container[str], progress: Callable[[float], None] | None
) -> Iterator[tuple[str, Judgement]]:
    for outcome in run_corpus(corpus, judge, Workers(jobs=1), only=names, progress=progress):
        yield outcome.name, outcome.result or Judgement("unscored", cause=outcome.errors[0])


def judge_table(
    judge: Judge, rspecifier: str, names: Container[str]
) -> Iterator[tuple[str, Judgement]]:
    with closing(read_table(rspecifier, next_features)) as table:
        for name, features in table:
            if name in names:
                yield name, judge.judge(name, features)
