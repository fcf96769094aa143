"""What the acoustic model says for moving each joint of a chain."""

import numpy as np

from mintalign.arrays import Doubles
from mintalign.native.kernel import Callback, inline_step, kernel
from mintalign.scoring import TILE, Request, Scores, ask, dense_request
from mintalign.tasks.refine.chain import PLACES, REACH, Chain, frames_in_reach

# Neighbouring frames share most of their samples, and deltas or splicing count them yet again.
MODEL_WEIGHT = 0.04

_FORBIDDEN = 1e30  # stands in for an infinite cost, so that two of them cancel
_LARGEST_GAIN = 100.0


def model_gains(chain: Chain, scores: Scores) -> Doubles:
    """[joints, PLACES], as `expect_joints` takes them. Only frames in reach are scored."""
    gains = np.zeros((len(chain.joints), PLACES))
    request = dense_request(np.zeros(TILE + PLACES, np.int32))
    # At this weight, the quick scores' tenths of a nat make no difference.
    answer = scores.bind(request, optimistic=True)
    _compare_states(chain, request, answer, MODEL_WEIGHT / scores.scale, gains)
    return gains


@kernel
def _compare_states(
    chain: Chain, request: Request, answer: Callback, weight: float, gains: Doubles
) -> None:
    joints, states = chain.joints, len(chain.pdfs)
    first = last = 1  # the joints that reach into the tile
    for start in range(0, joints[states], TILE):
        end = min(start + TILE, joints[states])
        while first < states and joints[first] + REACH <= start:
            first += 1
        while last < states and joints[last] - REACH < end:
            last += 1
        if first < last:
            _score_states(chain, first - 1, last, request, answer, start // TILE)
        for joint in range(first, last):
            if min(chain.pdfs[joint - 1], chain.pdfs[joint]) >= 0:
                for frame in frames_in_reach(joints[joint], start, end):
                    before = min(request.out[0, joint - first, frame - start], _FORBIDDEN)
                    after = min(request.out[0, joint - first + 1, frame - start], _FORBIDDEN)
                    gain = min(max((after - before) * weight, -_LARGEST_GAIN), _LARGEST_GAIN)
                    gains[joint, frame + 1 - joints[joint] + REACH] = gain


@inline_step
def _score_states(
    chain: Chain, first: int, last: int, request: Request, answer: Callback, tile: int
) -> None:
    for state in range(first, last):
        request.pdfs[state - first] = chain.pdfs[state]
    ask(request, answer, tile, 1, last - first)
