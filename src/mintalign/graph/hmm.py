"""The composite HMM that every task builds and every search reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError

NON_EMITTING = -1


@dataclass(frozen=True, eq=False)
class Graph:
    """States that emit, joined by arcs that cost.

    A path leaves `start`, which emits nothing, and takes one frame each time that it enters an
    emitting state. States may come in any order, and costs may be negative. Builders keep what
    states and arcs mean in arrays of their own, under the same numbers.

    Attributes:
        pdf: [states] the score that each state emits, or NON_EMITTING.
        final: [states] the cost of ending in each state; infinite where a path may not end.
        source, target, cost: [arcs], in any order. Where paths into a state tie, the one from
            the lower-numbered emitting state wins.
    """

    pdf: Ints
    final: Floats
    source: Ints
    target: Ints
    cost: Floats
    start: int = 0

    @classmethod
    def from_arrays(
        cls,
        *,
        pdf: ArrayLike,
        final: ArrayLike,
        source: ArrayLike,
        target: ArrayLike,
        cost: ArrayLike,
        start: int = 0,
    ) -> "Graph":
        """Convert the arrays to the types that kernels take."""
        pdfs, sources, targets = (np.ascontiguousarray(a, np.int32) for a in (pdf, source, target))
        finals, costs = (np.ascontiguousarray(a, np.float32) for a in (final, cost))
        return cls(pdfs, finals, sources, targets, costs, int(start))

    @property
    def state_count(self) -> int:
        return len(self.pdf)

    def emitting_states(self, arcs: Ints) -> Ints:
        """The state that emits each frame of a path."""
        visited = self.target[arcs]
        return visited[self.pdf[visited] != NON_EMITTING]

    def __post_init__(self) -> None:
        # Kernels check no bounds, so this is where a wrong index must stop.
        arcs = self.source.shape
        if self.pdf.ndim != 1 or self.final.shape != self.pdf.shape:
            raise MintalignError(f"graph has {self.pdf.shape} pdfs but {self.final.shape} finals")
        if len(arcs) != 1 or not arcs == self.target.shape == self.cost.shape:
            raise MintalignError("graph has arc arrays of different lengths")
        if not 0 <= self.start < self.state_count or self.pdf[self.start] != NON_EMITTING:
            raise MintalignError("graph must start in a state that emits nothing")
        for states in (self.source, self.target):
            if states.min(initial=0) < 0 or states.max(initial=0) >= self.state_count:
                raise MintalignError("graph has an arc to or from a state that it lacks")
        if self.pdf.min() < NON_EMITTING:
            raise MintalignError("graph has a negative pdf")
        if not (self.cost.min(initial=0) > -np.inf and self.final.min() > -np.inf):
            raise MintalignError("graph has a cost that is NaN or minus infinity")
