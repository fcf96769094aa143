"""Draws the manual's two pictures from the example recording: `python -m benchmarks.pictures`."""

from pathlib import Path

import numpy as np
import soundfile
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from mintalign.acoustic.scores import GmmScores
from mintalign.formats.audio import open_audio
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.transcript import transcript_network
from mintalign.search.mint import passes
from mintalign.search.mint.problem import Problem
from mintalign.search.options import SearchOptions
from mintalign.search.path import Effort
from mintalign.tasks.align import Aligner

ROOT = Path(__file__).parents[1]
AUDIO, TEXT = ROOT / "data/example.wav", (ROOT / "data/example.txt").read_text()
_BOUNDS = {"mint": "No bound", "mint-bound": "Constant bound", "mint-ls+": "Merged-graph bound"}


def draw_alignment(path: Path) -> None:
    alignment, (samples, rate) = Aligner().align(AUDIO, TEXT), soundfile.read(AUDIO)
    figure = Figure((10, 3), layout="constrained")
    sound, words, phones = figure.subplots(3, sharex=True, height_ratios=[5, 1, 1])
    sound.specgram(
        samples, NFFT=128, Fs=rate, noverlap=112, pad_to=512, cmap="Greys", vmin=-100, vmax=-50
    )
    sound.set(ylim=(0, 6000), yticks=[0, 2000, 4000, 6000], ylabel="Hz")
    for axes, items, size in [(words, alignment.words, 11), (phones, alignment.phones, 6)]:
        for item in items:
            axes.axvspan(item.start, item.end, facecolor="#d9f2e6", edgecolor="#1b7a55")
            axes.text(
                (item.start + item.end) / 2, 0.45, item.text, ha="center", va="center", size=size
            )
        axes.set_yticks([])
    for word in alignment.words:
        sound.vlines([word.start, word.end], 0, 6000, colors="#1b7a55", linewidth=1)
    phones.set(xlim=(0.1, 2.9), xlabel="seconds")
    figure.savefig(path, dpi=110)


def forward_costs(problem: Problem) -> np.ndarray:
    """[frames + 1, states]: the cost of the best way to each token."""
    graph, (states, arcs, first_emitting) = problem.graph, problem.graph.links
    source = np.arange(graph.state_count).repeat(np.diff(states["first_arc"]))
    emissions = problem.scores.costs(graph.pdfs)[:, states["column"][first_emitting:-1]]
    costs = np.full((problem.last + 1, graph.state_count), np.inf)
    costs[0, graph.start] = 0
    for frame, row in enumerate(costs):
        for state in range(first_emitting):
            leaving = arcs[source == state]
            np.minimum.at(row, leaving["target"], row[state] + leaving["cost"])
        if frame < problem.last:
            after = np.append(
                np.full(first_emitting, np.inf), row[first_emitting:] + emissions[frame]
            )
            np.minimum.at(costs[frame + 1], arcs["target"], after[source] + arcs["cost"])
    return costs


def draw_trellis(path: Path) -> None:
    aligner = Aligner(plain=True)
    model = aligner.model
    network = transcript_network(aligner.tokeniser.tokens(TEXT), aligner.lexicon.pauses)
    graph = GraphBuilder(model.acoustic.context).build(network).graph
    features = model.front_end.features(open_audio(AUDIO))
    scores = GmmScores(model.acoustic.mixtures, features, model.acoustic.scale)
    problem = Problem.whole(graph, scores, SearchOptions().memory, Effort())
    costs, best = forward_costs(problem), passes.solve(problem, SearchOptions()).cost
    states = problem.graph.links.states[:-1]
    frames_left = problem.last - np.arange(problem.last + 1)[:, None]
    possible = np.isfinite(costs) & (states["frames_to_end"] <= frames_left)
    order = np.argsort(-states["frames_to_end"], kind="stable")
    figure = Figure((10, 3.2), layout="constrained")
    for axes, (algorithm, title) in zip(
        figure.subplots(1, 3, sharey=True), _BOUNDS.items(), strict=True
    ):
        bound = passes.bound_for(problem, SearchOptions(algorithm))(problem.window(0, problem.last))
        to_go = bound.base[:, None] + bound.rows[:, states["column"]]
        expanded = possible & (costs + to_go <= best + 1e-3)
        shades = ListedColormap(["white", "#dddddd", "#1b7a55"])
        picture = (possible.astype(int) + expanded)[:, order].T
        axes.imshow(picture, shades, vmax=2, origin="lower", aspect="auto", interpolation="nearest")
        axes.set_title(f"{title}: {expanded.sum() / problem.last:.0f} tokens a frame", size=10)
        axes.set_xlabel("frame")
    figure.axes[0].set_ylabel("state")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    draw_alignment(ROOT / "docs/images/alignment.png")
    draw_trellis(ROOT / "docs/images/trellis.png")
