"""Gaussian mixtures as a source of scores."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mintalign.acoustic import gmm_kernels, quantised
from mintalign.acoustic.mixtures import Mixtures
from mintalign.arrays import Floats
from mintalign.errors import MintalignError
from mintalign.native import simd
from mintalign.native.kernel import Callback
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
