"""From samples to filter-bank energies, in one kernel that takes 16 frames at a time.

Each frame has a vector lane to itself, so its result never depends on its neighbours. In the work
arrays, item `i` of the 16 frames is the vector at `i * LANES`.
"""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.features.fft import transform
from mintalign.native import simd
from mintalign.native.kernel import inline_step, kernel
from mintalign.native.simd import LANES, Vector
from mintalign.native.transpose import SCRATCH_ITEMS, transpose

LONGEST_WINDOW = 1 << 15
_RAW_ENERGY, _WINDOWED_ENERGY, _LONGEST_RUN, _FIRST_FILTER = range(4)


class Measures(NamedTuple):
    """What the analysis finds in each frame.

    Attributes:
        filters: [frames, filters]
        raw_energy, windowed_energy: [frames], before and after pre-emphasis and the taper.
        longest_run: [frames], the most samples in a row that equal the one before.
    """

    filters: Floats
    raw_energy: Floats
    windowed_energy: Floats
    longest_run: Floats


class Spectrum(NamedTuple):
    """The tables of a short-time analysis. Make one with `plan_spectrum`."""

    taper: Floats
    remove_mean: bool
    emphasis: float
    power: bool
    cosine: Floats  # of each multiple of 2 pi / size
    sine: Floats
    place: Ints  # where each sample goes in the transform's input
    weights: Floats  # [filters, bins]
    first_bin: Ints
    last_bin: Ints

    def measure(self, samples: Floats, shift: int, count: int) -> Measures:
        """Analyse `count` windows, of which the first begins at the first sample."""
        if count > 0 and (count - 1) * shift + len(self.taper) > len(samples):
            raise ValueError("the last window ends after the samples")
        size, groups = len(self.cosine), -(-count // LANES)
        work = simd.aligned_empty((2, (size + LANES) * LANES), np.float32)
        out = np.empty((groups, _FIRST_FILTER + len(self.weights), LANES), np.float32)
        # The kernel reads whole groups of frames, and whole vectors of samples.
        spare = np.zeros((groups * LANES - count) * shift + LANES, np.float32)
        scratch = simd.aligned_empty((SCRATCH_ITEMS,), np.float32)
        _measure(self, np.concatenate([samples, spare]), shift, work[0], work[1], scratch, out)
        by_frame = out.transpose(0, 2, 1)
        filters = np.ascontiguousarray(by_frame[:, :, _FIRST_FILTER:]).reshape(
            -1, len(self.weights)
        )
        raw, windowed, run = (by_frame[:, :, row].flatten()[:count] for row in range(_FIRST_FILTER))
        return Measures(filters[:count], raw, windowed, run)


def plan_spectrum(
    taper: Doubles, size: int, weights: Doubles, *, remove_mean: bool, emphasis: float, power: bool
) -> Spectrum:
    """`weights` is [filters, size // 2 + 1], for a transform of `size` points."""
    if not 2 <= len(taper) <= size or weights.shape[1] != size // 2 + 1:
        raise ValueError("the taper and the filters do not fit the transform")
    angles = 2 * np.pi * np.arange(size) / size
    place = np.arange(size)
    if _is_power_of_two(size):
        pairs = np.zeros(1, np.int64)
        while len(pairs) < size // 2:  # bit reversal
            pairs = np.concatenate([2 * pairs, 2 * pairs + 1])
        place = 2 * pairs[place // 2] + place % 2
    used = weights != 0
    return Spectrum(
        taper.astype(np.float32),
        bool(remove_mean),
        float(emphasis),
        bool(power),
        np.cos(angles).astype(np.float32),
        np.sin(angles).astype(np.float32),
        place.astype(np.int32),
        np.ascontiguousarray(weights, np.float32),
        used.argmax(1).astype(np.int32),
        (size // 2 - used[:, ::-1].argmax(1)).astype(np.int32),
    )


def next_power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()


@kernel
def _measure(
    plan: Spectrum,
    samples: Floats,
    shift: int,
    frames: Floats,
    points: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    for group in range(len(out)):
        rows = out[group]
        for index in range(0, len(plan.taper), LANES):
            at = group * LANES * shift + index
            transpose(samples, at, shift, frames, index * LANES, LANES, scratch)
        total = _scan_frames(frames, len(plan.taper), rows)
        _shape_frames(plan, frames, total, points, rows)
        if _is_power_of_two(len(plan.cosine)):
            transform(points, plan.cosine, plan.sine)
            _power_from_pairs(plan, points, frames)
        else:
            _power_by_definition(plan, points, frames)
        _apply_filters(plan, frames, rows)


@inline_step
def _is_power_of_two(size: int) -> bool:
    return size & (size - 1) == 0


@inline_step
def _scan_frames(frames: Floats, window: int, rows: Floats) -> Vector:
    """Find each frame's longest run, and return its sum."""
    zero = total = run = longest = simd.splat(np.float32(0))
    previous = simd.load(frames, 0)
    for index in range(window):
        sample = simd.load(frames, index * LANES)
        total = total + sample
        change = sample - previous
        run = simd.where_less(zero, change * change, zero, run + 1)
        longest = simd.maximum(longest, run)
        previous = sample
    simd.store(rows, _LONGEST_RUN * LANES, longest)
    return total


@inline_step
def _shape_frames(
    plan: Spectrum, frames: Floats, total: Vector, points: Floats, rows: Floats
) -> None:
    """Remove the mean, pre-emphasise, taper and pad."""
    window = len(plan.taper)
    zero = raw = windowed = simd.splat(np.float32(0))
    mean = total / window if plan.remove_mean else zero
    previous = simd.load(frames, 0) - mean
    for index in range(window):
        sample = simd.load(frames, index * LANES) - mean
        shaped = (sample - previous * plan.emphasis) * plan.taper[index]
        simd.store(points, plan.place[index] * LANES, shaped)
        raw = simd.multiply_add(sample, sample, raw)
        windowed = simd.multiply_add(shaped, shaped, windowed)
        previous = sample
    for index in range(window, len(plan.place)):
        simd.store(points, plan.place[index] * LANES, zero)
    simd.store(rows, _RAW_ENERGY * LANES, raw)
    simd.store(rows, _WINDOWED_ENERGY * LANES, windowed)


@inline_step
def _power_from_pairs(plan: Spectrum, points: Floats, power: Floats) -> None:
    """Untangle the spectra of the even and the odd samples, and join them."""
    count = len(plan.cosine) // 2
    for low in range(count // 2 + 1):
        near, far = 2 * low * LANES, 2 * ((count - low) & (count - 1)) * LANES
        near_real, near_imaginary = simd.load(points, near), simd.load(points, near + LANES)
        far_real, far_imaginary = simd.load(points, far), simd.load(points, far + LANES)
        even_real, even_imaginary = near_real + far_real, near_imaginary - far_imaginary
        odd_real, odd_imaginary = near_imaginary + far_imaginary, far_real - near_real
        real = odd_real * plan.cosine[low] + odd_imaginary * plan.sine[low]
        imaginary = odd_imaginary * plan.cosine[low] - odd_real * plan.sine[low]
        below = _squared_length(even_real + real, even_imaginary + imaginary)
        above = _squared_length(even_real - real, even_imaginary - imaginary)
        simd.store(power, low * LANES, below * 0.25)
        simd.store(power, (count - low) * LANES, above * 0.25)


@inline_step
def _power_by_definition(plan: Spectrum, points: Floats, power: Floats) -> None:
    size = len(plan.cosine)
    for frequency in range(size // 2 + 1):
        real = imaginary = simd.splat(np.float32(0))
        angle = 0
        for index in range(len(plan.taper)):
            sample = simd.load(points, index * LANES)
            real = real + sample * plan.cosine[angle]
            imaginary = imaginary + sample * plan.sine[angle]
            angle += frequency - (size if angle + frequency >= size else 0)
        simd.store(power, frequency * LANES, _squared_length(real, imaginary))


@inline_step
def _squared_length(real: Vector, imaginary: Vector) -> Vector:
    return real * real + imaginary * imaginary


@inline_step
def _apply_filters(plan: Spectrum, power: Floats, rows: Floats) -> None:
    if not plan.power:
        for index in range(plan.weights.shape[1]):
            simd.store(power, index * LANES, simd.square_root(simd.load(power, index * LANES)))
    for channel in range(len(plan.weights)):
        total = simd.splat(np.float32(0))
        for index in range(plan.first_bin[channel], plan.last_bin[channel] + 1):
            total = total + simd.load(power, index * LANES) * plan.weights[channel, index]
        simd.store(rows, (_FIRST_FILTER + channel) * LANES, total)
