"""Ctrl-C, kills, closed pipes and full disks leave whole files or none, and a telling status."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from commands import COMMAND, EXAMPLE, contents, make_corpus, mintalign, started, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("corpus"), ann=10, bertha=150)


@pytest.fixture(scope="module")
def whole(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    mintalign("align", corpus, "-o", folder, "-j", 1)
    return contents(folder)


def under_way(corpus, folder, *arguments):
    process = started("align", corpus, "-o", folder, *arguments, start_new_session=True)
    wait_for(lambda: any(folder.glob("*/*.TextGrid")), process)
    return process, psutil.Process(process.pid).children()


def assert_resumes(corpus, folder, whole):
    partial = {name: data for name, data in contents(folder).items() if name.endswith("TextGrid")}
    assert partial.items() < whole.items()
    assert f"({len(partial)} already done)" in mintalign("align", corpus, "-o", folder).stderr
    assert contents(folder) == whole


@pytest.mark.parametrize(
    ("victim", "number", "status", "last_words"),
    [
        ("group", signal.SIGINT, 130, "Interrupted.\n"),
        ("parent", signal.SIGTERM, 143, ""),
        ("parent", signal.SIGKILL, -9, ""),
        ("worker", signal.SIGKILL, 1, "error: a worker was killed"),
    ],
)
def test_a_stopped_run_leaves_no_worker_and_resumes(
    corpus, whole, tmp_path, victim, number, status, last_words
):
    process, workers = under_way(corpus, tmp_path, "-j", 2)
    os.kill(
        {"group": -process.pid, "parent": process.pid, "worker": workers[0].pid}[victim], number
    )
    notes = process.communicate(timeout=60)[1]  # ends only when the workers have gone too
    assert process.returncode == status
    assert notes.startswith(last_words)
    assert notes.count("\n") == bool(last_words)
    assert_resumes(corpus, tmp_path, whole)


def test_an_interrupted_joined_file_is_not_written(corpus, tmp_path):
    process = started("align", corpus, "-o", tmp_path / "all.ctm", "-j", 1)
    wait_for(lambda: any(path.stat().st_size for path in tmp_path.iterdir()), process)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert (process.returncode, contents(tmp_path)) == (130, {})


def test_a_closed_pipe_ends_quietly(corpus):
    process = started("align", corpus, "-f", "json", stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait(60)) == ("", 141)


def test_a_full_standard_output():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "align", EXAMPLE], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error: output: No space left on device\n")


@pytest.mark.parametrize("room", [1000, 9000])  # runs out in a TextGrid; in the journal
def test_a_full_disk(corpus, whole, tmp_path, room):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = mintalign("align", corpus, "-o", tmp_path, status=1, preexec_fn=limit)
    assert done.stderr.endswith("cannot be written: File too large\n")
    assert done.stderr.count("\n") == 1
    mintalign("align", corpus, "-o", tmp_path)
    assert contents(tmp_path) == whole


def test_dask_outlives_a_killed_worker(corpus, whole, tmp_path):
    from distributed import Client, LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=2, local_directory=tmp_path, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())
        folder = tmp_path / "out"
        process = started(
            *("align", corpus.name, "-o", folder, "--scheduler", cluster.scheduler_address),
            cwd=corpus.parent,
        )
        wait_for(lambda: any(folder.glob("*/*.TextGrid")), process)
        os.kill(victim, signal.SIGKILL)
        assert len(list(folder.glob("*/*.TextGrid"))) < 160
        notes = process.communicate(timeout=200)[1]
        assert process.returncode == 0, notes
        assert not any("mintalign" in name for name in cluster.scheduler.worker_plugins)
    assert contents(folder) == whole
