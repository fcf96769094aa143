"""Everything that a running search keeps, as arrays that kernels can stop on and resume from.

A token is a state that a path has entered, and the number of frames emitted before that. An
emitting state pays for its frame when its token is expanded.
"""

from typing import NamedTuple

import numpy as np

from mintalign.arrays import Ints
from mintalign.search.mint import hashing, heap
from mintalign.search.mint.bounds import Bound
from mintalign.search.mint.cache import ScoreCache
from mintalign.search.mint.compact import CompactGraph, Links

RUNNING, FOUND, EXHAUSTED, WINDOW_DONE, TRAIL_FULL, QUEUE_FULL = range(6)
VISITED = -np.inf
"""The cost that marks a frontier token as already expanded: no offer can beat it."""
NO_LIMIT = 1e300

CONTROL = np.dtype(
    [
        ("frame", np.int64),  # the earliest that may still hold tokens
        ("is_best_first", np.int64),
        ("may_resume_at", np.int64),
        ("queue_size", np.int64),  # entries of Queue.tokens in use
        ("queue_held", np.int64),  # those that the frontier has not taken over
        ("queue_open", np.int64),  # of those, the ones not yet expanded
        ("heap_size", np.int64),
        ("latest", np.int64),  # the last frame in the queue
        ("trail_size", np.int64),
        ("stride", np.int64),
        ("expanded", np.int64),
        ("peak", np.int64),
        ("cutoff", np.float64),  # the beam's edge after the last frame
    ]
)
_TOKEN = np.dtype([("cost", np.float64), ("origin", np.int64)])
_QUEUED = np.dtype(
    [*_TOKEN.descr, ("slot", np.int32), ("next", np.int32), ("key", np.int64), ("is_open", bool)],
    align=True,
)
BYTES_A_QUEUED_TOKEN = _QUEUED.itemsize + 2 * heap.ENTRY.itemsize + 3 * 16


class Frontier(NamedTuple):
    """The tokens of two successive frames, by state; frame t has row t % 2 of each array.

    Attributes:
        listed: the emitting states that hold a token.
        marked: the non-emitting ones, as bits, because they must be visited in order.
        extent: the length of `listed`, and the first and last word of `marked` with a bit set.
        emitted: room for the costs of the listed tokens after their frame.
    """

    tokens: np.ndarray
    listed: np.ndarray
    marked: np.ndarray
    extent: np.ndarray
    emitted: np.ndarray


class Queue(NamedTuple):
    """Best-first tokens and their visited marks. A key is a frame above a state; token 0 is unused.

    Attributes:
        numbers: from key to token.
        heap: keys by priority. A token whose cost fell stands there twice.
        heads: for each frame of the window, its first token; the rest follow by `next`.
    """

    tokens: np.ndarray
    numbers: np.ndarray
    heap: np.ndarray
    heads: Ints


class Rules(NamedTuple):
    """`limit` is the cost of a known path: tokens that cannot match it are dropped.

    So are those that cannot reach a final state by frame `horizon`.
    """

    goal: int
    first: int
    last: int
    horizon: int
    limit: float
    beam: float
    fewest: int
    theta: int
    delta: int
    stops_when_full: bool


class Search(NamedTuple):
    """`survivors`, unless empty, gets the number of tokens expanded in each frame of a sweep."""

    control: np.ndarray
    rules: Rules
    links: Links
    frontier: Frontier
    queue: Queue
    trail: np.ndarray
    survivors: Ints
    window_first: int
    window_last: int
    bound: Bound
    cache: ScoreCache


def new_frontier(graph: CompactGraph) -> Frontier:
    tokens = np.empty((2, graph.state_count), _TOKEN)
    tokens["cost"] = np.inf
    words = graph.links.first_emitting // 64 + 1
    listed = np.empty((2, graph.state_count + 1), np.uint32)
    extent = np.array([[0, words, -1]] * 2, np.int64)
    return Frontier(
        tokens, listed, np.zeros((2, words), np.int64), extent, np.empty(len(listed[0]))
    )


def new_queue(graph: CompactGraph, theta: int, frames: int) -> Queue:
    """The last expansion before containment may add a whole fan of tokens."""
    size = theta + graph.largest_fan + 2 if theta else 1
    heap_entries = np.empty(size + theta, heap.ENTRY)
    heads = np.zeros(frames + 1, np.int32)
    return Queue(np.empty(size, _QUEUED), hashing.new_table(size), heap_entries, heads)
