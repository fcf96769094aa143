"""Where frames lie in a recording: the one home of arithmetic on frames, samples and seconds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mintalign.arrays import Doubles, Floats, Longs


@dataclass(frozen=True)
class Framing:
    """Windows of `window` samples, one every `shift` samples.

    `edges` says what happens at the ends: "snip" keeps whole windows only, "mirror" centres each
    window on its step and reflects the audio, and "zeros" pads the last window.
    """

    sample_rate: int
    window: int
    shift: int
    edges: Literal["snip", "mirror", "zeros"] = "snip"

    @property
    def period(self) -> float:
        """Seconds from one frame to the next."""
        return self.shift / self.sample_rate

    @property
    def first_sample(self) -> int:
        """Where the first window begins."""
        return self.shift // 2 - self.window // 2 if self.edges == "mirror" else 0

    def count(self, samples: int) -> int:
        """The frames in so many samples."""
        if self.edges == "mirror":
            return (samples + self.shift // 2) // self.shift
        if self.edges == "zeros":
            return 1 + max(-((self.window - samples) // self.shift), 0)
        return max((samples - self.window) // self.shift + 1, 0)

    def centres(self, frames: ArrayLike) -> Doubles:
        """The time of the middle of each frame, in seconds."""
        samples = np.asarray(frames, np.float64) * self.shift + self.first_sample + self.window / 2
        return samples / self.sample_rate

    def boundaries(
        self, frames: ArrayLike, frame_count: int | None = None, duration: float | None = None
    ) -> Doubles:
        """When each frame begins: midway from the centre of the one before it to its own.

        Given `frame_count` and `duration`, the first and last frames stretch to the audio's ends.
        """
        positions = np.asarray(frames, np.float64)
        seconds = self.centres(positions - 0.5)
        if frame_count is None or duration is None:
            return seconds
        inside = np.where(positions <= 0, 0.0, np.clip(seconds, 0.0, duration))
        return np.where(positions >= frame_count, duration, inside)

    def frames_at(self, seconds: ArrayLike) -> Longs:
        """The frame that begins nearest to each time, never below 0."""
        frames = (np.asarray(seconds, np.float64) - self.boundaries(0)) / self.period
        return np.maximum(np.rint(frames), 0).astype(np.int64)

    def runs(self, blocks: Iterable[Floats]) -> Iterator[tuple[Floats, int]]:
        """Regroup samples into runs, each with the number of windows that start at its start."""
        padding: Literal["constant", "symmetric"] = (
            "constant" if self.edges == "zeros" else "symmetric"
        )
        held = np.empty(0, np.float32)
        held_from = done = 0  # the position of `held`, and the windows yielded so far
        for block, is_last in _marking_last(blocks):
            held = np.concatenate([held, block]) if len(held) else block
            end = held_from + len(held)
            start = self.first_sample + done * self.shift
            count = self.count(end) - done
            if not is_last:  # wait for whole windows, and for all that the start reflects
                whole = (end - start - self.window) // self.shift + 1 if end >= -start else 0
                count = min(count, whole)
            if count > 0:
                stop = start + (count - 1) * self.shift + self.window
                before, after = max(-start, 0), max(stop - end, 0)
                run = np.pad(held, (before, after), padding) if before or after else held
                yield run[start + before - held_from :], count
                done += count
            # A spare window stays behind, since the end of the audio may have to be reflected.
            keep_from = min(self.first_sample + done * self.shift, end - self.window)
            if keep_from > self.window + held_from:
                held, held_from = held[keep_from - held_from :], keep_from


def _marking_last(blocks: Iterable[Floats]) -> Iterator[tuple[Floats, bool]]:
    previous = None
    for block in filter(len, blocks):
        if previous is not None:
            yield previous, False
        previous = block
    if previous is not None:
        yield previous, True
