"""Running the command as users do, on corpora made from the example recording."""

import io
import logging
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import soundfile
from support import ROOT

from mintalign.cli.main import dispatch
from mintalign.cli.process import exit_status
from mintalign.cli.terminal import show_notes

EXAMPLE = ROOT / "data" / "example.wav"
TEXT = (ROOT / "data" / "example.txt").read_text("utf-8").strip()
COMMAND = [sys.executable, "-m", "mintalign"]


def mintalign(*arguments, status=0, **how):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **how
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def call(*arguments, status=0):
    """The same in this process, which spares the start-up. Returns what was printed."""
    output, notes = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    logger = logging.getLogger("mintalign")
    before = logger.handlers, logger.level, logger.propagate
    try:
        with redirect_stdout(output), redirect_stderr(notes):
            show_notes()
            returned = exit_status(lambda: dispatch(list(map(str, arguments))))
    finally:
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)
    assert returned == status, notes.getvalue()
    output.flush()
    return SimpleNamespace(stdout=output.buffer.getvalue().decode(), stderr=notes.getvalue())


def started(*arguments, **how):
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **how
        )
    finally:
        signal.signal(signal.SIGINT, before)


def record(path, number=0, text=TEXT):
    """The example, a little different for each number, with its transcript beside it."""
    samples, rate = soundfile.read(EXAMPLE)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples[7 * number % 400 :] / (1 + number % 5), rate)
    if text is not None:
        path.with_suffix(".txt").write_text(text, "utf-8")
    return path


def make_corpus(folder, **counts):
    """So many recordings for each speaker."""
    for speaker, count in counts.items():
        for number in range(count):
            record(folder / speaker / f"{number:03}.wav", number + len(speaker))
    return folder


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def wait_for(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
