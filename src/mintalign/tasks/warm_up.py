"""Compile the search ahead of time, so that a recipe's many jobs find it ready."""

import numpy as np

from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.scores import GmmScores
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions


def compile_search() -> None:
    """Run a toy job through every kernel that aligning or decoding given features uses."""
    pool = Gaussians.from_moments([[0.0], [1.0]], [[1.0], [1.0]])
    first_components, gaussians = np.arange(3, dtype=np.int32), np.arange(2, dtype=np.int32)
    mixtures = Mixtures((Stream(pool, first_components, gaussians, np.zeros(2, np.float32)),))
    scores = GmmScores(mixtures, np.linspace(0, 1, 200, dtype=np.float32)[:, None])
    graph = Graph.from_arrays(
        pdf=[NON_EMITTING, 0, NON_EMITTING, 1],
        final=[np.inf, np.inf, np.inf, 0],
        source=[0, 1, 1, 2, 3],
        target=[1, 1, 2, 3, 3],
        cost=np.ones(5),
    )
    # With no memory to spare, the toy takes the course of a long recording.
    for options in (SearchOptions(), SearchOptions(beam=10), SearchOptions(memory=0)):
        path = best_path(graph, scores, options)
    scores.along(graph.pdf[path.states(graph)])
    scores.costs([0, 1])
