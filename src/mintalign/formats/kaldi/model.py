"""Kaldi's final.mdl: a transition model, then one diagonal Gaussian mixture a pdf."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.formats.cursor import Cursor
from mintalign.formats.files import PathLike, read_bytes
from mintalign.formats.kaldi.matrix import next_matrix, next_vector, single_precision
from mintalign.formats.kaldi.reader import Reader
from mintalign.formats.kaldi.topology import NO_PDF, Topology, next_topology

_MIXTURE_START = b"<DiagGMM> <GCONSTS> FV \4"
_MIXTURE_END = b"</DiagGMM> "


class Components(NamedTuple):
    """The Gaussians of all pdfs in order. `counts` [pdfs] says how many each pdf has."""

    counts: Ints
    weights: Floats
    means_times_precisions: Floats
    precisions: Floats


@dataclass(frozen=True, eq=False)
class GmmModel:
    """Attributes:
    tuples: [transition states, 4] phone, HMM state, forward pdf and self-loop pdf. Transition ids
        count from 1 through the arcs of each in turn.
    log_probabilities: [transition ids + 1]
    """

    topology: Topology
    tuples: Ints
    log_probabilities: Floats
    components: Components
    source: PathLike


def read_gmm_model(path: PathLike) -> GmmModel:
    return parse_gmm_model(read_bytes(path), path)


def parse_gmm_model(data: bytes, source: PathLike) -> GmmModel:
    reader = Reader(Cursor(data, source))
    reader.expect(b"<TransitionModel>")
    topology = next_topology(reader)
    tuples = _tuples(reader)
    reader.expect(b"<LogProbs>")
    log_probabilities = single_precision(next_vector(reader))
    reader.expect(b"</LogProbs>")
    reader.expect(b"</TransitionModel>")
    model = GmmModel(topology, tuples, log_probabilities, _components(reader), source)
    if fault := _fault(model):
        raise reader.cursor.error(f"is damaged: {fault}")
    return model


def _tuples(reader: Reader) -> Ints:
    has_loop_pdfs = reader.expect(b"<Triples>", b"<Tuples>") == b"<Tuples>"
    width = 4 if has_loop_pdfs else 3
    rows = reader.integers(reader.integer() * width).reshape(-1, width)
    reader.expect(b"</Triples>", b"</Tuples>")
    return rows if has_loop_pdfs else rows[:, [0, 1, 2, 2]]


def _components(reader: Reader) -> Components:
    token = reader.token()
    if token.startswith((b"<Nnet", b"<SGMM")):
        raise reader.cursor.error("is a neural or subspace model; only GMM models can be read")
    if token != b"<DIMENSION>":
        raise reader.unexpected("<DIMENSION>", token)
    dimension = reader.integer()
    reader.expect(b"<NUMPDFS>")
    pdf_count = reader.integer()
    if min(dimension, pdf_count) < 1:
        raise reader.cursor.error(f"is damaged: it has {pdf_count} pdfs of dimension {dimension}")
    if components := _usual_components(reader.cursor, dimension, pdf_count):
        return components
    mixtures = [_mixture(reader, dimension) for _ in range(pdf_count)]
    counts = np.array([len(mixture[0]) for mixture in mixtures], np.int32)
    columns = zip(*mixtures, strict=True)
    return Components(counts, *(single_precision(np.concatenate(parts)) for parts in columns))


def _mixture(reader: Reader, dimension: int) -> tuple[np.ndarray, ...]:
    reader.expect(b"<DiagGMM>", b"<DiagGMMBegin>")
    if reader.expect(b"<GCONSTS>", b"<WEIGHTS>") == b"<GCONSTS>":
        next_vector(reader)  # Kaldi too works these out afresh
        reader.expect(b"<WEIGHTS>")
    weights = next_vector(reader)
    reader.expect(b"<MEANS_INVVARS>")
    means = next_matrix(reader)
    reader.expect(b"<INV_VARS>")
    precisions = next_matrix(reader)
    reader.expect(b"</DiagGMM>", b"<DiagGMMEnd>")
    if not means.shape == precisions.shape == (len(weights), dimension):
        raise reader.cursor.error("is damaged: a mixture's weights, means and variances disagree")
    return weights, means, precisions


def _usual_components(cursor: Cursor, dimension: int, pdf_count: int) -> Components | None:
    """Lift binary single-precision mixtures out in bulk. None if they are laid out otherwise."""
    data, view, position = cursor.data, memoryview(cursor.data), cursor.position
    layouts: dict[bytes, list[tuple[bytes, int, int]]] = {}
    counts: list[bytes] = []
    parts: list[memoryview] = []
    for _ in range(pdf_count):
        count = data[position + len(_MIXTURE_START) : position + len(_MIXTURE_START) + 4]
        if count not in layouts:
            layouts[count] = _layout(count, dimension)
        for heading, first, last in layouts[count]:
            if not data.startswith(heading, position):
                return None
            parts.append(view[position + first : position + last])
            position += last
        counts.append(count)
    weights, means, precisions = (
        np.frombuffer(bytearray().join(parts[field::5]), "<f4") for field in (1, 2, 3)
    )
    sizes = np.frombuffer(b"".join(counts), "<i4")
    return Components(
        sizes, weights, means.reshape(-1, dimension), precisions.reshape(-1, dimension)
    )


def _layout(count: bytes, dimension: int) -> list[tuple[bytes, int, int]]:
    """The heading of each of a mixture's five fields, and where its numbers begin and end."""
    vector_size = 4 * int.from_bytes(count, "little")
    shape = count + struct.pack("<bi", 4, dimension)
    fields = [
        (_MIXTURE_START + count, vector_size),
        (b"<WEIGHTS> FV \4" + count, vector_size),
        (b"<MEANS_INVVARS> FM \4" + shape, vector_size * dimension),
        (b"<INV_VARS> FM \4" + shape, vector_size * dimension),
        (_MIXTURE_END, 0),
    ]
    return [(heading, len(heading), len(heading) + size) for heading, size in fields]


def _fault(model: GmmModel) -> str | None:
    counts, weights, _, precisions = model.components
    pdfs = model.tuples[:, 2:]
    if pdfs.size == 0 or pdfs.min() < 0 or pdfs.max() >= len(counts):
        return "its transitions name pdfs that it lacks"
    if counts.min() < 1 or not (weights.min() >= 0 and precisions.min() > 0):
        return "a mixture is empty, or has a weight or variance that is negative or NaN"
    arc_counts = {
        phone << 32 | number: len(state.targets)
        for phone, states in model.topology.items()
        for number, state in enumerate(states)
        if state.forward_class != NO_PDF
    }
    keys = model.tuples[:, 0].astype(np.int64) << 32 | model.tuples[:, 1]
    arcs = [arc_counts.get(key, 0) for key in keys.tolist()]
    if 0 in arcs or sum(arcs) + 1 != len(model.log_probabilities):
        return "its transitions do not fit its topology"
    if not (model.log_probabilities.min() > -np.inf and model.log_probabilities.max() < 1e-3):
        return "a transition's probability is not between 0 and 1"
    return None
