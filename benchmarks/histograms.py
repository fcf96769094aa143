"""TECH beside compiled dynamic programming, on the paper's series and on speech."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import soundfile

from benchmarks.harness import MINTALIGN, Inputs, Row, Usage, run
from mintalign.arrays import Doubles
from mintalign.features.kaldi import kaldi_front_end
from mintalign.formats.audio import array_audio
from mintalign.native.kernel import kernel
from mintalign.search.tech import ALGORITHMS, segment_series
from mintalign.search.tech.costs import PieceCosts, piece_cost, squared_errors

_PEER = "compiled dynamic programming"


def rows(inputs: Inputs) -> Iterator[Row]:
    generator = np.random.default_rng(0)
    kinds = {
        "integers from 0 to 50": generator.integers(0, 51, (1010, 1)).astype(float),
        "steps of a random walk": generator.normal(size=(1010, 1)).cumsum(axis=0),
    }
    for kind, series in kinds.items():
        for pieces in (100,) if inputs.quick else (10, 100, 500, 900):
            yield from _compare(f"1,010 {kind} in {pieces} pieces", series, pieces, ALGORITHMS)

    paths = sorted(inputs.sample.glob("*/*.flac"))[: 40 if inputs.quick else None]
    samples = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in paths])
    frames = kaldi_front_end({}, cmvn=None).features(array_audio(samples[:400_000], 16000))
    speech = frames[:2000].astype(float)
    yield from _compare("20 s of MFCCs in 200 pieces", speech, 200, ALGORITHMS[:2])

    recording, output = inputs.scratch / "long.wav", inputs.scratch / "long.TextGrid"
    soundfile.write(recording, samples, 16000)
    command = [*MINTALIGN, "segment", recording, "-o", output, "--overwrite"]
    yield Row(f"mintalign segment, {len(samples) / 16000 / 60:.0f} minutes", ours=run(command))


def _compare(work: str, series: Doubles, pieces: int, algorithms: tuple[str, ...]) -> Iterator[Row]:
    theirs, expected = _timed(partial(dynamic_programming, series, pieces))
    for algorithm in algorithms:
        ours, cost = _timed(lambda a=algorithm: segment_series(series, pieces, algorithm=a).cost)
        same = math.isclose(cost, expected, rel_tol=1e-7, abs_tol=1e-9)
        agreement = "same cost" if same else f"cost {cost} against {expected}"
        yield Row(f"{algorithm}: {work}", _PEER, ours, theirs, agreement=agreement)


def _timed(solve: Callable[[], float]) -> tuple[Usage, float]:
    """The faster of two runs, since the first may compile."""
    seconds = []
    for _ in range(2):
        began = time.process_time()
        cost = solve()
        seconds.append(time.process_time() - began)
    return Usage(min(seconds)), cost


def dynamic_programming(series: Doubles, pieces: int) -> float:
    """The least cost, filling only the cells that leave room for the other pieces."""
    best = np.full((pieces + 1, len(series) - pieces + 1), math.inf)
    best[0, 0] = 0
    _fill(squared_errors(series), best)
    return float(best[-1, -1])


@kernel
def _fill(costs: PieceCosts, best: Doubles) -> None:
    rows, columns = best.shape
    for row in range(1, rows):
        for column in range(columns - 1 if row == rows - 1 else 0, columns):
            least = math.inf
            for parent in range(column + 1 if row > 1 else 1):
                cost = piece_cost(costs, row - 1 + parent, row + column)
                least = min(least, best[row - 1, parent] + cost)
            best[row, column] = least
