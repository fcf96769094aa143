"""The kinds of value that Kaldi's archives hold. `next_*` reads one, and `*_bytes` writes one."""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.formats.cursor import Cursor
from mintalign.formats.kaldi.matrix import next_matrix, single_precision
from mintalign.formats.kaldi.reader import BINARY_MARK, SIZED_INT, Reader
from mintalign.formats.openfst import MAGIC, Fst, next_binary_fst, parse_fst

_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")


class LatticeArc(NamedTuple):
    """One step of a linear compact lattice."""

    word: int
    graph_cost: float
    acoustic_cost: float
    transition_ids: Sequence[int]


def next_features(cursor: Cursor) -> Floats:
    return single_precision(next_matrix(Reader(cursor)))


def next_doubles(cursor: Cursor) -> np.ndarray:
    """A matrix at full precision, as CMVN statistics need."""
    return next_matrix(Reader(cursor)).astype(np.float64)


def next_integers(cursor: Cursor) -> Ints:
    """An alignment or a transcript."""
    reader = Reader(cursor)
    if reader.is_binary:
        return reader.integers(reader.integer())
    return reader.as_integers(cursor.line())


def next_fst(cursor: Cursor) -> Fst:
    """In text, an FST starts on the line after its key and ends with a blank line."""
    cursor.accept(BINARY_MARK)
    if not cursor.peek(1).isspace():
        return next_binary_fst(cursor)
    text = cursor.until(_BLANK_LINE)
    return parse_fst(cursor.rest() if text is None else text, cursor.source)


def integers_bytes(values: Ints, binary: bool) -> bytes:
    if not binary:
        return b"%d " * len(values) % tuple(values.tolist()) + b"\n"
    records = np.empty(len(values) + 1, SIZED_INT)
    records["size"] = 4
    records["value"][0], records["value"][1:] = len(values), values
    return BINARY_MARK + records.tobytes()


def real_bytes(value: float, binary: bool) -> bytes:
    return BINARY_MARK + struct.pack("<bf", 4, value) if binary else b"%.7g \n" % value


def array_bytes(values: np.ndarray, binary: bool) -> bytes:
    """A vector or a matrix, in single precision."""
    if binary:
        sizes = b"".join(struct.pack("<bi", 4, size) for size in values.shape)
        kind = b"FV " if values.ndim == 1 else b"FM "
        return BINARY_MARK + kind + sizes + values.astype("<f4").tobytes()
    rows = (b"%.7g " * len(row) % tuple(row) for row in np.atleast_2d(values).tolist())
    return (b" [ " if values.ndim == 1 else b" [\n  ") + b"\n  ".join(rows) + b"]\n"


def lattice_bytes(arcs: Sequence[LatticeArc], binary: bool) -> bytes:
    """A chain of `arcs` whose last state is final."""
    if not binary:
        lines = (
            f"{state}\t{state + 1}\t{word}\t{graph:.7g},{acoustic:.7g},{'_'.join(map(str, ids))}\n"
            for state, (word, graph, acoustic, ids) in enumerate(arcs)
        )
        return f"\n{''.join(lines)}{len(arcs)}\n\n".encode()
    names = b"".join(
        struct.pack("<i", len(name)) + name for name in (b"vector", b"compactlattice44")
    )
    version, is_expanded_and_mutable = 2, 3
    header = struct.pack("<iiQqqq", version, 0, is_expanded_and_mutable, 0, len(arcs) + 1, 0)
    not_final_with_one_arc = struct.pack("<ffiq", np.inf, np.inf, 0, 1)
    states = (
        not_final_with_one_arc
        + struct.pack(f"<iiffi{len(ids)}ii", word, word, graph, acoustic, len(ids), *ids, state + 1)
        for state, (word, graph, acoustic, ids) in enumerate(arcs)
    )
    return b"".join([MAGIC, names, header, *states, struct.pack("<ffiq", 0, 0, 0, 0)])
