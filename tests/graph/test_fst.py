import math
import random

import numpy as np
import pytest

from mintalign.acoustic.transitions import TransitionTable
from mintalign.errors import InputError, NoPathError
from mintalign.formats.openfst import parse_fst
from mintalign.graph.fst import fst_graph
from mintalign.graph.lexicon_fst import LexiconFst
from mintalign.graph.network import END, START
from mintalign.scoring import TableScores
from mintalign.search.best_path import best_path

PDF = np.array([-1, 0, 0, 1, 2], np.int32)
TABLE = TransitionTable(PDF, *[None] * 6)


def random_fst(generator):
    """Epsilon arcs only go forward, so that the paths of a given length can be listed."""
    lines = []
    for source in [0, *generator.choices(range(4), k=8)]:
        target = generator.randrange(4)
        label = generator.randrange(0 if target > source else 1, len(PDF))
        lines.append(
            f"{source} {target} {label} {generator.randrange(3)} {generator.uniform(-1, 2)}"
        )
    lines += [f"{state} {generator.random()}" for state in generator.sample(range(4), 2)]
    return parse_fst("\n".join(lines).encode(), "fst")


def every_path(fst, costs, state):
    if not len(costs):
        yield float(fst.final[state]), [], []
    for arc in np.flatnonzero(fst.source == state):
        label, word = int(fst.input[arc]), int(fst.output[arc])
        if label and not len(costs):
            continue
        step = float(fst.weight[arc]) + (costs[0, PDF[label]] if label else 0)
        for cost, ids, words in every_path(fst, costs[bool(label) :], fst.target[arc]):
            yield step + cost, [label] * bool(label) + ids, [word] * bool(word) + words


def test_the_best_path_is_that_of_the_fst():
    generator, found = random.Random(0), 0
    for seed in range(150):
        fst = random_fst(generator)
        costs = np.random.default_rng(seed).normal(size=(generator.randint(1, 4), 3))
        paths = list(every_path(fst, costs, fst.start))
        best = min((cost for cost, _, _ in paths), default=math.inf)
        labelled = fst_graph(fst, TABLE, "fst")
        if best == math.inf:
            with pytest.raises(NoPathError):
                best_path(labelled.graph, TableScores(costs))
            continue
        path = best_path(labelled.graph, TableScores(costs))
        labels = labelled.transition_ids(path.arcs).tolist(), labelled.words(path.arcs).tolist()
        assert path.cost == pytest.approx(best, abs=1e-4)
        assert labels in [(ids, words) for cost, ids, words in paths if cost < best + 1e-4]
        found += 1
    assert found > 100


def test_a_graph_for_another_model_is_named():
    with pytest.raises(InputError, match=r"HCLG\.fst: .*label 5.*another model"):
        fst_graph(parse_fst(b"0 1 5 0\n1\n", "fst"), TABLE, "HCLG.fst")


def pronunciations(network, node=START):
    if node == END:
        return {((), 0)}
    return {
        (network.phones[node] + phones, network.costs[node] + step + cost)
        for source, target, step in network.arcs
        if source == node
        for phones, cost in pronunciations(network, target)
    }


def test_a_lexicon_fst_gives_every_way_to_say_a_transcript():
    # Word 1 is "a b", or "b" and a disambiguation symbol. Word 2 has its label on its last phone.
    text = b"0 1 1 1 1\n1 0 2 0\n0 2 2 1 2\n2 0 9 0\n0 3 1 0\n3 0 1 2 4\n0 0.5\n"
    lexicon = LexiconFst(parse_fst(text, "L.fst"), {1: "a", 2: "b"}, [9], "L.fst")
    assert pronunciations(lexicon.network([1, 2])) == {
        (("a", "b", "a", "a"), 5.5),
        (("b", "a", "a"), 6.5),
    }
    assert lexicon.network([1, 3]) is None
    with pytest.raises(InputError, match=r"phone 9.*--read-disambig-syms"):
        LexiconFst(parse_fst(text, "L.fst"), {1: "a", 2: "b"}, [], "L.fst")
