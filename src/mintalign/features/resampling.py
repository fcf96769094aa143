"""Changing the sample rate, block by block."""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.features.products import SlidingProduct
from mintalign.native.simd import LANES


def resample(blocks: Iterable[Floats], source_rate: int, target_rate: int) -> Iterator[Floats]:
    """With soxr's filter, which keeps the band whole and lets nothing alias."""
    import soxr

    stream = soxr.ResampleStream(source_rate, target_rate, 1, dtype="float32")
    for block in blocks:
        yield stream.resample_chunk(block)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def resample_as_kaldi(
    blocks: Iterable[Floats],
    source_rate: int,
    target_rate: int,
    cutoff: float | None = None,
    zeros: int = 6,
) -> Iterator[Floats]:
    """With Kaldi's short filter, which shapes the top of the band in a way that models learn."""
    cutoff = cutoff or 0.99 * min(source_rate, target_rate) / 2
    product, step, lead = _polyphase_filter(source_rate, target_rate, cutoff, zeros)
    held = np.zeros(lead, np.float32)
    taken = given = 0
    for block in blocks:
        held = np.concatenate([held, block])
        cycles = max((len(held) - product.inputs) // step + 1, 0)
        yield product.slide(held, step, cycles).reshape(-1)
        held = held[cycles * step :]
        taken, given = taken + len(block), given + cycles * product.outputs
    owed = -(-taken * target_rate // source_rate) - given
    cycles = -(-owed // product.outputs)
    held = np.concatenate([held, np.zeros(product.inputs + step, np.float32)])
    yield product.slide(held, step, cycles).reshape(-1)[:owed]


def windowed_sinc(seconds: Doubles, cutoff: float, zeros: int) -> Doubles:
    """A low-pass impulse response, tapered to nothing after so many zero crossings."""
    crossings = 2 * cutoff * seconds
    taper = np.where(np.abs(crossings) < zeros, (1 + np.cos(np.pi * crossings / zeros)) / 2, 0)
    return 2 * cutoff * np.sinc(crossings) * taper


@functools.lru_cache(maxsize=8)
def _polyphase_filter(
    source_rate: int, target_rate: int, cutoff: float, zeros: int
) -> tuple[SlidingProduct, int, int]:
    """The filter for one cycle of phases, the samples in a cycle, and the zeros to put first."""
    outputs = math.lcm(target_rate // math.gcd(source_rate, target_rate), LANES)
    reach = math.ceil(source_rate * zeros / (2 * cutoff))
    centres = np.arange(outputs).reshape(-1, 1, LANES) * source_rate / target_rate
    band_start = centres[:, 0, 0].astype(np.int64)
    band = np.arange(-reach, reach + math.ceil(LANES * source_rate / target_rate) + 1)
    weights = np.empty((len(centres), len(band), LANES), np.float32)
    for group, start in enumerate(band_start):
        lags = (start + band)[:, None] - centres[group]
        weights[group] = windowed_sinc(lags / source_rate, cutoff, zeros) / source_rate
    bias = np.zeros((len(weights), LANES), np.float32)
    product = SlidingProduct(weights, bias, band_start, outputs)
    return product, outputs * source_rate // target_rate, reach
