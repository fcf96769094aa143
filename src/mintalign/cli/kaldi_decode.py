"""The work of gmm-decode-faster."""

import logging
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Floats, Ints
from mintalign.cli.kaldi_inputs import ScaledModel, ratio
from mintalign.errors import InputError, MintalignError, NoPathError
from mintalign.formats.kaldi import objects
from mintalign.formats.kaldi.streams import read_input
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.kaldi.tables import open_writer, read_table
from mintalign.formats.openfst import parse_fst
from mintalign.graph.fst import FstGraph, fst_graph
from mintalign.graph.hmm import Graph
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions
from mintalign.search.path import Path

log = logging.getLogger(__name__)


def decode(
    options: SimpleNamespace,
    model_name: str,
    fst_name: str,
    features: str,
    words_out: str,
    alignments: str = "",
    lattices: str = "",
) -> int:
    model = ScaledModel.read(model_name, options.acoustic_scale)
    labelled = fst_graph(parse_fst(read_input(fst_name), fst_name), model.table, fst_name)
    decoder = _Decoder(labelled.graph, fst_name, options)
    table = options.word_symbol_table
    spellings = {number: word for word, number in read_symbols(table).items()} if table else {}
    if table and (missing := set(np.unique(labelled.word).tolist()) - {0, *spellings}):
        raise InputError(table, f"lacks the word {min(missing)} of {fst_name}")

    started, done, failed, frame_count, likelihood = time.monotonic(), 0, 0, 0, 0.0
    with (
        closing(read_table(features, objects.next_features)) as utterances,
        open_writer(words_out, objects.integers_bytes) as write_words,
        open_writer(alignments, objects.integers_bytes) as write_alignment,
        open_writer(lattices, objects.lattice_bytes) as write_lattice,
    ):
        for key, frames in utterances:
            if not len(frames):
                log.warning("Zero-length utterance: %s", key)
                failed += 1
                continue
            scores = model.scores(key, frames, features)
            if (path := decoder.decode(scores)) is None:
                log.warning("Did not successfully decode utterance %s, len = %d", key, len(frames))
                failed += 1
                continue
            words, ids = labelled.words(path.arcs), labelled.transition_ids(path.arcs)
            write_words(key, words)
            write_alignment(key, ids)
            if lattices:
                acoustic = path.emissions / model.scale
                write_lattice(key, _lattice(labelled, path.arcs, acoustic))
            if table:
                print(key, *(spellings[word] for word in words.tolist()), file=sys.stderr)
            mean = -path.cost / len(frames)
            log.info(
                "Log-like per frame for utterance %s is %g over %d frames.", key, mean, len(ids)
            )
            done += 1
            frame_count += len(frames)
            likelihood -= path.cost

    elapsed = time.monotonic() - started
    timing = (
        "Time taken [excluding initialization] %gs: real-time factor assuming 100 frames/sec is %g"
    )
    log.info(timing, elapsed, ratio(100 * elapsed, frame_count))
    log.info("Done %d utterances, failed for %d", done, failed)
    mean = ratio(likelihood, frame_count)
    log.info("Overall log-likelihood per frame is %g over %d frames.", mean, frame_count)
    return 0 if done else 1


class _Decoder:
    def __init__(self, graph: Graph, source: str, options: SimpleNamespace) -> None:
        self._graph, self._source, self._allows_partial = graph, source, options.allow_partial
        self._search = SearchOptions(beam=options.beam if options.use_beam else None, widen=False)

    def decode(self, scores: GmmScores) -> Path | None:
        path = self._best(self._graph, scores)
        if path is None and self._allows_partial and (path := self._best(self._open_ended, scores)):
            log.warning("Decoder did not reach end-state, outputting partial traceback")
        return path

    @cached_property
    def _open_ended(self) -> Graph:
        return replace(self._graph, final=np.zeros_like(self._graph.final))

    def _best(self, graph: Graph, scores: GmmScores) -> Path | None:
        try:
            return best_path(graph, scores, self._search)
        except NoPathError:
            return None
        except MintalignError as error:
            raise InputError(self._source, str(error)) from None


def _lattice(labelled: FstGraph, arcs: Ints, acoustic: Floats) -> list[objects.LatticeArc]:
    """The path cut before each word label. `acoustic` holds each frame's unscaled cost."""
    graph, ids, words = labelled.graph, labelled.transition_id[arcs], labelled.word[arcs]
    graph_costs, acoustic_costs = graph.cost[arcs].astype(np.float64), np.zeros(len(arcs))
    acoustic_costs[ids != 0] = acoustic
    if np.isfinite(final := graph.final[graph.target[arcs[-1]]]):
        graph_costs[-1] += final
    return [
        objects.LatticeArc(
            int(words[first]),
            graph_costs[first:last].sum(),
            acoustic_costs[first:last].sum(),
            [label for label in ids[first:last].tolist() if label],
        )
        for first, last in pairwise(sorted({0, *np.flatnonzero(words).tolist(), len(arcs)}))
    ]
