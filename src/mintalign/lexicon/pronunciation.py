"""What a lexicon says about one way to say a word."""

from typing import NamedTuple


class Pronunciation(NamedTuple):
    """Phones under the model's own names, and costs as negative log-probabilities.

    The four silence costs are paid for having, or not having, the optional pause on that side.
    """

    phones: tuple[str, ...]
    cost: float = 0.0
    pause_after: float = 0.0
    no_pause_after: float = 0.0
    pause_before: float = 0.0
    no_pause_before: float = 0.0
