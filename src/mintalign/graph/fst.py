"""An FST over Kaldi's transition ids (an HCLG or a training graph) as a composite HMM."""

from dataclasses import dataclass

import numpy as np

from mintalign.acoustic.transitions import TransitionTable
from mintalign.arrays import Floats, Ints
from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.openfst import Fst
from mintalign.graph.hmm import NON_EMITTING, Graph


@dataclass(frozen=True, eq=False)
class FstGraph:
    """A graph with the FST's labels, by arc. 0 means no label."""

    graph: Graph
    transition_id: Ints
    word: Ints

    def transition_ids(self, arcs: Ints) -> Ints:
        """One id for each frame of a path, in the FST's order: a Kaldi alignment."""
        ids = self.transition_id[arcs]
        return ids[ids != 0]

    def words(self, arcs: Ints) -> Ints:
        words = self.word[arcs]
        return words[words != 0]


def fst_graph(
    fst: Fst, table: TransitionTable, source: PathLike, costs: Floats | None = None
) -> FstGraph:
    """Move emission from the arcs to the states that they enter.

    Args:
        source: the FST's name, for messages.
        costs: by transition id, for a training graph. An HCLG has them in its weights already.
    """
    if fst.start < 0:
        raise InputError(source, "is an empty graph")
    if (highest := fst.input.max(initial=0)) > table.id_count:
        raise InputError(
            source,
            f"has the input label {highest}, but the model has {table.id_count} transition ids; "
            "was the graph made for another model?",
        )
    cost = fst.weight if costs is None else fst.weight + costs.take(fst.input)
    arc_pdf = table.pdf.take(fst.input)
    pdf = np.full(fst.state_count, NON_EMITTING, np.int32)
    pdf[fst.target] = arc_pdf
    pdf[fst.start] = NON_EMITTING
    disagrees = pdf.take(fst.target) != arc_pdf
    if not disagrees.any():  # as in the graphs that Kaldi's recipes make
        graph = Graph(pdf, fst.final, fst.source, fst.target, cost, int(fst.start))
        return FstGraph(graph, fst.input, fst.output)
    pdf[fst.target[disagrees]] = NON_EMITTING
    return _with_junctions(fst, pdf, arc_pdf, cost)


def _with_junctions(fst: Fst, pdf: Ints, arc_pdf: Ints, cost: Floats) -> FstGraph:
    """A state that several pdfs enter emits nothing, and gets a new state before it for each."""
    diverted = np.flatnonzero(pdf[fst.target] != arc_pdf)
    pairs = fst.target[diverted].astype(np.int64) << 32 | arc_pdf[diverted]
    pairs, entrance = np.unique(pairs, return_inverse=True)
    target = fst.target.copy()
    target[diverted] = fst.state_count + entrance
    zeros = np.zeros(len(pairs), np.int32)
    graph = Graph.from_arrays(
        pdf=np.append(pdf, pairs & 0xFFFFFFFF),
        final=np.append(fst.final, zeros + np.inf),
        source=np.append(fst.source, fst.state_count + np.arange(len(pairs))),
        target=np.append(target, pairs >> 32),
        cost=np.append(cost, zeros),
        start=fst.start,
    )
    return FstGraph(graph, np.append(fst.input, zeros), np.append(fst.output, zeros))
