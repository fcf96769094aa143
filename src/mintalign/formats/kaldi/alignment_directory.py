"""An alignment directory, as steps/align_si.sh and steps/align_fmllr.sh leave one."""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from mintalign.arrays import Ints
from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_bytes, replacing
from mintalign.formats.kaldi.objects import array_bytes, integers_bytes
from mintalign.formats.kaldi.shelf import Shelf

USUAL_JOBS = 4  # the default of Kaldi's scripts

_COMPANIONS = (
    *("tree", "final.occs", "final.mat", "full.mat"),
    *("splice_opts", "cmvn_opts", "delta_opts"),
)
_JOB_FILE = re.compile(r"ali\.\d+\.gz|trans\.\d+")


def write_alignment_directory(
    folder: PathLike,
    model_file: Path,
    phone_ids: Mapping[str, int],
    speakers: Mapping[str, str],
    alignments: Iterable[tuple[str, Ints]],
    transforms: Mapping[str, np.ndarray] | None = None,
    *,
    jobs: int = USUAL_JOBS,
) -> None:
    """Write what Kaldi's training scripts read, in place of any earlier alignments there.

    Args:
        speakers: utt2spk of the whole data directory, which decides how Kaldi splits it into jobs.
        alignments: utterances and their transition ids, in any order. Some may be left out.
        transforms: each speaker's fMLLR matrix, looked at only once `alignments` is used up.
        jobs: how many parts to write, if there are that many speakers.
    """
    target = Path(folder)
    if target.resolve() == model_file.parent.resolve():
        raise InputError(target, "is the model's own folder; name another for the alignments")
    with closing(Shelf()) as shelf:
        for utterance, ids in alignments:
            shelf.put(utterance, ids)
        parts = split_speakers(speakers, jobs)
        _remove_earlier(target)
        utterances = sorted(speakers)
        for job, part in enumerate(parts, 1):
            members = set(part)
            own = (utterance for utterance in utterances if speakers[utterance] in members)
            _write_alignments(target / f"ali.{job}.gz", own, shelf)
            if transforms:
                _write(target / f"trans.{job}", _transform_archive(sorted(part), transforms))
    copies = {name: model_file.with_name(name) for name in _COMPANIONS}
    copies |= {"final.mdl": model_file, "final.alimdl": model_file.with_suffix(".alimdl")}
    for name, original in copies.items():
        if original.exists():
            _write(target / name, read_bytes(original))
    phones = "".join(f"{name} {phone}\n" for name, phone in phone_ids.items())
    _write(target / "phones.txt", phones.encode())
    _write(target / "num_jobs", b"%d\n" % len(parts))  # last: without it no script starts


def split_speakers(speakers: Mapping[str, str], jobs: int) -> list[list[str]]:
    """The speakers of each job, as utils/split_data.sh shares them out."""
    sizes = Counter(speakers[utterance] for utterance in sorted(speakers))
    names, before = list(sizes), [0, *accumulate(sizes.values())]
    jobs = max(1, min(jobs, len(names)))
    cuts = [-(-job * len(names) // jobs) for job in range(jobs + 1)]

    def imbalance(index: int, cut: int) -> int:
        return abs(before[cuts[index - 1]] + before[cuts[index + 1]] - 2 * before[cut])

    # Each job offers its last speaker to the next job, then its first to the one before.
    offers = [(job + side, step) for job in range(jobs) for side, step in ((1, -1), (0, 1))]
    settled = None
    while settled != cuts:
        settled = cuts.copy()
        for index, step in offers:
            cut = cuts[index] + step
            is_possible = 0 < index < jobs and cuts[index - 1] <= cut <= cuts[index + 1]
            if is_possible and imbalance(index, cut) < imbalance(index, cuts[index]):
                cuts[index] = cut
    return [names[first:last] for first, last in pairwise(cuts)]


def _remove_earlier(folder: Path) -> None:
    """A final.mat or a trans.1 left by another model would change the features in training."""
    (folder / "num_jobs").unlink(missing_ok=True)
    for path in list(folder.glob("*")):
        if path.name in (*_COMPANIONS, "final.alimdl") or _JOB_FILE.fullmatch(path.name):
            path.unlink()


def _write_alignments(path: Path, utterances: Iterable[str], shelf: Shelf) -> None:
    with (
        replacing(path) as draft,
        draft.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as archive,
    ):
        for utterance in utterances:
            if (ids := shelf.get(utterance)) is not None:
                archive.write(f"{utterance} ".encode() + integers_bytes(ids, binary=True))


def _transform_archive(speakers: list[str], transforms: Mapping[str, np.ndarray]) -> bytes:
    """A speaker with too little speech for a transform gets the identity, as in Kaldi."""
    identity = np.eye(*next(iter(transforms.values())).shape)
    return b"".join(
        f"{speaker} ".encode() + array_bytes(transforms.get(speaker, identity), binary=True)
        for speaker in speakers
    )


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)
