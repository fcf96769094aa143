"""The work of gmm-align-compiled and gmm-align. Scripts read their log lines, so keep the words."""

import logging
from contextlib import closing
from types import SimpleNamespace

from mintalign.acoustic.kaldi import context_of
from mintalign.acoustic.scores import GmmScores
from mintalign.cli.kaldi_inputs import ScaledModel, ratio
from mintalign.errors import InputError, MintalignError, NoPathError
from mintalign.formats.cursor import Cursor
from mintalign.formats.kaldi import objects
from mintalign.formats.kaldi.reader import Reader
from mintalign.formats.kaldi.streams import read_input
from mintalign.formats.kaldi.tables import open_lookup, open_writer, read_table
from mintalign.formats.kaldi.tree import parse_tree
from mintalign.formats.openfst import parse_fst
from mintalign.graph.fst import fst_graph
from mintalign.graph.hmm import Graph
from mintalign.search.best_path import best_path
from mintalign.search.options import SearchOptions
from mintalign.search.path import Path
from mintalign.tasks.shortfall import wrong_transcript

log = logging.getLogger(__name__)


def align_compiled(
    options: SimpleNamespace,
    model_name: str,
    graphs: str,
    features: str,
    alignments: str,
    scores_out: str = "",
) -> int:
    job = _Job(options)
    model = ScaledModel.read(model_name, options.acoustic_scale)
    costs = model.table.costs(options.transition_scale, options.self_loop_scale)
    per_frame = options.write_per_frame_acoustic_loglikes
    with (
        closing(read_table(graphs, objects.next_fst)) as fsts,
        open_lookup(features, objects.next_features) as features_of,
        open_writer(alignments, objects.integers_bytes) as write_alignment,
        open_writer(scores_out, objects.real_bytes) as write_score,
        open_writer(per_frame, objects.array_bytes) as write_per_frame,
    ):
        for key, fst in fsts:
            frames = features_of(key)
            if frames is None:
                job.skip(f"No features for utterance {key}")
            elif not len(frames):
                job.skip(f"Zero-length utterance: {key}")
            elif fst.start < 0:
                job.skip(f"Empty decoding graph for {key}")
            else:
                log.info("%s", key)
                labelled = fst_graph(fst, model.table, f"{graphs} at {key}", costs)
                scores = model.scores(key, frames, features)
                if path := job.align(key, labelled.graph, scores):
                    ids = labelled.transition_ids(path.arcs)
                    write_alignment(key, ids)
                    write_score(key, -path.cost)
                    if per_frame:
                        write_per_frame(key, path.emissions / -model.scale)
    return job.finish()


def align_transcripts(
    options: SimpleNamespace,
    tree_name: str,
    model_name: str,
    lexicon_name: str,
    features: str,
    transcripts: str,
    alignments: str,
) -> int:
    from mintalign.graph.builder import GraphBuilder
    from mintalign.graph.lexicon_fst import LexiconFst
    from mintalign.graph.trace import trace

    job = _Job(options)
    tree = parse_tree(read_input(tree_name), tree_name)
    model = ScaledModel.read(model_name, options.acoustic_scale)
    costs = model.table.costs(options.transition_scale, options.self_loop_scale)
    names = {phone: str(phone) for phone in model.stored.topology}
    ids = {name: phone for phone, name in names.items()}
    builder = GraphBuilder(context_of(model.stored, tree, ids, model.table, costs))
    silent = _disambiguation_symbols(options.read_disambig_syms)
    fst = parse_fst(read_input(lexicon_name), lexicon_name)
    lexicon = LexiconFst(fst, names, silent, lexicon_name)
    with (
        closing(read_table(features, objects.next_features)) as utterances,
        open_lookup(transcripts, objects.next_integers) as words_of,
        open_writer(alignments, objects.integers_bytes) as write_alignment,
    ):
        for key, frames in utterances:
            words = words_of(key)
            if words is None:
                job.skip(f"No transcript found for utterance {key}")
            elif not len(frames):
                job.skip(f"Zero-length features for utterance: {key}")
            elif (network := lexicon.network(words.tolist())) is None:
                job.skip(f"Problem creating decoding graph for utterance {key}: unknown word")
            else:
                expansion, scores = builder.build(network), model.scores(key, frames, features)
                if path := job.align(key, expansion.graph, scores):
                    labels = trace(expansion, path.arcs, path.emissions).labels
                    reordered = model.table.to_kaldi_order(labels)
                    write_alignment(key, reordered if options.reorder else labels)
    return job.finish()


def _disambiguation_symbols(name: str) -> list[int]:
    if not name:
        return []
    reader = Reader(Cursor(read_input(name), name))
    return reader.as_integers(reader.cursor.rest()).tolist()


class _Job:
    """Searches as the options ask, and counts what becomes of each utterance."""

    def __init__(self, options: SimpleNamespace) -> None:
        self._searches = _searches(options)
        self._checks_transcripts = not (options.use_beam or options.keep_mismatched)
        self._done = self._errors = self._retried = self._frames = 0
        self._likelihood = 0.0

    def skip(self, reason: str) -> None:
        log.warning("%s", reason)
        self._errors += 1

    def align(self, key: str, graph: Graph, scores: GmmScores) -> Path | None:
        try:
            path = self._search(key, graph, scores)
        except NoPathError as error:
            self._fail(key, scores, str(error))
            return None
        except MintalignError as error:
            raise InputError(key, str(error)) from None
        if self._checks_transcripts and (why := wrong_transcript(graph, path, scores)):
            self._fail(key, scores, f"{why}; --keep-mismatched keeps it")
            return None
        self._done += 1
        self._frames += scores.frame_count
        self._likelihood -= path.cost / scores.scale
        return path

    def finish(self) -> int:
        mean = ratio(self._likelihood, self._frames)
        log.info("Overall log-likelihood per frame is %g over %d frames.", mean, self._frames)
        log.info("Retried %d out of %d utterances.", self._retried, self._done + self._errors)
        log.info("Done %d, errors on %d", self._done, self._errors)
        return 0 if self._done else 1

    def _search(self, key: str, graph: Graph, scores: GmmScores) -> Path:
        try:
            return best_path(graph, scores, self._searches[0])
        except NoPathError:
            if len(self._searches) == 1:
                raise
        self._retried += 1
        log.warning("Retrying utterance %s with beam %g", key, self._searches[1].beam)
        return best_path(graph, scores, self._searches[1])

    def _fail(self, key: str, scores: GmmScores, why: str) -> None:
        self.skip(f"Did not successfully decode file {key}, len = {scores.frame_count}: {why}")


def _searches(options: SimpleNamespace) -> list[SearchOptions]:
    if not options.use_beam:
        return [SearchOptions()]
    beam, retry = options.beam, options.retry_beam
    if beam <= 0 or (retry and retry <= beam):
        raise MintalignError(f"Beams do not make sense: beam {beam:g}, retry-beam {retry:g}")
    return [SearchOptions(beam=width, widen=False) for width in (beam, retry) if width]
