"""Features that look at neighbouring frames: splicing, LDA and differences."""

from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.features.products import SlidingProduct


def regression(window: int) -> Doubles:
    """The weights that give a slope over `window` frames on each side."""
    lags = np.arange(-window, window + 1.0)
    return lags / (lags @ lags)


def repeat_edges(frames: Floats, before: int, after: int) -> Floats:
    return frames.take(np.arange(-before, len(frames) + after), 0, mode="clip")


@dataclass(frozen=True, eq=False)
class Projection:
    """One matrix over a frame and its neighbours. Kaldi's deltas, splicing and LDA are all such."""

    product: SlidingProduct
    before: int
    after: int

    @property
    def dimension(self) -> int:
        return self.product.outputs

    @property
    def reach(self) -> int:
        return max(self.before, self.after)

    def __call__(self, statics: Floats) -> Floats:
        padded = repeat_edges(statics, self.before, self.after)
        return self.product.slide(padded, statics.shape[1], len(statics))


@dataclass(frozen=True, eq=False)
class Differences:
    """Orders of differences, each taken from the one before it with its edges repeated.

    Attributes:
        windows: the frames on each side, for each order.
        simple: whether to use only the two outermost frames.
        drop_last_static: HTK's `_N`.
        column_order: a last reordering, which brings together the columns of each of HTK's streams.
    """

    width: int
    windows: tuple[int, ...] = ()
    simple: bool = False
    drop_last_static: bool = False
    column_order: tuple[int, ...] | None = None

    @property
    def dimension(self) -> int:
        return self.width * (1 + len(self.windows)) - self.drop_last_static

    @property
    def reach(self) -> int:
        return sum(self.windows)

    def __call__(self, statics: Floats) -> Floats:
        orders = [statics]
        for window in self.windows:
            orders.append(difference(orders[-1], window, self.simple))
        if self.drop_last_static:
            orders[0] = statics[:, :-1]
        features = np.concatenate(orders, axis=1)
        return features.take(self.column_order, 1) if self.column_order else features


def difference(frames: Floats, window: int, simple: bool = False) -> Floats:
    padded, count = repeat_edges(frames, window, window), len(frames)
    if simple:
        return (padded[2 * window :] - padded[:count]) / np.float32(2 * window)
    slope = np.zeros_like(frames)
    for lag, weight in enumerate(regression(window)[window + 1 :].tolist(), 1):
        slope += weight * (padded[window + lag :][:count] - padded[window - lag :][:count])
    return slope
