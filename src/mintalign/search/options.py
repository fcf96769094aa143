"""What a caller may choose about a search."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mintalign.errors import MintalignError

MEGABYTE = 1 << 20


class Variant(NamedTuple):
    """The choices that make one member of the compact-A* family out of the one engine.

    Attributes:
        bound: what is added to a token's cost for the frames still to come. `none` adds only what
            negative costs make necessary; `constant` is the cheapest step of any frame, for each
            frame; `merged` is the best way on through the graph with all states of a pdf merged.
        best_first: whether tokens leave the queue by priority, or frame by frame.
        containment: what happens past θ tokens. With `none`, θ is all that the budget holds.
        checkpoints: whether the path is kept only at every sqrt(T)th frame from the start.
    """

    bound: Literal["none", "constant", "merged"] = "none"
    best_first: bool = True
    bidirectional: bool = False
    containment: Literal["none", "depth-first", "earliest-first"] = "none"
    checkpoints: bool = False


VARIANTS = {
    "mint-ls+": Variant("merged", containment="earliest-first"),
    "mint-ls": Variant("merged", containment="depth-first"),
    "mint": Variant(),
    "mint-bound": Variant("constant"),
    "bidirectional": Variant(bidirectional=True),
    "bidirectional-bound": Variant("constant", bidirectional=True),
    "viterbi": Variant(best_first=False),
    "checkpoint-viterbi": Variant(best_first=False, checkpoints=True),
}
ALGORITHMS = tuple(VARIANTS)


@dataclass(frozen=True)
class SearchOptions:
    """Only `beam` and `in_pieces` can change the cost of the path found.

    Attributes:
        algorithm: one of ALGORITHMS.
        beam: if set, drop tokens this far above each frame's best, which gives up the guarantee.
        widen: whether a beam widens by itself if no path ends.
        memory: bytes for the queue, visited marks, back-pointers, bound table and score cache.
        theta: tokens that the queue and its visited marks may hold before containment begins.
        delta: best-first order resumes once the queue's frames lie within this many.
        in_pieces: cut a long input where a first pass is sure, and solve each piece exactly.
    """

    algorithm: str = "mint-ls+"
    beam: float | None = None
    widen: bool = True
    memory: int = 128 * MEGABYTE
    theta: int | None = None
    delta: int = 8
    in_pieces: bool = False

    def __post_init__(self) -> None:
        if self.algorithm not in VARIANTS:
            names = ", ".join(ALGORITHMS)
            raise MintalignError(f"there is no algorithm {self.algorithm!r}; choose from {names}")
        if self.beam is not None and not self.beam > 0:
            raise MintalignError(f"the beam must be above 0, but is {self.beam}")
        for name in ("memory", "theta", "delta"):
            if (getattr(self, name) or 0) < 0:
                raise MintalignError(f"{name} must not be negative")

    @property
    def variant(self) -> Variant:
        return VARIANTS[self.algorithm]
