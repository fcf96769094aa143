"""The model and features that all three of the Kaldi programs start from."""

from typing import NamedTuple

import numpy as np

from mintalign.acoustic.kaldi import mixtures_of
from mintalign.acoustic.mixtures import Mixtures
from mintalign.acoustic.scores import GmmScores
from mintalign.acoustic.transitions import TransitionTable
from mintalign.arrays import Floats
from mintalign.errors import InputError, MintalignError
from mintalign.formats.kaldi.model import GmmModel, parse_gmm_model
from mintalign.formats.kaldi.streams import read_input

_LARGEST_FEATURE = 1e12  # its square must fit single precision with room to spare


class ScaledModel(NamedTuple):
    stored: GmmModel
    table: TransitionTable
    mixtures: Mixtures
    scale: float

    @classmethod
    def read(cls, name: str, acoustic_scale: float) -> "ScaledModel":
        if acoustic_scale <= 0:
            raise MintalignError(f"--acoustic-scale must be positive, but is {acoustic_scale}")
        stored = parse_gmm_model(read_input(name), name)
        return cls(stored, TransitionTable.of(stored), mixtures_of(stored), acoustic_scale)

    def scores(self, key: str, features: Floats, source: str) -> GmmScores:
        if features.shape[1] != self.mixtures.dimension:
            raise InputError(
                source,
                f"{key} has {features.shape[1]} features a frame, but {self.stored.source} takes "
                f"{self.mixtures.dimension}; are deltas or a transform missing, or one too many?",
            )
        if not np.abs(features).max() < _LARGEST_FEATURE:
            raise InputError(source, f"{key} has a feature that is NaN, infinite or far too large")
        return GmmScores(self.mixtures, features, self.scale)


def ratio(total: float, frames: int) -> float:
    return total / frames if frames else float("nan")
