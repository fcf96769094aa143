"""One search problem: a graph, scores, two end points, and the shares of the memory budget."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mintalign.arrays import Ints
from mintalign.errors import MintalignError
from mintalign.graph.hmm import Graph
from mintalign.scoring import TILE, Scores
from mintalign.search.mint.cache import ScoreCache, new_cache, scores_computed
from mintalign.search.mint.compact import CompactGraph, Cycle, compact
from mintalign.search.mint.merged import CEILING, MergedGraph, merge
from mintalign.search.path import Effort

if TYPE_CHECKING:
    from mintalign.search.mint.unmerged import SlicedGraph

WINDOW_SHARE, CACHE_SHARE, TRAIL_SHARE, QUEUE_SHARE = 0.3, 0.15, 0.3, 0.25
# What a source of scores keeps for each frame of a window, roughly.
_SOURCE_BYTES = 1024
# No single kernel call should take long, or Ctrl-C would wait for it.
_LONGEST_WINDOW = 256 * TILE
# Only a search of many frames, and of many times its shortest path, is worth a look for loops.
_FEW_FRAMES, _LAPS = 2000, 20


class Prepared:
    """All that is worked out from a graph alone, once."""

    def __init__(self, graph: Graph) -> None:
        self.merges_badly = False  # learnt from a search, to spare the next one the attempt
        self._unrolled_from: Ints | None = None
        self._sliced: dict[float, SlicedGraph] = {}
        try:
            self.graph = compact(graph)
        except Cycle:
            from mintalign.search.mint.cycles import unrolled

            acyclic, self._unrolled_from = unrolled(graph)
            self.graph = compact(acyclic)

    @cached_property
    def merged(self) -> MergedGraph:
        return merge(self.graph)

    def goes_round(self, scores: Scores) -> bool:
        """Whether this is a long search in a graph whose states mostly lead to each other."""
        is_long = scores.frame_count > max(_FEW_FRAMES, _LAPS * self.graph.frames_needed)
        return is_long and self._loops

    @cached_property
    def _loops(self) -> bool:
        from mintalign.search.mint.cycles import strong_components

        (states, arcs, _), count = self.graph.links, self.graph.state_count
        source = np.arange(count, dtype=np.int32).repeat(np.diff(states["first_arc"]))
        largest = np.bincount(strong_components(count, source, arcs["target"])).max()
        return 2 * int(largest) > count

    def sliced(self, scores: Scores) -> "SlicedGraph":
        from mintalign.search.mint.unmerged import looping_ceiling, slice_graph

        ceiling = looping_ceiling(scores.scale) if self.goes_round(scores) else CEILING
        if ceiling not in self._sliced:
            self._sliced[ceiling] = slice_graph(self.graph, ceiling)
        return self._sliced[ceiling]

    def original_arcs(self, arcs: Ints) -> Ints:
        restored = self.graph.original_arcs(arcs)
        return restored if self._unrolled_from is None else self._unrolled_from[restored]


_prepared: WeakKeyDictionary[Graph, Prepared] = WeakKeyDictionary()


def prepare(graph: Graph, scores: Scores) -> Prepared:
    if (highest := int(graph.pdf.max())) >= scores.pdf_count:
        raise MintalignError(
            f"the graph uses pdf {highest}, but the model has only {scores.pdf_count}; "
            "was the graph made for another model?"
        )
    if graph not in _prepared:
        _prepared[graph] = Prepared(graph)
    return _prepared[graph]


def forget(graph: Graph) -> None:
    _prepared.pop(graph, None)


class Window(NamedTuple):
    """A run of frames whose bound table and scores are in memory together."""

    first: int
    last: int
    scores: Scores
    cache: ScoreCache

    @property
    def frame_count(self) -> int:
        return self.last - self.first


@dataclass(eq=False)
class Problem:
    """The way from `start`, about to emit frame `first`, to `goal`, about to emit frame `last`."""

    prepared: Prepared
    scores: Scores
    memory: int
    effort: Effort
    start: int
    goal: int
    first: int
    last: int
    _window: Window | None = field(default=None, init=False)

    @classmethod
    def whole(cls, graph: Graph, scores: Scores, memory: int, effort: Effort) -> "Problem":
        prepared = prepare(graph, scores)
        ends = prepared.graph.start, prepared.graph.goal, 0, scores.frame_count
        return cls(prepared, scores, memory, effort, *ends)

    @property
    def graph(self) -> CompactGraph:
        return self.prepared.graph

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The windows. Below sqrt(T) frames, their checkpoints would outweigh what they save."""
        frames = self.last - self.first
        fitting = int(self.memory * WINDOW_SHARE) // (4 * self.graph.column_count + _SOURCE_BYTES)
        size = max(min(fitting, _LONGEST_WINDOW), math.isqrt(frames), 1)
        firsts = range(self.first, max(self.last, self.first + 1), size)
        return [(first, min(first + size, self.last)) for first in firsts]

    def window(self, first: int, last: int) -> Window:
        """The latest window is kept, so that passes over a short input share their scores."""
        if self._window is None or self._window[:2] != (first, last):
            self.release()
            part = self.scores.part(first, last)
            cache = new_cache(part, self.graph.pdfs, int(self.memory * CACHE_SHARE))
            self._window = Window(first, last, part, cache)
        return self._window

    def release(self) -> None:
        if self._window is not None:
            self.effort.scores_computed += scores_computed(self._window.cache)
            self._window = None
