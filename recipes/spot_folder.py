"""Search a folder for keywords, and plot detections against false alarms.

    python recipes/spot_folder.py RECORDINGS KEYWORDS.txt RESULTS [--truth OCCURRENCES.tsv]

Writes hits.tsv and detections.png to the folder RESULTS. The truth is a table with the columns
file, keyword, start and end. Without one, the transcripts beside the recordings are aligned, and
so the truth is model-labelled. The plot needs `pip install mintalign[plot]`.
"""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mintalign.errors import MintalignError
from mintalign.formats.files import read_text
from mintalign.formats.hits import DEFAULT_THRESHOLD, Found, tsv_text
from mintalign.formats.keywords import read_keywords
from mintalign.tasks.align import Aligner
from mintalign.tasks.corpus.find import find_corpus
from mintalign.tasks.corpus.run import run_corpus
from mintalign.tasks.spot import Spotter

Truth = dict[tuple[str, str], list[tuple[float, float]]]


def results(folder: Path, task, *, transcribed: bool = False):
    for outcome in run_corpus(find_corpus(folder, transcribed=transcribed), task):
        if outcome.errors:
            sys.exit(outcome.errors[0])
        yield outcome.recording.label, outcome.result


def key(file: str, keyword: str) -> tuple[str, str]:
    words = (word.strip('.,;:!?"“”()') for word in keyword.lower().split())
    return Path(file).stem, " ".join(words)


def listed_truth(path: Path) -> Truth:
    truth = defaultdict(list)
    for row in csv.DictReader(read_text(path).splitlines(), delimiter="\t"):
        truth[key(row["file"], row["keyword"])].append((float(row["start"]), float(row["end"])))
    return truth


def aligned_truth(folder: Path, spotter: Spotter) -> Truth:
    truth = defaultdict(list)
    sizes = {len(keyword.split()) for keyword in spotter.keywords}
    for file, alignment in results(folder, Aligner(spotter.model), transcribed=True):
        for size in sizes:
            for run in zip(*(alignment.words[shift:] for shift in range(size)), strict=False):
                text = " ".join(word.text for word in run)
                truth[key(file, text)].append((run[0].start, run[-1].end))
    return truth


def judge(found: list[Found], truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """The scores from the highest down, and whether each hit's middle is in a new occurrence."""
    ranked = sorted(((hit, f.file) for f in found for hit in f.hits), key=lambda x: -x[0].score)
    is_right = []
    for hit, file in ranked:
        spans, middle = truth.get(key(file, hit.keyword), []), (hit.start + hit.end) / 2
        span = next((span for span in spans if span[0] <= middle <= span[1]), None)
        is_right.append(span is not None)
        if span:
            spans.remove(span)
    return np.array([hit.score for hit, _ in ranked]), np.array(is_right, bool)


def plot(scores: np.ndarray, detected: np.ndarray, false_alarms: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.step(false_alarms, 100 * detected, where="post")
    for threshold in (0.9, DEFAULT_THRESHOLD, 0.1, 0.01):
        if count := int((scores >= threshold).sum()):
            point = false_alarms[count - 1], 100 * detected[count - 1]
            axes.plot(*point, "ko")
            axes.annotate(str(threshold), point, (4, -14), textcoords="offset points")
    axes.set_xscale("symlog", linthresh=0.1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="False alarms for each keyword in an hour", ylabel="Occurrences found (%)")
    axes.set(xlim=(0, None), ylim=(0, 101))
    axes.set_title("Detections against false alarms, with thresholds marked")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("recordings", "keywords", "results", "--truth"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    spotter = Spotter(read_keywords(arguments.keywords), threshold=0)
    found = [
        Found(file, duration, hits)
        for file, (hits, duration) in results(arguments.recordings, spotter)
    ]
    arguments.results.mkdir(parents=True, exist_ok=True)
    (arguments.results / "hits.tsv").write_text("".join(tsv_text(found)), "utf-8")

    truth = (
        listed_truth(arguments.truth)
        if arguments.truth
        else aligned_truth(arguments.recordings, spotter)
    )
    wanted = {key(each.file, keyword) for each in found for keyword in spotter.keywords}
    said = sum(len(spans) for place, spans in truth.items() if place in wanted)
    if said == 0:
        sys.exit("None of the keywords is said in these recordings, so there is nothing to plot.")
    scores, is_right = judge(found, truth)
    right, wrong = np.cumsum(is_right), np.cumsum(~is_right)
    keyword_hours = len(spotter.keywords) * sum(each.duration for each in found) / 3600
    plot(scores, right / said, wrong / keyword_hours, arguments.results / "detections.png")
    precision = (right / (right + wrong))[is_right].sum() / said
    print(f"{said} occurrences, {len(scores)} candidates, average precision {precision:.3f}")


if __name__ == "__main__":
    try:
        main()
    except MintalignError as error:
        sys.exit(str(error))
