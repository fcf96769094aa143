"""Sources of scores: Gaussian mixtures, a table, or two sources side by side."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mintalign.acoustic import gmm_kernels, quantised
from mintalign.acoustic.mixtures import Mixtures
from mintalign.arrays import Floats
from mintalign.errors import MintalignError
from mintalign.native import simd
from mintalign.native.kernel import Callback, kernel
from mintalign.scoring import TILE, Request, Scores


class Frames(Protocol):
    """A [frames, dimension] array, or anything that computes rows of one when it is sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


class GmmScores(Scores):
    """`-scale` times the log-likelihood of each frame, computed only where a search asks."""

    def __init__(self, mixtures: Mixtures, features: Frames, scale: float = 1.0) -> None:
        if len(features.shape) != 2 or features.shape[1] != mixtures.dimension:
            raise MintalignError(
                f"the features have shape {features.shape}, but the model takes "
                f"{mixtures.dimension} numbers a frame; were they made for another model?"
            )
        if not 0 <= scale < np.inf:
            raise MintalignError(f"the acoustic scale must not be negative, but is {scale}")
        self.mixtures, self.features, self.scale = mixtures, features, float(scale)
        self.frame_count, self.pdf_count = features.shape[0], mixtures.pdf_count

    def part(self, first: int, last: int) -> "GmmScores":
        if (first, last) == (0, self.frame_count):
            return self
        return GmmScores(self.mixtures, self.features[first:last], self.scale)

    def bind(self, request: Request, *, optimistic: bool = False, first_pdf: int = 0) -> Callback:
        if optimistic and quantised.applies_to(self.mixtures):
            return quantised.bind(self.mixtures, self._tiles, self.scale, request, first_pdf)
        return gmm_kernels.bind(self.mixtures, self._tiles, self.scale, request, first_pdf)

    @cached_property
    def _tiles(self) -> Floats:
        """The features as [tiles, dimension, TILE]."""
        rows = np.asarray(self.features[0 : self.frame_count], np.float32)
        if not np.isfinite(rows).all():
            raise MintalignError("the features hold a number that is NaN or infinite")
        whole, rest = divmod(len(rows), TILE)
        tiles = simd.aligned_empty((whole + 1, rows.shape[1], TILE), np.float32)
        by_frame = tiles.transpose(0, 2, 1)
        by_frame[:whole] = rows[: whole * TILE].reshape(by_frame[:whole].shape)
        by_frame[whole, :rest], by_frame[whole, rest:] = rows[whole * TILE :], 0
        return tiles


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
