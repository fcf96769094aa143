"""Filling in the review page. The browser decodes the audio in pieces and draws the rest."""

import base64
import hashlib
import html
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from mintalign.arrays import Floats
from mintalign.errors import MintalignError
from mintalign.formats.audio import Audio
from mintalign.formats.json import json_text
from mintalign.results import Alignment

_RATE = 16_000
_PIECE_SECONDS = 30
_LONGEST_LOSSLESS = 600.0  # seconds. An hour of FLAC would make a page of 90 MB.
_SCRIPTS = ("sound.js", "spectrogram.js", "timeline.js", "transcript.js", "page.js")


def review_page(name: str, alignment: Alignment, audio: Audio | None) -> str:
    if audio is None:
        raise MintalignError("a review page needs audio, and there are only features")
    container = "FLAC" if audio.duration <= _LONGEST_LOSSLESS else "OGG"
    pieces = [
        f'<script type="text/plain" class="sound" data-peak="{np.abs(piece).max():.3g}">'
        f"{_encoded(piece, container)}</script>\n"
        for piece in _pieces(_resampled(audio))
    ]
    script = "\n".join(map(_asset, _SCRIPTS))
    fields = {
        "title": html.escape(name),
        "style": _asset("page.css"),
        # Only this script may run, whatever a transcript holds.
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "script": script,
        "alignment": json_text(name, alignment).replace("<", "\\u003c"),
        "rate": str(_RATE),
        "piece_seconds": str(_PIECE_SECONDS),
        "sound": "".join(pieces),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda field: fields[field[1]], _asset("page.html"))


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _resampled(audio: Audio) -> Iterator[Floats]:
    if audio.sample_rate == _RATE:
        yield from audio.blocks()
        return
    import soxr

    stream = soxr.ResampleStream(audio.sample_rate, _RATE, 1)
    yield from map(stream.resample_chunk, audio.blocks())
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _pieces(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Samples from -1 to 1, in pieces that are all of one length but the last."""
    size = _RATE * _PIECE_SECONDS
    rest = np.empty(0, np.float32)
    for block in blocks:
        rest = np.concatenate([rest, np.clip(block / 32768, -1, 1)])
        while len(rest) >= size:
            yield rest[:size]
            rest = rest[size:]
    if len(rest):
        yield rest


def _encoded(samples: Floats, container: str) -> str:
    # Browsers refuse a file of a few samples.
    padded = np.pad(samples, (0, max(_RATE // 2 - len(samples), 0)))
    file = io.BytesIO()
    soundfile.write(file, padded, _RATE, format=container, compression_level=0.7)
    data = file.getvalue()
    return base64.b64encode(_with_fixed_serial(data) if container == "OGG" else data).decode()


def _with_fixed_serial(ogg: bytes) -> bytes:
    """libsndfile gives each Ogg stream a random number, which would make no two pages alike."""
    data = bytearray(ogg)
    start = 0
    while start < len(data):
        body = start + 27 + data[start + 26]
        end = body + sum(data[start + 27 : body])
        data[start + 14 : start + 18] = data[start + 22 : start + 26] = bytes(4)
        data[start + 22 : start + 26] = _ogg_checksum(data[start:end])
        start = end
    return bytes(data)


_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _ogg_checksum(page: bytearray) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and with nothing inverted."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4, "big").translate(_MIRRORED)
