"""Corpus runs from Python, with a task that only tells what it was given."""

import threading

import numpy as np
import pytest
from commands import make_corpus
from sample_tasks import MeanOfSpeaker, doubled

from mintalign.loading.model import load_model
from mintalign.tasks.corpus.find import find_corpus
from mintalign.tasks.corpus.pool import Job, Workers, open_pool
from mintalign.tasks.corpus.run import run_corpus


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return find_corpus(make_corpus(tmp_path_factory.mktemp("corpus"), ann=5, bertha=2))


def test_statistics_cover_the_whole_speaker_whatever_is_asked_for(corpus):
    task, fractions = MeanOfSpeaker(load_model()), []
    outcomes = run_corpus(corpus, task, Workers(1), only={"ann/003"}, progress=fractions.append)
    ((name, mean),) = [(outcome.name, outcome.result) for outcome in outcomes]
    recordings = corpus.speakers[0].recordings
    statics = [task.model.front_end.statics(each.audio(), plain=True) for each in recordings]
    assert name == "ann/003"
    assert mean == pytest.approx(np.vstack(statics).mean(0, np.float64), abs=1e-3)
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_a_program_with_threads_gets_the_same_from_fresh_processes(corpus):
    task, results = MeanOfSpeaker(load_model()), []
    thread = threading.Thread(target=lambda: results.extend(run_corpus(corpus, task, Workers(2))))
    thread.start()
    thread.join()
    assert results == list(run_corpus(corpus, task, Workers(1)))


def test_a_fault_in_the_task_costs_one_recording(corpus):
    outcomes = list(run_corpus(corpus, MeanOfSpeaker(load_model(), "ann/001"), Workers(1)))
    assert [outcome.result is None for outcome in outcomes] == [False, True, *[False] * 5]
    assert "ann/001.wav: a fault in mintalign" in outcomes[1].errors[0]


@pytest.mark.parametrize("ordered", [True, False])
def test_the_pool_takes_jobs_only_as_it_has_room(ordered):
    taken, results = [], []
    jobs = (taken.append(number) or Job(number, 0.0, None) for number in range(300))
    with open_pool(None, Workers(2), 2, lambda _: None) as pool:
        for _, result in pool.map(doubled, jobs, ordered=ordered):
            results.append(result)
            assert len(taken) - len(results) < 32
    assert (results if ordered else sorted(results)) == list(range(0, 600, 2))
