"""The states of the best path as a chain, and where the joints between them lie on average.

Each joint may move up to REACH frames, and each state keeps at least one. Moving a joint hands
frames from one state to the next, so a placement's likelihood is a product with one factor for
each joint, and forward-backward comes down to running sums.
"""

import math
from typing import NamedTuple

from mintalign.arrays import Doubles, Ints
from mintalign.native.kernel import inline_step, step

REACH = 10
PLACES = 2 * REACH + 1

_TINY = 1e-100  # keeps every placement possible, however much the evidence conflicts


class Chain(NamedTuple):
    """States in a row, grouped into segments: phones, pauses and gaps.

    Attributes:
        joints: [states + 1] the frame at which each state starts, then the number of frames.
        pdfs: [states] negative where the model has none.
        first_state: [segments + 1]
        sounds: [segments] the same number for those that should sound alike.
    """

    joints: Ints
    pdfs: Ints
    first_state: Ints
    sounds: Ints


@inline_step
def frames_in_reach(joint: int, first: int, last: int) -> range:
    """Those from `first` up to `last` that a joint at this frame can pass."""
    return range(max(joint - REACH, first), min(joint + REACH, last))


@step
def expect_joints(joints: Ints, gains: Doubles, forward: Doubles, expected: Doubles) -> None:
    """The posterior mean of each joint. The first and the last stay where they are.

    Args:
        gains: [joints, PLACES] the log-likelihood gained when a joint moves on to each place from
            the one before it. It is left holding the posteriors.
        forward: room of the same shape.
    """
    _forward(joints, gains, forward)
    _backward(joints, gains, forward)
    for joint in range(len(joints)):
        move = 0.0
        for place in range(PLACES):
            move += gains[joint, place] * (place - REACH)
        expected[joint] = joints[joint] + move


@inline_step
def _forward(joints: Ints, weights: Doubles, forward: Doubles) -> None:
    """Turn gains into each place's weight given the joints before, and keep their running sums."""
    for place in range(PLACES):
        weights[0, place], forward[0, place] = place == REACH, place >= REACH
    for joint in range(1, len(joints) - 1):
        total, best = 0.0, -math.inf
        for place in range(PLACES):
            total += weights[joint, place]
            weights[joint, place], best = total, max(best, total)
        slack, total = joints[joint] - joints[joint - 1] - 1, 0.0
        scale = 1 / forward[joint - 1, PLACES - 1]
        for place in range(PLACES):
            earlier = forward[joint - 1, min(place + slack, PLACES - 1)] * scale
            weight = earlier * math.exp(weights[joint, place] - best)
            weights[joint, place] = max(weight, _TINY) if earlier > 0 else 0.0
            total += weights[joint, place]
            forward[joint, place] = total


@inline_step
def _backward(joints: Ints, weights: Doubles, forward: Doubles) -> None:
    """Share the posterior of each place among the places that the joint before it could have."""
    last = len(joints) - 1
    for place in range(PLACES):
        weights[last, place] = place == REACH
    for joint in range(last - 1, -1, -1):
        slack, later, share = joints[joint + 1] - joints[joint] - 1, PLACES - 1, 0.0
        for place in range(PLACES - 1, -1, -1):
            while later >= max(place - slack, 0):
                if weights[joint + 1, later] > 0:
                    share += weights[joint + 1, later] / forward[joint, place]
                later -= 1
            weights[joint, place] *= share
