"""What Kaldi's transition ids stand for."""

from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Bools, Floats, Ints
from mintalign.formats.kaldi.model import GmmModel

# The scales with which Kaldi's recipes align
ACOUSTIC_SCALE = 0.1
TRANSITION_SCALE = 1.0
SELF_LOOP_SCALE = 0.1


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """Arrays by transition id. Id 0 is epsilon, and has pdf -1.

    Attributes:
        state: the transition state, counted from 1: a phone's HMM state with its pdfs.
        is_final: whether the transition leaves its phone.
    """

    pdf: Ints
    phone: Ints
    hmm_state: Ints
    state: Ints
    is_loop: Bools
    is_final: Bools
    log_probability: Floats

    @classmethod
    def of(cls, model: GmmModel) -> "TransitionTable":
        # Lay the topology's arcs end to end, so that each tuple owns one run of them.
        keys, degrees, loops, finals = [], [], [], []
        for phone, states in sorted(model.topology.items()):
            for number, (_, _, targets) in enumerate(states):
                keys.append(phone << 32 | number)
                degrees.append(len(targets))
                loops += [target == number for target in targets]
                finals += [target == len(states) - 1 for target in targets]
        phone_of, state_of, forward_pdf, loop_pdf = model.tuples.T
        kind = np.searchsorted(keys, phone_of.astype(np.int64) << 32 | state_of)
        degree = np.array(degrees)[kind]
        owner = np.repeat(np.arange(len(kind), dtype=np.int32), degree)
        arc = np.arange(len(owner)) + (np.cumsum(degrees)[kind] - np.cumsum(degree))[owner]
        is_loop = np.array(loops)[arc]
        return cls(
            pdf=np.insert(np.where(is_loop, loop_pdf[owner], forward_pdf[owner]), 0, -1),
            phone=np.insert(phone_of[owner], 0, 0),
            hmm_state=np.insert(state_of[owner], 0, 0),
            state=np.insert(owner + 1, 0, 0),
            is_loop=np.insert(is_loop, 0, False),
            is_final=np.insert(np.array(finals)[arc], 0, False),
            log_probability=np.insert(model.log_probabilities[1:], 0, 0),
        )

    @property
    def id_count(self) -> int:
        """The highest transition id."""
        return len(self.pdf) - 1

    def costs(
        self, transition_scale: float = TRANSITION_SCALE, self_loop_scale: float = SELF_LOOP_SCALE
    ) -> Floats:
        """Each id's cost. The choice to stay or leave takes one scale; where to go, the other."""
        log_probability = self.log_probability.astype(np.float64)
        staying = np.zeros(self.state[-1] + 1)
        staying[self.state[self.is_loop]] = np.exp(log_probability[self.is_loop])
        leaving = np.log(np.maximum(1 - staying, 1e-10))[self.state]
        forward = self_loop_scale * leaving + transition_scale * (log_probability - leaving)
        scaled = np.where(self.is_loop, self_loop_scale * log_probability, forward)
        return (-scaled).astype(np.float32)

    def to_kaldi_order(self, ids: Ints) -> Ints:
        """Put each state's forward transition before its self-loops: `1 1 2` becomes `2 1 1`."""
        lasts = np.flatnonzero(~self.is_loop[ids])
        return _swapped(ids, np.append(0, lasts + 1)[:-1], lasts)

    def from_kaldi_order(self, ids: Ints) -> Ints:
        """Put each state's forward transition after its self-loops, as it happens in time."""
        firsts = np.flatnonzero(~self.is_loop[ids])
        return _swapped(ids, firsts, np.append(firsts, len(ids))[1:] - 1)


def _swapped(ids: Ints, firsts: np.ndarray, lasts: np.ndarray) -> Ints:
    swapped = np.array(ids, np.int32)
    swapped[firsts], swapped[lasts] = swapped[lasts], swapped[firsts]
    return swapped
