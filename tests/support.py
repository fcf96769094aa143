"""Where tests find real models and Kaldi's programs. Without them a test skips, except in CI."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("MINTALIGN_SHARED", ROOT.parent / "shared"))


def unavailable(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared(relative):
    """A path under the reference material."""
    path = SHARED / relative
    if not path.exists():
        unavailable(path)
    return path


def from_environment(name):
    """The path in a variable such as KALDI_BIN, KALDI_ROOT or MFA_ENGLISH."""
    value = os.environ.get(name)
    if not value or not Path(value).exists():
        unavailable(f"${name}")
    return Path(value)


def program(name):
    found = shutil.which(name)
    if found is None:
        unavailable(name)
    return found


def kaldi_environment():
    """Variables under which Kaldi's programs are found, after this Python's own."""
    folders = sysconfig.get_path("scripts"), os.environ["PATH"], str(from_environment("KALDI_BIN"))
    path = os.pathsep.join(folders)
    return {**os.environ, "PATH": path, "LC_ALL": "C"}


def kaldi(command, cwd=None):
    """Run a pipeline of Kaldi's programs and return its output as bytes."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=cwd,
        env=kaldi_environment(),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return done.stdout
