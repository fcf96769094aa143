"""Kaldi's pitch features (Ghahremani et al., 2014): a track, and the columns made from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.features.dynamics import difference
from mintalign.features.framing import Framing
from mintalign.features.pitch_tracker import PitchTracker
from mintalign.features.settings import Settings

_COLUMNS = {
    "add-pov-feature": True,
    "add-normalized-log-pitch": True,
    "add-delta-pitch": True,
    "add-raw-log-pitch": False,
}


@dataclass(frozen=True, eq=False)
class Pitch:
    """compute-kaldi-pitch-feats, then process-kaldi-pitch-feats with no noise added.

    Attributes:
        chosen: which to keep of voicing, normalised log pitch, its slope, and log pitch.
        scales, offsets: of those four.
        context: the frames before and after that the pitch is normalised over.
    """

    tracker: PitchTracker
    chosen: tuple[int, ...]
    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    context: tuple[int, int]
    delta_window: int

    @classmethod
    def of(cls, settings: Settings, framing: Framing) -> "Pitch":
        """From the options of both programs. `framing` is that of the cepstra."""
        added = [settings.flag(name, default) for name, default in _COLUMNS.items()]
        if not any(added):
            raise settings.error("add-pov-feature", "leaves no pitch feature")
        scales = {"pov-scale": 2, "pitch-scale": 2, "delta-pitch-scale": 10}
        before, after = (
            settings.integer(f"normalization-{side}-context", 75, 0, 1000)
            for side in ("left", "right")
        )
        pitch = cls(
            PitchTracker.of(settings, framing),
            tuple(np.flatnonzero(added).tolist()),
            (*(settings.number(name, default, -1e3, 1e3) for name, default in scales.items()), 1),
            (settings.number("pov-offset", 0, -1e3, 1e3), 0, 0, 0),
            (before, after),
            settings.integer("delta-window", 2, 1, 100),
        )
        settings.refuse_the_rest(("delta-pitch-noise-stddev", "srand"))
        return pitch

    def __call__(self, samples: Callable[[], Iterable[Floats]]) -> Floats:
        """[frames, len(chosen)]"""
        correlation, hertz = self.tracker.track(samples)
        log_pitch = np.log(hertz)
        voicing = (1.0001 - np.clip(correlation, -1, 1)) ** 0.15 - 1
        weight = _probability_of_voicing(correlation)
        usual = self._sum_nearby(weight * log_pitch) / self._sum_nearby(weight)
        slope = difference(log_pitch.astype(np.float32), self.delta_window)
        columns = voicing, log_pitch - usual, slope, log_pitch
        scaled = [
            columns[index] * self.scales[index] + self.offsets[index] for index in self.chosen
        ]
        return np.stack(scaled, axis=1, dtype=np.float32)

    def _sum_nearby(self, values: Doubles) -> Doubles:
        before, after = self.context
        totals = np.cumsum(np.pad(values, (before + 1, after)))
        return totals[before + 1 + after :] - totals[: len(values)]


def _probability_of_voicing(correlation: Doubles) -> Doubles:
    """The paper's fit to labelled speech."""
    size = np.minimum(np.abs(correlation), 1)
    log_odds = 4.8 * size - 5.2 - 2 * np.exp(-10 * size)
    log_odds += 5.4 * np.exp(7.5 * (size - 1)) + 4.2 * np.exp(20 * (size - 1))
    return 1 / (1 + np.exp(-log_odds))
