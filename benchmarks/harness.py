"""What all benchmarks share: their inputs, a way to time a process, and a row of the table."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

MINTALIGN = (sys.executable, "-m", "mintalign")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Unavailable(Exception):
    """A peer or a corpus is missing, so the rest of a module's rows are left out."""


@dataclass(frozen=True)
class Inputs:
    """Attributes:
    shared: the reference material.
    corpus: speech with transcripts, a folder a chapter; LibriSpeech test-clean for the docs.
    scratch: an empty folder for this module.
    quick: whether to cut the slow rows short.
    """

    shared: Path
    corpus: Path
    scratch: Path
    quick: bool = False

    @property
    def librispeech(self) -> Path:
        return self.shared / "kaldi/librispeech-5h"

    @property
    def sample(self) -> Path:
        return self.shared / "speech/librispeech-55min"


def needed(variable: str) -> Path:
    """The path in KALDI_BIN, KALDI_ROOT, HTK_BIN or MFA_ENGLISH."""
    if not os.environ.get(variable):
        raise Unavailable(f"${variable} is not set")
    return Path(os.environ[variable])


@dataclass(frozen=True)
class Usage:
    """Seconds of CPU time in all processes, elapsed seconds, and the largest process's peak."""

    cpu: float
    wall: float = 0.0
    peak_mb: float = 0.0

    def __add__(self, later: "Usage") -> "Usage":
        return Usage(self.cpu + later.cpu, self.wall + later.wall, max(self.peak_mb, later.peak_mb))


@dataclass(frozen=True)
class Row:
    """`target` is the least that `theirs.cpu / ours.cpu` should be. A row may have no peer."""

    work: str
    peer: str = ""
    ours: Usage | None = None
    theirs: Usage | None = None
    target: float | None = None
    agreement: str = ""


def run(
    command: str | Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Usage:
    """Time a command, or a shell pipeline, with Kaldi on the path and one BLAS thread."""
    words = ["bash", "-o", "pipefail", "-c", command] if isinstance(command, str) else command
    path = os.pathsep.join(filter(None, [os.environ["PATH"], os.environ.get("KALDI_BIN")]))
    variables = {**os.environ, **_ONE_THREAD, "PATH": path, **(env or {})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as figures:
        began = time.perf_counter()
        # A child's peak memory starts from its parent's, so a small process starts the command.
        timed = [sys.executable, "-S", "-c", _TIMER, figures.name, *map(str, words)]
        status = subprocess.call(timed, cwd=cwd, env=variables, stdout=log, stderr=log)
        wall = time.perf_counter() - began
        if status not in statuses:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode(errors='replace')[-2000:]}")
        cpu, peak_kb = map(float, figures.read().split())
    return Usage(cpu, wall, peak_kb / 1024)


def in_turn(*jobs: Callable[[], Usage], rounds: int = 3) -> list[Usage]:
    """Each job's quickest run. They take turns, so that a busy spell favours none of them."""
    runs = zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)
    return [min(usages, key=lambda usage: usage.wall) for usages in runs]


def align_afresh(audio: Path, output: Path, *options: str | Path, jobs: int = 1) -> Usage:
    """`mintalign align`, with nothing to resume."""
    shutil.rmtree(output, ignore_errors=True)
    command = *MINTALIGN, "align", audio, "-o", output, "--jobs", str(jobs), *options
    return run(command, statuses=(0, 3))


_TIMER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=open(sys.argv[1], "w"), flush=True)
sys.exit(os.waitstatus_to_exitcode(status))
"""
