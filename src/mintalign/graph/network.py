"""A directed graph of words: what may be said, before any model is chosen."""

from typing import Any

from mintalign.acoustic.model import ENTRY, EXIT, PhoneHmm, Transition

START = 0
END = 1

NO_FRAMES = PhoneHmm("", (), (Transition(ENTRY, EXIT, 0.0),))


class Network:
    """Nodes that each hold one pronunciation or none, joined by arcs. Loops are allowed.

    Paths run from START to END, two null nodes that every network has. A node's cost is a
    pronunciation cost and an arc's is a language cost; both are negative log-probabilities.

    Attributes:
        phones, costs, labels: one entry for each node. A label is the caller's own.
        fixed_hmms: the HMM of each node that does not take its HMMs from the model.
        arcs: source, target and cost.
    """

    def __init__(self) -> None:
        self.phones: list[tuple[str, ...]] = [(), ()]
        self.costs: list[float] = [0.0, 0.0]
        self.labels: list[Any] = [None, None]
        self.fixed_hmms: dict[int, PhoneHmm] = {}
        self.arcs: list[tuple[int, int, float]] = []

    def add_word(self, phones: tuple[str, ...], cost: float = 0.0, label: Any = None) -> int:
        """Add one pronunciation of a word, and return its node."""
        self.phones.append(phones)
        self.costs.append(cost)
        self.labels.append(label)
        return len(self.phones) - 1

    def add_null(self) -> int:
        """Add a node that takes no time. Phones on its two sides are each other's neighbours."""
        return self.add_word(())

    def add_filler(self, hmm: PhoneHmm, seen_as: str, label: Any = None) -> int:
        """Add a node with an HMM of its own, which its neighbours take for the phone `seen_as`."""
        node = self.add_word((seen_as,), 0.0, label)
        self.fixed_hmms[node] = hmm
        return node

    def add_arc(self, source: int, target: int, cost: float = 0.0) -> None:
        """No arc may enter START or leave END."""
        self.arcs.append((source, target, cost))
