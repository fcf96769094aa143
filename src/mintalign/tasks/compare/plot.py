"""A comparison as a picture: boundaries, utterances, and the worst place in the worst of them."""

from collections.abc import Sequence
from typing import IO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from mintalign.formats.table import printable
from mintalign.results import Phone, Seconds, Word
from mintalign.tasks.compare.report import VERDICT_NAMES
from mintalign.tasks.compare.results import Comparison
from mintalign.tasks.compare.tiers import Tiers, central_phone, edges_of

_STYLE = {
    "text.parse_math": False,  # a word such as $3.50 is not a formula
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "svg.hashsalt": "mintalign",
}
_COLOURS = {"words": "#0072b2", "phones": "#d55e00"}
_VERDICT_COLOURS = {"a_worse": "#d55e00", "b_worse": "#0072b2", "both_worse": "#cc79a7"}
_GREY, _LIGHT, _MOVED = "#8c8c8c", "#e8e8e8", "#f6c99f"
_MOST_BARS = 60
_SHOWN: Seconds = 3.0


def save_plot(comparison: Comparison, file: IO[bytes], format: str) -> None:
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((11, 6.5), dpi=120, layout="constrained")
        axes = figure.subplot_mosaic("bu;ww", height_ratios=(3, 2))
        title = f"A: {printable(comparison.a)[-130:]}\nB: {printable(comparison.b)[-130:]}"
        figure.suptitle(title, x=0.01, ha="left")
        _boundaries(axes["b"], comparison)
        _utterances(axes["u"], comparison)
        _timeline(axes["w"], comparison)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        figure.savefig(file, format=format, metadata=undated.get(format))


def _boundaries(axes: Axes, comparison: Comparison) -> None:
    """On a logarithmic scale, since most boundaries usually agree and the rest are what matters."""
    axes.set(title="Boundaries that differ by more than...", xlabel="ms", ylabel="% of boundaries")
    limits, is_drawn = np.geomspace(1, 10_000, 600), False
    for level, colour in _COLOURS.items():
        if level in comparison.levels:
            sizes = np.sort(1000 * abs(comparison.levels[level].shifts), axis=None)
            above = len(sizes) - sizes.searchsorted(limits, "right")
            if above.any():
                shares = 100 * above[above > 0] / len(sizes)
                axes.plot(
                    limits[above > 0], shares, color=colour, label=f"{level} ({len(sizes):,})"
                )
                is_drawn = True
    if not is_drawn:
        _say(axes, "No boundary differs")
        return
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    axes.set_ylim(min(axes.get_ylim()[0], 1), 100)
    axes.grid(color=_LIGHT)
    axes.legend(frameon=False)


def _utterances(axes: Axes, comparison: Comparison) -> None:
    differing = [each for each in comparison.utterances if not each.is_same]
    title = f"Utterances that differ: {len(differing):,} of {len(comparison.utterances):,}"
    shown = differing[:_MOST_BARS]
    more = f" (the worst {len(shown)})" if len(shown) < len(differing) else ""
    axes.set(title=title + more, xlabel="rank", ylabel="% of frames that differ")
    if not shown:
        _say(axes, "No utterance differs")
        return
    verdicts = [each.judgement and each.judgement.verdict for each in shown]
    for verdict in dict.fromkeys(verdicts):
        ranks = [rank for rank, own in enumerate(verdicts, 1) if own == verdict]
        heights = [100 * (1 - shown[rank - 1].share) for rank in ranks]
        colour = _VERDICT_COLOURS.get(verdict or "", _GREY)
        axes.bar(ranks, heights, color=colour, label=VERDICT_NAMES.get(verdict or ""))
    axes.set_xlim(0.3, max(len(shown), 8) + 0.7)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if comparison.verdicts:
        axes.legend(frameon=False)


def _timeline(axes: Axes, comparison: Comparison) -> None:
    a, b = comparison.worst
    start = max(min(_worst_time(a, b) - _SHOWN / 2, max(a.duration, b.duration) - _SHOWN), 0)
    tiers = {
        "A words": (a.words, b.words),
        "A phones": (a.phones, b.phones),
        "B phones": (b.phones, a.phones),
        "B words": (b.words, a.words),
    }
    rows = {name: (own, other or own) for name, (own, other) in tiers.items() if own}
    for row, (own, other) in enumerate(rows.values()):
        _tier(axes, -row, own, other, start)
    name = printable(comparison.utterances[0].name)
    axes.set(title=f"{name}: shaded intervals differ", xlabel="seconds")
    axes.set(xlim=(start, start + _SHOWN), ylim=(0.5 - max(len(rows), 1), 0.5))
    axes.set_yticks(-np.arange(len(rows)), list(rows))
    axes.xaxis.set_major_formatter(ScalarFormatter(useOffset=False))
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)


def _tier(
    axes: Axes, row: int, own: Sequence[Word | Phone], other: Sequence[Word | Phone], start: Seconds
) -> None:
    others = edges_of(other)
    for unit in own:
        left, right = max(unit.start, start), min(unit.end, start + _SHOWN)
        if left < right:
            has_twin = (abs(others - (unit.start, unit.end)) < 0.009).all(1).any()
            colour = _LIGHT if has_twin else _MOVED
            axes.barh(row, right - left, 0.85, left, color=colour, edgecolor="white")
            text = printable(unit.text if isinstance(unit, Word) else central_phone(unit.text))
            is_narrow = right - left < 0.022 * len(text)
            how = {"fontsize": 7, "rotation": 90 * is_narrow, "clip_on": True}
            axes.text((left + right) / 2, row, text, ha="center", va="center", **how)  # type: ignore[arg-type]


def _worst_time(a: Tiers, b: Tiers) -> Seconds:
    """The boundary that lies furthest from every boundary of the other side."""
    uses_words = bool(a.words and b.words)
    one, other = (edges_of((t.words if uses_words else t.phones) or ()) for t in (a, b))
    if uses_words and a.phones and b.phones and np.array_equal(one, other):
        one, other = edges_of(a.phones), edges_of(b.phones)
    if not (len(one) and len(other)):
        return 0.0
    times = np.concatenate([one, other], axis=None)
    distances = np.concatenate([_distances(one, other), _distances(other, one)])
    return float(times[distances.argmax()])


def _distances(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    ordered, times = np.sort(others, axis=None), times.ravel()
    after = ordered.searchsorted(times)
    nearest = (abs(ordered.take(places, mode="clip") - times) for places in (after - 1, after))
    return np.minimum(*nearest)


def _say(axes: Axes, text: str) -> None:
    axes.set(xticks=[], yticks=[])
    axes.text(0.5, 0.5, text, ha="center", color=_GREY, transform=axes.transAxes)
