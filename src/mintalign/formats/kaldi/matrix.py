"""Kaldi's matrices and vectors: text, single or double precision, and compressed."""

import io
import struct

import numpy as np

from mintalign.arrays import Floats
from mintalign.formats.cursor import Cursor
from mintalign.formats.files import PathLike, read_bytes
from mintalign.formats.kaldi.reader import BINARY_MARK, Reader

_PRECISION = {b"F": "<f4", b"D": "<f8"}
_COMPRESSED_HEADER = struct.Struct("<ffii")
# Bytes for each element and for each column
_COMPRESSED_SIZES = {b"CM": (1, 8), b"CM2": (2, 0), b"CM3": (1, 0)}


def read_matrix(path: PathLike) -> Floats:
    return parse_matrix(read_bytes(path), path)


def parse_matrix(data: bytes, source: PathLike) -> Floats:
    return single_precision(next_matrix(Reader(Cursor(data, source))))


def single_precision(numbers: np.ndarray) -> Floats:
    """Numbers too large become infinite, which their users reject along with NaN."""
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(numbers, np.float32)


def next_matrix(reader: Reader) -> np.ndarray:
    """A matrix in the precision that it was stored in."""
    if not reader.is_binary:
        return _text_matrix(reader)
    kind = reader.expect(b"FM", b"DM", *_COMPRESSED_SIZES)
    if kind in _COMPRESSED_SIZES:
        return _compressed_matrix(reader, kind)
    shape = _checked_shape(reader, reader.integer(), reader.integer())
    return reader.cursor.array(_PRECISION[kind[:1]], shape[0] * shape[1]).reshape(shape)


def next_vector(reader: Reader) -> np.ndarray:
    if not reader.is_binary:
        return _text_matrix(reader).ravel()
    kind = reader.expect(b"FV", b"DV")
    return reader.cursor.array(_PRECISION[kind[:1]], reader.integer())


def _checked_shape(reader: Reader, rows: int, columns: int) -> tuple[int, int]:
    if min(rows, columns) < 0:
        raise reader.cursor.error(f"is damaged: it holds a matrix of {rows} by {columns}")
    return (rows, columns) if rows and columns else (0, 0)


def _text_matrix(reader: Reader) -> np.ndarray:
    opening, bracket, text = reader.before_bracket().partition(b"[")
    if opening.strip() or not bracket:
        raise reader.unexpected("[", opening.strip() or b"]")
    rows = [line.split() for line in text.replace(b";", b"\n").splitlines() if line.strip()]
    try:
        return np.array(rows, np.float64) if rows else np.empty((0, 0))
    except ValueError:
        raise reader.unexpected("rows of numbers, all of one length", text.strip()) from None


def _compressed_matrix(reader: Reader, kind: bytes) -> np.ndarray:
    from kaldiio.matio import read_matrix_or_vector

    header = reader.cursor.take(_COMPRESSED_HEADER.size)
    rows, columns = _checked_shape(reader, *_COMPRESSED_HEADER.unpack(header)[2:])
    if rows == 0:
        reader.cursor.accept(b"\0" * 4)  # Kaldi pads an empty matrix with its format number
        return np.empty((0, 0), np.float32)
    element, column = _COMPRESSED_SIZES[kind]
    body = reader.cursor.take(columns * (rows * element + column))
    with np.errstate(all="ignore"):
        return read_matrix_or_vector(io.BytesIO(BINARY_MARK + kind + b" " + header + body))
