"""Tell a wrong transcript from its graph and best path alone, as Kaldi's beam does by accident.

Two signs must agree, because each also has an innocent cause. The path falls far below each frame's
best pdf, which it also does under a weak model. And a wide beam loses the path, which it also does
early in training, when the pdfs are too alike for any path to fall far below them.
"""

import numpy as np

from mintalign.acoustic.scores import GmmScores
from mintalign.errors import NoPathError
from mintalign.graph.hmm import Graph
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions
from mintalign.search.path import Path

# All in nats of unscaled log-likelihood
_LARGEST_SHORTFALL = 9.5
_BEAM = 200.0  # twice the usual one of Kaldi's recipes
_TIGHT_BOUND = 0.5  # a frame
_SAME_COST = 0.1

_SAMPLED_FRAMES = 128


def wrong_transcript(graph: Graph, path: Path, scores: GmmScores) -> str | None:
    """Why the transcript behind `graph` seems to be wrong, or None if it does not."""
    bound = path.stats.lower_bound
    if bound is not None and path.cost - bound < _TIGHT_BOUND * scores.scale * scores.frame_count:
        return None  # the same sounds in any other order fit hardly better
    below = shortfall(scores, graph.pdf[path.states(graph)])
    if below <= _LARGEST_SHORTFALL or _beam_finds(graph, path, scores):
        return None
    return (
        f"the transcript seems wrong: a quarter of the frames are {below:.0f} nats off the best pdf"
    )


def shortfall(scores: GmmScores, pdfs: np.ndarray) -> float:
    """The upper quartile, over evenly spread frames, of the best pdf's lead over the frame's own.

    A mean would be swayed by a click or one unknown word, and a median by long pauses.
    """
    count = min(scores.frame_count, _SAMPLED_FRAMES)
    frames = (2 * np.arange(count) + 1) * scores.frame_count // (2 * count)
    sample = GmmScores(scores.mixtures, scores.features[0 : scores.frame_count][frames])
    costs = sample.costs(np.arange(scores.pdf_count))
    return float(np.sort(costs[np.arange(count), pdfs[frames]] - costs.min(axis=1))[3 * count // 4])


def _beam_finds(graph: Graph, path: Path, scores: GmmScores) -> bool:
    try:
        pruned = best_path(graph, scores, SearchOptions(beam=_BEAM * scores.scale, widen=False))
    except NoPathError:
        return False
    return pruned.cost - path.cost < _SAME_COST * scores.scale
