"""What a search returns."""

from dataclasses import dataclass, field

import numpy as np

from mintalign.arrays import Doubles, Floats, Ints
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.results import Guarantee


@dataclass
class Effort:
    """The work of all passes together. A score is one pdf in one frame.

    `lower_bound` is the cost of the merged graph's best path, if the search worked that out.
    """

    tokens_expanded: int = 0
    scores_computed: int = 0
    optimistic_scores: int = 0
    peak_queue: int = 0
    lower_bound: float | None = None

    def add(self, other: "Effort") -> None:
        self.tokens_expanded += other.tokens_expanded
        self.scores_computed += other.scores_computed
        self.optimistic_scores += other.optimistic_scores
        self.peak_queue = max(self.peak_queue, other.peak_queue)


@dataclass(frozen=True, eq=False)
class Path:
    """Attributes:
    arcs: the graph's arcs in the order taken, non-emitting ones too.
    cost: of the arcs, the frames and the final state.
    emissions: [frames] the score of each frame.
    """

    arcs: Ints
    cost: float
    emissions: Floats
    guarantee: Guarantee = "exact"
    stats: Effort = field(default_factory=Effort)

    def states(self, graph: Graph) -> Ints:
        """The state that emits each frame."""
        return graph.emitting_states(self.arcs)

    def frame_costs(self, graph: Graph) -> Doubles:
        """Each frame's score with the arcs that lead to it. The last frame's takes all the rest."""
        emits = graph.pdf[graph.target[self.arcs]] != NON_EMITTING
        so_far = graph.cost[self.arcs].cumsum(dtype=np.float64)[emits]
        so_far += self.emissions.cumsum(dtype=np.float64)
        so_far[-1:] = self.cost
        so_far[1:] -= so_far[:-1].copy()
        return so_far
