"""The compact-A* paper's decoding experiments, against compiled Viterbi.

`python -m benchmarks.variants` prints each variant's speed and tokens for every problem.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Inputs, Row, Usage
from benchmarks.kaldi_alignments import clips_in
from mintalign.acoustic.scores import GmmScores
from mintalign.formats.audio import open_audio
from mintalign.formats.openfst import read_fst
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.fst import fst_graph
from mintalign.graph.hmm import Graph
from mintalign.graph.transcript import transcript_network
from mintalign.scoring import Scores, TableScores
from mintalign.search.best_path import best_path
from mintalign.search.options import ALGORITHMS, MEGABYTE, SearchOptions
from mintalign.search.path import Effort
from mintalign.tasks.align import Aligner

_ROOMY = 2048 * MEGABYTE  # so that no variant is contained by the budget
_SYMBOLS, _PATHS, _LINK_CHANCE = 50, 100, 0.01


class Problem(NamedTuple):
    name: str
    cases: Sequence[tuple[Graph, Scores]]
    theta: int | None = None


class Timing(NamedTuple):
    cpu: float
    cost: float
    effort: Effort


def erdos_renyi(states: int, frames: int) -> tuple[Graph, Scores]:
    """Each pair of states is joined by chance; all probabilities are uniform at random."""
    random = np.random.default_rng(states)
    source, target = random.integers(1, states + 1, (2, int(_LINK_CHANCE * states**2)))
    weight = random.random(len(source))
    graph = Graph.from_arrays(
        pdf=np.arange(-1, states),
        final=np.zeros(states + 1),
        source=np.append(source, 0),
        target=np.append(target, 1),
        cost=np.append(-np.log(weight / np.bincount(source, weight)[source]), 0),
    )
    emission = random.random((_SYMBOLS, states))
    observed = random.integers(_SYMBOLS, size=frames)
    return graph, TableScores(-np.log(emission / emission.sum(0))[observed])


def skewed(frames: int, alpha: float) -> tuple[Graph, Scores]:
    """Separate paths whose probabilities follow a power law, spread evenly along each."""
    step = -np.log(np.random.default_rng(0).power(alpha, _PATHS) + 1e-300) / (2 * frames)
    states = np.arange(1, _PATHS * frames + 1).reshape(_PATHS, frames)
    graph = Graph.from_arrays(
        pdf=np.arange(-1, states.size),
        final=np.zeros(states.size + 1),
        source=np.c_[np.zeros(_PATHS), states[:, :-1]].ravel(),
        target=states.ravel(),
        cost=step.repeat(frames),
    )
    return graph, TableScores(np.tile(step.repeat(frames), (frames, 1)))


def sentences(shared: Path, count: int) -> list[tuple[Graph, Scores]]:
    """Transcripts' graphs and lazy scores under the bundled model."""
    aligner, clips = Aligner(plain=True), clips_in(shared / "speech/librispeech-55min")
    model, cases = aligner.model, []
    builder = GraphBuilder(model.acoustic.context)
    for clip in clips[:: len(clips) // count][:count]:
        network = transcript_network(aligner.tokeniser.tokens(clip.text), aligner.lexicon.pauses)
        features = model.front_end.features(open_audio(clip.audio))
        scores = GmmScores(model.acoustic.mixtures, features, model.acoustic.scale)
        cases.append((builder.build(network).graph, scores))
    return cases


def problems(shared: Path) -> Iterator[Problem]:
    for states, frames in [(1000, 10), (7500, 5), (7500, 10), (7500, 30), (16000, 10)]:
        yield Problem(f"Erdős–Rényi, K {states}, T {frames}", [erdos_renyi(states, frames)])
    for theta in (750, 60_000):
        yield Problem(f"Erdős–Rényi, K 7500, T 10, θ {theta}", [erdos_renyi(7500, 10)], theta)
    for frames, alpha in [(15, 0.1), (15, 1), (15, 10), (100, 1)]:
        name = f"Skewed, K {_PATHS * frames}, T {frames}, α {alpha}"
        yield Problem(name, [skewed(frames, alpha)])
    yield Problem("Skewed, K 10000, T 100, α 1, θ 150", [skewed(100, 1)], 150)
    spoken = sentences(shared, 10)
    yield Problem("Aligning 10 sentences", spoken)
    yield Problem("Aligning 10 sentences, θ 20000", spoken, 20_000)
    path = shared / "kaldi/librispeech-5h/exp/tri2b/graph/HCLG.fst"
    hclg = fst_graph(read_fst(path), Aligner().model.transitions, path).graph
    for frames in (30, 100):
        yield Problem(f"Decoding, K 45787, T {frames}", [(hclg, spoken[0][1].part(0, frames))])


def timed(problem: Problem, algorithm: str) -> Timing:
    """The quicker of two runs, so that preparing the graph and linking kernels are left out."""
    options, timings = SearchOptions(algorithm, memory=_ROOMY, theta=problem.theta), []
    for _ in range(2):
        effort, began = Effort(), time.process_time()
        paths = [best_path(graph, scores, options) for graph, scores in problem.cases]
        for path in paths:
            effort.add(path.stats)
        timings.append(Timing(time.process_time() - began, sum(p.cost for p in paths), effort))
    return min(timings, key=lambda timing: timing.cpu)


def rows(inputs: Inputs) -> Iterator[Row]:
    problem = Problem("Search alone, 40 sentences", sentences(inputs.shared, 40))
    ours, plain = timed(problem, "mint-ls+"), timed(problem, "viterbi")
    verdict = "same cost" if ours.cost == plain.cost else "costs differ"
    yield Row(problem.name, "our Viterbi", Usage(ours.cpu), Usage(plain.cpu), None, verdict)


def main(shared: Path) -> None:
    others = [name for name in ALGORITHMS if name != "viterbi"]
    print("| Problem | `viterbi` |", " | ".join(f"`{name}`" for name in others), "|")
    print("|---" * (len(others) + 2) + "|")
    for problem in problems(shared):
        plain = timed(problem, "viterbi")
        cells = [problem.name, f"{plain.cpu * 1000:.3g} ms"]
        for timing in (timed(problem, name) for name in others):
            assert timing.cost == plain.cost
            share = timing.effort.tokens_expanded / plain.effort.tokens_expanded
            cells.append(f"{plain.cpu / timing.cpu:.2g}x, {100 * share:.3g}%")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared")
