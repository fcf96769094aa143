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


class Pauses(NamedTuple):
    """The phones that an optional pause can be, and its costs at a transcript's two ends.

    An infinite cost, here or in a Pronunciation, forbids that choice.
    """

    between: tuple[str, ...] = ()
    start: tuple[str, ...] = ()
    end: tuple[str, ...] = ()
    pause_at_start: float = 0.0
    no_pause_at_start: float = 0.0
    pause_at_end: float = 0.0
    no_pause_at_end: float = 0.0


class PauseProbabilities(NamedTuple):
    """What a model says about pauses, for the words whose dictionary does not."""

    after: float = 0.5
    at_start: float = 0.5
    end_correction: float = 1.0
    no_pause_end_correction: float = 1.0
