"""Fit the weights that turn a candidate's evidence into its score.

    python -m benchmarks.spot_calibration FOLDER... [--also FOLDER MODEL DICTIONARY]...

Each folder holds recordings with transcripts, a subfolder for each speaker. Keywords are drawn from
the transcripts, and their times are model-labelled, by `align`. Use speech that the model was not
trained on, and that no reported figure comes from.

The weights in use come from a third of LibriSpeech test-clean, with none of the benchmark's
utterances, and from 17 minutes of it with each of Kaldi's mono, tri2b and tri3b, MFA's English
model, P2FA and Prosodylab.
"""

import argparse
import logging
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mintalign.tasks.align import Aligner
from mintalign.tasks.corpus.find import find_corpus
from mintalign.tasks.corpus.pool import Workers
from mintalign.tasks.corpus.run import run_corpus
from mintalign.tasks.spot import Spotter
from mintalign.tasks.spot.score import Evidence

WORDS, PHRASES = 900, 100


class Labelled(NamedTuple):
    """Candidates, whether each is right, and how often each keyword was really said."""

    evidence: np.ndarray
    keyword: np.ndarray
    is_right: np.ndarray
    said: dict[str, int]


class CandidateLister(Spotter):
    def run(self, speech):
        return list(self.candidates(speech))


def occurrences(folder, aligner):
    """The spans of each word and of each run of two or three, by recording."""
    spans = defaultdict(lambda: defaultdict(list))
    for outcome in run_corpus(find_corpus(folder, transcribed=True), aligner, Workers(1)):
        words = outcome.result.words if outcome.result else ()
        for size in (1, 2, 3):
            for run in zip(*(words[shift:] for shift in range(size)), strict=False):
                if all(word.kind == "word" for word in run):
                    text = " ".join(word.text for word in run)
                    spans[text][outcome.name].append((run[0].start, run[-1].end))
    return spans


def draw_keywords(spans):
    """Those inside no longer word, since a hit there would be neither right nor wrong."""
    vocabulary = " ".join(text for text in spans if " " not in text)
    words = [text for text in sorted(spans) if " " not in text and vocabulary.count(text) == 1]
    usable = set(words)
    phrases = [text for text in sorted(spans) if " " in text and text.split()[-1] in usable]
    chance = random.Random(0)
    return [
        keyword
        for texts, count in ((words, WORDS), (phrases, PHRASES))
        for keyword in chance.sample(texts, min(count, len(texts)))
    ]


def label(folder, spans, spotter):
    rows = []
    for outcome in run_corpus(find_corpus(folder), spotter, Workers(1)):
        for each in outcome.result or ():
            keyword = spotter.keywords[each.keyword]
            middle = spotter.model.front_end.framing.boundaries((each.start + each.end) / 2)
            is_right = any(a <= middle <= b for a, b in spans[keyword].get(outcome.name, ()))
            rows.append((each.evidence, keyword, is_right))
    said = {keyword: sum(map(len, spans[keyword].values())) for keyword in spotter.keywords}
    return Labelled(*map(np.array, zip(*rows, strict=True)), said)


def fit(evidence, is_right):
    """Logistic regression by Newton's method. The bias comes last."""
    terms = np.column_stack([evidence, np.ones(len(evidence))])
    weights = np.zeros(terms.shape[1])
    for _ in range(30):
        chance = 1 / (1 + np.exp(-np.clip(terms @ weights, -30, 30)))
        curvature = (terms.T * (chance * (1 - chance))) @ terms + 0.01 * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, terms.T @ (chance - is_right) + 0.01 * weights)
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--also", nargs=3, action="append", default=[], type=Path)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    aligner, sets = Aligner(plain=True), []
    bundled = [(folder, aligner.model, aligner.lexicon) for folder in arguments.folders]
    for folder, model, dictionary in bundled + arguments.also:
        spans = occurrences(folder, aligner)
        spotter = CandidateLister(draw_keywords(spans), model, dictionary, threshold=0)
        sets.append(label(folder, spans, spotter))
    weights = fit(
        np.concatenate([each.evidence for each in sets]),
        np.concatenate([each.is_right for each in sets]),
    )
    for name, weight in zip((*Evidence._fields, "bias"), weights, strict=True):
        print(f"{name}={weight:.3f},")


if __name__ == "__main__":
    main()
