"""The corpus joined into one long recording a speaker."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from benchmarks.harness import Inputs, Row, in_turn, needed
from benchmarks.kaldi_alignments import clips_in
from benchmarks.long import WIDE_BEAM, as_kaldi, joined, kaldi, ours, results, verdicts


def rows(inputs: Inputs) -> Iterator[Row]:
    needed("KALDI_BIN")
    folder, clips = inputs.scratch / "speakers", clips_in(inputs.corpus)
    speakers = [(who, list(own)) for who, own in groupby(clips, lambda c: c.name.split("-")[0])]
    chosen = speakers[:2] if inputs.quick else speakers
    recordings = [joined(own, folder / who / f"{who}.wav") for who, own in chosen]
    work = f"{len(recordings)} recordings, one a speaker"

    yield Row(f"{work}, `--exact`", ours=ours(folder, "--exact"))
    exact = results(folder)
    narrow, usage = in_turn(
        partial(kaldi, inputs, recordings, 10, 40), partial(ours, folder), rounds=2
    )
    costs = {name: result["cost"] for name, result in results(folder).items()}
    same = sum(abs(costs[name] - exact[name]["cost"]) < 0.01 for name in exact)
    yield Row(
        f"{work}, defaults", "Kaldi at beam 10", usage, narrow, 1, f"{same} cost as `--exact`"
    )

    usage, wide = ours(folder, *as_kaldi(inputs)), kaldi(inputs, recordings, WIDE_BEAM)
    for beam, peer in (10, narrow), (WIDE_BEAM, wide):
        found = verdicts(inputs, folder, recordings, beam)
        yield Row(f"{work}, `--plain`", f"Kaldi at beam {beam}", usage, peer, None, found)
