"""A second opinion on each boundary, from how the recording's own phones sound.

A trained model sees several frames at once and gives each phone a state for its transitions, so
it may settle anywhere within them. One mean for each sound, over frames that see only themselves,
has no such freedom: it puts the boundary where the spectrum is halfway from one sound to the next.
"""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.native.kernel import inline_step, kernel, step
from mintalign.tasks.refine.chain import REACH, Chain, expect_joints, frames_in_reach

SOUND_WEIGHT = 1.3  # shared among the coefficients, however many there are
ROUNDS = 2

_NEAR = 30  # frames; the middle of a long pause says nothing of its edges
_LEAST_SPREAD = 0.01  # of a coefficient within sounds, as a share of its whole variance


class _Sounds(NamedTuple):
    """Frames and mean of each sound; the moments and weight of each coefficient."""

    counts: Doubles
    means: Doubles
    squares: Doubles
    weights: Doubles


def place_joints(chain: Chain, statics: Floats, model_gains: Doubles) -> Doubles:
    """The expected frame of each joint. `statics` is [frames, coefficients], all finite."""
    count, width = int(chain.sounds.max()) + 1, statics.shape[1]
    sounds = _Sounds(np.empty(count), np.empty((count, width)), np.empty(width), np.empty(width))
    expected = chain.joints.astype(np.float64)
    _fit_and_place(chain, statics, model_gains, sounds, np.empty((2, *model_gains.shape)), expected)
    return expected


@kernel
def _fit_and_place(
    chain: Chain,
    statics: Floats,
    model_gains: Doubles,
    sounds: _Sounds,
    work: Doubles,
    expected: Doubles,
) -> None:
    gains, forward = work[0], work[1]
    for _ in range(ROUNDS):
        _fit_means(chain, expected, statics, sounds)
        _weigh_coefficients(sounds)
        for joint in range(len(gains)):
            for place in range(gains.shape[1]):
                gains[joint, place] = model_gains[joint, place]
        _compare_sounds(chain, statics, sounds, gains)
        expect_joints(chain.joints, gains, forward, expected)


@step
def _fit_means(chain: Chain, expected: Doubles, statics: Floats, sounds: _Sounds) -> None:
    counts, means, squares, _ = sounds
    counts[:], means[:], squares[:] = 0, 0, 0
    for segment, sound in enumerate(chain.sounds):
        start = int(expected[chain.first_state[segment]] + 0.5)
        end = int(expected[chain.first_state[segment + 1]] + 0.5)
        for frame in range(start, end):
            if frame < start + _NEAR or frame >= end - _NEAR:
                counts[sound] += 1
                for column in range(len(squares)):
                    value = np.float64(statics[frame, column])
                    means[sound, column] += value
                    squares[column] += value * value
    for sound in range(len(counts)):
        for column in range(len(squares)):
            means[sound, column] /= max(counts[sound], 1)


@step
def _weigh_coefficients(sounds: _Sounds) -> None:
    """Each gets its precision within sounds, times its share of what tells sounds apart."""
    counts, means, squares, weights = sounds
    ratios = 0.0
    for column in range(len(weights)):
        frames = total = explained = 0.0
        for sound in range(len(counts)):
            frames += counts[sound]
            total += counts[sound] * means[sound, column]
            explained += counts[sound] * means[sound, column] ** 2
        whole = (squares[column] - total * total / frames) / frames
        within = max((squares[column] - explained) / frames, whole * _LEAST_SPREAD)
        varies = whole > 1e-10 * squares[column] / frames
        ratios += whole / within if varies else 1.0
        weights[column] = whole / within / within if varies else 0.0
    for column in range(len(weights)):
        weights[column] *= SOUND_WEIGHT / ratios


@inline_step
def _compare_sounds(chain: Chain, statics: Floats, sounds: _Sounds, gains: Doubles) -> None:
    """Add how much nearer each frame is to the sound before a boundary than to the one after."""
    for segment in range(1, len(chain.sounds)):
        joint = chain.first_state[segment]
        before, after = sounds.means[chain.sounds[segment - 1]], sounds.means[chain.sounds[segment]]
        origin = chain.joints[joint] - REACH - 1
        for column in range(len(before)):
            slope = (before[column] - after[column]) * sounds.weights[column]
            halfway = (before[column] + after[column]) / 2
            for frame in frames_in_reach(chain.joints[joint], 0, len(statics)):
                gains[joint, frame - origin] += (statics[frame, column] - halfway) * slope
