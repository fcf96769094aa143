"""The seam between models and searches: a source of costs, computed a tile at a time.

A search knows nothing of Gaussians. It writes what it needs into a `Request` and runs a callback,
from inside its kernel. A cost is the same to the last bit whichever request it comes from.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Floats, Ints, Longs
from mintalign.errors import MintalignError
from mintalign.native import simd
from mintalign.native.kernel import Callback, inline_step, kernel
from mintalign.native.simd import LANES
from mintalign.native.transpose import SCRATCH_ITEMS, transpose

TILE = simd.WIDE
"""Frames that are scored together."""

BATCH = 4
"""Tiles that a dense request covers, so that a model's numbers are read from memory once."""

_PART_FRAMES = 64 * TILE


class Request(NamedTuple):
    """Asks for the costs of `pdfs[i]` in tile `first + k`, to be put at `out[k, rows[i]]`.

    Attributes:
        extent: the first tile, the number of tiles, and the number of pdfs.
        out: [tiles, rows, TILE]. Lanes past the last frame get any number.
    """

    extent: Longs
    pdfs: Ints
    rows: Ints
    out: Floats


def dense_request(pdfs: Ints) -> Request:
    """Room for a batch of tiles of all `pdfs`, padded to whole vectors with infinite costs."""
    out = simd.aligned_empty((BATCH, -(-len(pdfs) // LANES) * LANES, TILE), np.float32)
    out[:, len(pdfs) :] = np.inf
    return Request(np.zeros(3, np.int64), pdfs.copy(), np.arange(len(pdfs), dtype=np.int32), out)


@inline_step
def ask(request: Request, answer: Callback, first_tile: int, tiles: int, pdfs: int) -> None:
    request.extent[0], request.extent[1], request.extent[2] = first_tile, tiles, pdfs
    simd.run(answer)


@inline_step
def frames_as_rows(out: Floats, tile: int, target: Floats, row: int, scratch: Floats) -> None:
    """Copy one tile of a dense request into the TILE rows of `target` from `row` on."""
    width, stride = out.shape[1], target.shape[1]
    for column in range(0, width, LANES):
        for lane in range(0, TILE, LANES):
            at = (tile * width + column) * TILE + lane
            transpose(out, at, TILE, target, (row + lane) * stride + column, stride, scratch)


class Scores(ABC):
    """The cost of each pdf in each frame: a negative log-likelihood, times `scale`."""

    frame_count: int
    pdf_count: int
    scale: float

    @abstractmethod
    def part(self, first: int, last: int) -> "Scores":
        """The same source for the frames from `first` up to `last`."""

    @abstractmethod
    def bind(self, request: Request, *, optimistic: bool = False, first_pdf: int = 0) -> Callback:
        """A callback that answers `request`. Its memory grows with the frames: bind parts.

        Args:
            optimistic: allow quicker costs that are a little too low, but never too high.
            first_pdf: the number that requests use for pdf 0. Pdfs out of range are left alone.
        """

    def costs(
        self, pdfs: ArrayLike, first: int = 0, last: int | None = None, *, optimistic: bool = False
    ) -> Floats:
        """[frames, len(pdfs)]"""
        wanted = self._checked(pdfs)
        last = self.frame_count if last is None else min(last, self.frame_count)
        request, scratch = dense_request(wanted), np.empty(SCRATCH_ITEMS, np.float32)
        table = np.empty((max(last - first, 0) + TILE, request.out.shape[1]), np.float32)
        for start in range(first, last, _PART_FRAMES):
            part = self.part(start, min(start + _PART_FRAMES, last))
            answer = part.bind(request, optimistic=optimistic)
            _tabulate(request, answer, part.frame_count, table[start - first :], scratch)
        return np.ascontiguousarray(table[:-TILE, : len(wanted)])

    def along(self, pdfs: ArrayLike) -> Floats:
        """The cost of one pdf in each frame."""
        wanted = self._checked(pdfs)
        if len(wanted) != self.frame_count:
            raise MintalignError(f"{len(wanted)} pdfs were given for {self.frame_count} frames")
        request, costs = dense_request(np.zeros(TILE, np.int32)), np.empty(len(wanted), np.float32)
        for start in range(0, len(wanted), _PART_FRAMES):
            stop = min(start + _PART_FRAMES, len(wanted))
            _follow(
                request, self.part(start, stop).bind(request), wanted[start:stop], costs[start:]
            )
        return costs

    def _checked(self, pdfs: ArrayLike) -> Ints:
        wanted = np.ascontiguousarray(pdfs, np.int32)
        if len(wanted) and not 0 <= wanted.min() <= wanted.max() < self.pdf_count:
            raise MintalignError(f"a pdf is not one of the {self.pdf_count} that the model has")
        return wanted


class TableScores(Scores):
    """Costs given as [frames, pdfs], such as a network's negative log-posteriors.

    An infinite cost forbids a pdf in a frame. `scale` says what the costs were multiplied by.
    """

    def __init__(self, costs: ArrayLike, scale: float = 1.0) -> None:
        self.table, self.scale = np.ascontiguousarray(costs, np.float32), scale
        if self.table.ndim != 2:
            raise MintalignError(f"costs must be [frames, pdfs], but have shape {self.table.shape}")
        if not self.table.min(initial=0) > -np.inf:
            raise MintalignError("a cost is NaN or minus infinity")
        self.frame_count, self.pdf_count = self.table.shape

    def part(self, first: int, last: int) -> "TableScores":
        return TableScores(self.table[first:last], self.scale)

    def bind(self, request: Request, *, optimistic: bool = False, first_pdf: int = 0) -> Callback:
        return _look_up.bind(self.table, request, first_pdf)


class JoinedScores(Scores):
    """Two sources for the same frames. The pdfs of `second` are numbered after those of `first`."""

    def __init__(self, first: Scores, second: Scores) -> None:
        if first.frame_count != second.frame_count:
            raise MintalignError(f"cannot join {first.frame_count} frames to {second.frame_count}")
        self.first, self.second, self.scale = first, second, first.scale
        self.frame_count, self.pdf_count = first.frame_count, first.pdf_count + second.pdf_count

    def part(self, first: int, last: int) -> "JoinedScores":
        return JoinedScores(self.first.part(first, last), self.second.part(first, last))

    def bind(self, request: Request, *, optimistic: bool = False, first_pdf: int = 0) -> Callback:
        second_pdf = first_pdf + self.first.pdf_count
        return _run_both.bind(
            self.first.bind(request, optimistic=optimistic, first_pdf=first_pdf),
            self.second.bind(request, optimistic=optimistic, first_pdf=second_pdf),
        )


class RoughScores(Scores):
    """Always the optimistic costs of `source`, for a pass whose path need not be the best."""

    def __init__(self, source: Scores) -> None:
        self.source, self.scale = source, source.scale
        self.frame_count, self.pdf_count = source.frame_count, source.pdf_count

    def part(self, first: int, last: int) -> "RoughScores":
        return RoughScores(self.source.part(first, last))

    def bind(self, request: Request, *, optimistic: bool = False, first_pdf: int = 0) -> Callback:
        return self.source.bind(request, optimistic=True, first_pdf=first_pdf)


@kernel
def _tabulate(request: Request, answer: Callback, frames: int, table: Floats, work: Floats) -> None:
    tiles = (frames + TILE - 1) // TILE
    for first in range(0, tiles, BATCH):
        count = min(BATCH, tiles - first)
        ask(request, answer, first, count, len(request.pdfs))
        for tile in range(count):
            frames_as_rows(request.out, tile, table, (first + tile) * TILE, work)


@kernel
def _follow(request: Request, answer: Callback, pdfs: Ints, costs: Floats) -> None:
    for first in range(0, len(pdfs), TILE):
        last, runs = min(first + TILE, len(pdfs)), 0
        for frame in range(first, last):
            if frame == first or pdfs[frame] != pdfs[frame - 1]:
                request.pdfs[runs] = pdfs[frame]
                runs += 1
        ask(request, answer, first // TILE, 1, runs)
        run = 0
        for frame in range(first, last):
            run += pdfs[frame] != request.pdfs[run]
            costs[frame] = request.out[0, run, frame - first]


@kernel
def _look_up(table: Floats, request: Request, first_pdf: int) -> None:
    for tile in range(request.extent[1]):
        first = (request.extent[0] + tile) * TILE
        for index in range(request.extent[2]):
            pdf = request.pdfs[index] - first_pdf
            if 0 <= pdf < table.shape[1]:
                for lane in range(TILE):
                    cost = table[min(first + lane, len(table) - 1), pdf]
                    request.out[tile, request.rows[index], lane] = cost


@kernel
def _run_both(first: Callback, second: Callback) -> None:
    simd.run(first)
    simd.run(second)
