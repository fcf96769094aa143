"""HTK's feature files, plain, compressed or checksummed."""

import struct
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats
from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_bytes, replacing
from mintalign.formats.htk.kinds import Kind, kind_of_code

AUDIO_MARKS = b"RIFF", b"RF64", b"NIST", b"fLaC", b"FORM", b"OggS", b".snd"

_HEADER = struct.Struct(">iihH")  # frames, period, bytes a frame, kind
_CHECKSUM_MODULUS = 36897
_FULL_SCALE = 32767
_SCALE_ROWS = 4  # the two float32 vectors of a compressed file count as this many frames


class Parameters(NamedTuple):
    """`frames` is [frames, values], and `period` is in units of 100 ns.

    The kind WAVEFORM has one sample a frame.
    """

    frames: Floats
    period: int
    kind: Kind


def read_parameters(path: PathLike) -> Parameters:
    data = memoryview(read_bytes(path))
    count, period, frame_size, kind = _header(data, path)
    is_compressed = "C" in kind.qualifiers
    item = np.dtype(">i2" if is_compressed or kind.base == "WAVEFORM" else ">f4")
    width, spare = divmod(frame_size, item.itemsize)
    if spare or count < _SCALE_ROWS * is_compressed:
        raise InputError(path, f"has a header that no {kind} file can have")
    body = data[_HEADER.size : _HEADER.size + count * frame_size]
    if "K" in kind.qualifiers and data[-2:] != _checksum(body):
        raise InputError(path, "is damaged: its checksum is wrong")
    values = np.frombuffer(body, item).reshape(count, width)
    with np.errstate(all="ignore"):
        frames = values.astype(np.float32)
        if is_compressed:
            scale, offset = np.frombuffer(body, ">f4", 2 * width).reshape(2, width)
            frames = (frames[_SCALE_ROWS:] + offset) / scale
        if not (abs(frames) < 1e15).all():
            raise InputError(path, "holds a value that is huge or not a number")
    return Parameters(frames, period, kind.without("CK"))


def write_parameters(
    path: PathLike, parameters: Parameters, *, compressed: bool = False, checksum: bool = False
) -> None:
    frames, period, kind = parameters
    if kind.base == "WAVEFORM":
        rows = np.rint(frames).clip(-_FULL_SCALE - 1, _FULL_SCALE).astype(">i2")
    else:
        rows = _compress(frames) if compressed else frames.astype(">f4")
        kind = kind.adding("C" * compressed + "K" * checksum)
    body = rows.tobytes()
    header = _HEADER.pack(len(rows), period, rows.shape[1] * rows.itemsize, kind.code)
    with replacing(path) as draft:
        draft.write_bytes(header + body + (_checksum(body) if "K" in kind.qualifiers else b""))


def join_parameters(parts: list[Parameters], target: PathLike) -> Parameters:
    if len({(part.frames.shape[1], part.period, part.kind) for part in parts}) > 1:
        raise InputError(target, "cannot join files that differ in kind, size or rate")
    return parts[0]._replace(frames=np.concatenate([part.frames for part in parts]))


def _header(data: memoryview, path: PathLike) -> tuple[int, int, int, Kind]:
    if data[:4] in AUDIO_MARKS:
        raise InputError(path, "is audio, but the config has no SOURCEFORMAT = WAV")
    try:
        count, period, frame_size, code = _HEADER.unpack_from(data)
        kind = kind_of_code(code)
    except (struct.error, ValueError):
        raise InputError(path, "is not an HTK feature file") from None
    if count < 0 or period <= 0 or frame_size <= 0:
        raise InputError(path, "is not an HTK feature file")
    size = _HEADER.size + count * frame_size + 2 * ("K" in kind.qualifiers)
    if size != len(data):
        cause = f"has {len(data)} bytes, but its header tells of {size}"
        raise InputError(path, f"{cause}: it is damaged, or not an HTK feature file")
    if kind.base in ("DISCRETE", "IREFC", "ANON") or "V" in kind.qualifiers:
        raise InputError(path, f"holds the kind {kind}, which is not supported")
    return count, period, frame_size, kind


def _compress(frames: Floats) -> np.ndarray:
    """Rows of 16-bit `scale * value - offset`, after the rows that hold those two vectors."""
    low, high = frames.min(0), frames.max(0)
    is_flat = low == high
    spread = np.where(is_flat, 1, high - low).astype(np.float64)
    scale = np.where(is_flat, 1, 2 * _FULL_SCALE / spread).astype(np.float32)
    offset = np.where(is_flat, high, (high + low) / spread * _FULL_SCALE).astype(np.float32)
    scaled = (frames * scale - offset).astype(np.float64)
    rounded = np.trunc(scaled + np.copysign(0.5, scaled)).clip(-_FULL_SCALE, _FULL_SCALE)
    vectors = np.array([scale, offset], ">f4").view(">i2").reshape(_SCALE_ROWS, -1)
    return np.concatenate([vectors, rounded.astype(">i2")], dtype=">i2")


def _checksum(body: bytes | memoryview) -> bytes:
    return (int.from_bytes(body, "big") % _CHECKSUM_MODULUS).to_bytes(2, "big")
