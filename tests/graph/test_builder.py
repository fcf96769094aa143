"""The builder against a slow expansion of every word sequence, one at a time."""

import functools
import itertools
import random

import numpy as np
import pytest

from mintalign.acoustic.model import ENTRY, EXIT, Context, PhoneHmm, Transition
from mintalign.graph.builder import GraphBuilder
from mintalign.graph.network import END, START, Network
from mintalign.graph.trace import trace

PHONES = ("a", "b", "c", "sil", "sp")
LONGEST = 5


def one_state(name, pdf, tee=False):
    arcs = [Transition(ENTRY, 0, 0.25), Transition(0, EXIT, 0.5, pdf + 1)]
    return PhoneHmm(name, (pdf,), (*arcs, *[Transition(ENTRY, EXIT, 2.0)] * tee))


def tied_context(left, right, cross_word, seed):
    """Each phone has three HMMs with no self-loop, so that a path spells out its HMMs."""
    hmms = {
        phone: [one_state(phone, 3 * number + each, tee=phone == "sp") for each in range(3)]
        for number, phone in enumerate(PHONES)
    }

    @functools.cache
    def hmm(window):
        phone = window[left]
        return hmms[phone][0 if phone[0] == "s" else random.Random(f"{seed}{window}").randrange(3)]

    return Context(left, right, hmm, frozenset({"sil", "sp"}), frozenset({"sp"}), cross_word)


def random_network(rng):
    network = Network()
    for label in range(rng.randint(1, 5)):
        phones = [rng.choice(PHONES[:4]) for _ in range(rng.randint(1, 3))]
        phones += ["sp"] * (rng.random() < 0.3)
        network.add_word(tuple(phones), rng.randint(0, 4) / 4, label)
    words = list(range(2, len(network.phones)))
    # Nodes that can take no time are in no loop of their own, so that paths can be listed.
    brief = [network.add_null(), network.add_word(("sp",), 0.0, "sp"), network.add_null()]
    pairs = itertools.product([START, *words, *brief], [END, *words, *brief])
    for source, target in pairs:
        if rng.random() < 0.3 and not (source in brief and target in brief and source >= target):
            network.add_arc(source, target, rng.randint(-2, 6) / 4)
    return network


def word_sequences(network, node=START, words=(), cost=0.0):
    if node == END:
        yield words, cost
    for source, target, arc_cost in network.arcs:
        longer = (*words, network.phones[target])
        if source == node and sum(phone != "sp" for word in longer for phone in word) <= LONGEST:
            yield from word_sequences(
                network, target, longer, cost + arc_cost + network.costs[target]
            )


def hmms_of(words, context, before, after):
    """The rule for contexts, written out for one sequence of words."""

    def neighbours(phones, width, outside):
        if context.cross_word:
            phones = [phone for phone in phones if phone != "sp"]
        else:
            phones, outside = list(itertools.takewhile("sp".__ne__, phones)), None
        return [*phones, *[outside] * width][:width]

    for run in [sum(words, ())] if context.cross_word else words:
        for place, phone in enumerate(run):
            left = neighbours(run[:place][::-1], context.left, before)
            right = neighbours(run[place + 1 :], context.right, after)
            yield context.hmm((*left[::-1], phone, *right))


def expected_paths(network, context, before, after):
    best = {}
    for words, cost in word_sequences(network):
        for edges in itertools.product(before, after):
            choices = [
                [(hmm.pdfs, 0.75), *[((), 2.0)] * (hmm.name == "sp")]
                for hmm in hmms_of(words, context, *edges)
            ]
            for chosen in itertools.product(*choices):
                pdfs = sum((each for each, _ in chosen), ())
                total = cost + sum(each for _, each in chosen)
                if len(pdfs) <= LONGEST:
                    best[pdfs] = min(best.get(pdfs, np.inf), total)
    return best


def graph_paths(graph):
    """The cheapest arcs for each sequence of pdfs."""
    leaving = {}
    for arc, source in enumerate(graph.source.tolist()):
        leaving.setdefault(source, []).append(arc)
    best, pending = {}, [(graph.start, (), 0.0, ())]
    while pending:
        state, pdfs, cost, arcs = pending.pop()
        if len(pdfs) <= LONGEST and cost < best.get((state, pdfs), (np.inf,))[0]:
            best[state, pdfs] = cost, arcs
            for arc in leaving.get(state, ()):
                target = int(graph.target[arc])
                emitted = (int(graph.pdf[target]),) if graph.pdf[target] >= 0 else ()
                pending.append((target, pdfs + emitted, cost + graph.cost[arc], (*arcs, arc)))
    return {pdfs: path for (state, pdfs), path in best.items() if graph.final[state] == 0}


@pytest.mark.parametrize("cross_word", [True, False])
@pytest.mark.parametrize(("left", "right"), [(0, 0), (1, 0), (0, 1), (1, 1), (2, 1), (2, 2)])
def test_graph_holds_the_paths_of_its_network(left, right, cross_word):
    context = tied_context(left, right, cross_word, seed=left)
    builder, paths = GraphBuilder(context), 0
    for seed in range(25):
        rng = random.Random(seed)
        network = random_network(rng)
        edges = [(None,), (None,)] if seed % 3 else [(None, "a"), ("b", "sil")]
        expansion = builder.build(network, *edges)
        found = graph_paths(expansion.graph)
        assert {pdfs: cost for pdfs, (cost, _) in found.items()} == expected_paths(
            network, context, *edges
        )
        for pdfs, (cost, arcs) in list(found.items())[:5]:
            check_trace(trace(expansion, np.array(arcs, np.int32), np.float32(pdfs)), pdfs, cost)
        paths += len(found)
    assert paths > 100


def check_trace(path, pdfs, cost):
    phones = [phone for word in path.words for phone in word.phones]
    assert path.pdfs.tolist() == list(pdfs)
    assert path.labels.tolist() == [pdf + 1 for pdf in pdfs]
    assert path.leaving.tolist() == [0.5] * len(pdfs)
    assert not path.hmm_states.any()
    assert [0, *(phone.end for phone in phones)] == [*(phone.start for phone in phones), len(pdfs)]
    for phone in phones:
        assert phone.name == phone.hmm.name
        taken = (0.75, phone.hmm.pdfs[0]) if phone.end > phone.start else (2.0, 0)
        assert (phone.transition, phone.acoustic) == taken
    of_words = sum(word.language + word.pronunciation for word in path.words)
    assert of_words + path.closing + sum(phone.transition for phone in phones) == cost


def test_contexts_with_one_hmm_share_its_states():
    hmms = {phone: one_state(phone, number) for number, phone in enumerate("abc")}
    network = Network()
    words = [network.add_word((phone,)) for phone in "abc"]
    for source, target in itertools.product([START, *words], [END, *words]):
        network.add_arc(source, target)
    graph = GraphBuilder(Context(1, 1, lambda window: hmms[window[1]])).build(network).graph
    assert sorted(graph.pdf[graph.pdf >= 0]) == [0, 1, 2]


def test_filler_has_its_own_hmm_and_is_seen_as_a_phone():
    context = tied_context(1, 1, True, seed=0)
    network = Network()
    nodes = network.add_word(("a",)), network.add_filler(one_state("filler", 99), "b")
    for source, target in itertools.pairwise([START, *nodes, END]):
        network.add_arc(source, target)
    paths = graph_paths(GraphBuilder(context).build(network).graph)
    assert list(paths) == [(*context.hmm((None, "a", "b")).pdfs, 99)]


def test_graph_does_not_depend_on_what_was_built_before():
    context = tied_context(1, 1, True, seed=1)
    networks = [random_network(random.Random(seed)) for seed in range(20)]
    used = GraphBuilder(context)
    for network in networks:
        one, other = used.build(network).graph, GraphBuilder(context).build(network).graph
        for name in ("pdf", "source", "target", "cost"):
            assert np.array_equal(getattr(one, name), getattr(other, name))
