"""Compile the search ahead of time, so that a recipe's many jobs find it ready."""

import numpy as np

from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.model import ENTRY, EXIT, Context, PhoneHmm, Transition
from mintalign.acoustic.scores import GmmScores
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.hmm import Graph
from mintalign.graph.network import END, START, Network
from mintalign.search.best_path import best_path
from mintalign.search.mint.problem import prepare
from mintalign.search.options import SearchOptions


def compile_search() -> None:
    """Run a toy job through every kernel that aligning or decoding given features uses."""
    pool = Gaussians.from_moments([[0.0], [1.0]], [[1.0], [1.0]])
    first_components, gaussians = np.arange(3, dtype=np.int32), np.arange(2, dtype=np.int32)
    mixtures = Mixtures((Stream(pool, first_components, gaussians, np.zeros(2, np.float32)),))
    scores = GmmScores(mixtures, np.linspace(0, 1, 200, dtype=np.float32)[:, None])
    graph = _toy_graph()
    # With no memory to spare, the toy takes the course of a long recording.
    for options in (SearchOptions(), SearchOptions(beam=10), SearchOptions(memory=0)):
        path = best_path(graph, scores, options)
    prepare(graph, scores).merges_badly = True  # and this, the course of a decoding graph
    best_path(graph, scores)
    scores.along(graph.pdf[path.states(graph)])
    scores.costs([0, 1])


def _toy_graph() -> Graph:
    steps = [(ENTRY, 0), (0, 0), (0, 1), (1, 1), (1, EXIT)]
    hmm = PhoneHmm("a", (0, 1), tuple(Transition(*step, cost=1.0) for step in steps))
    network = Network()
    word = network.add_word(("a",))
    network.add_arc(START, word)
    network.add_arc(word, END)
    return GraphBuilder(Context(0, 0, lambda _: hmm)).build(network).graph
