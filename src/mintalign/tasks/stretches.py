"""Stretches of a match that are worth another search, which costs far less than the whole does."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from mintalign.arrays import Doubles
from mintalign.tasks.confidence import Margins
from mintalign.tasks.sections import Cut, Match, delayed, joined
from mintalign.tasks.timing import Said

Runs: TypeAlias = Iterable[tuple[int, int]]
"""In order: the first token of each run, and the one after its last."""

_TOKENS_AROUND = 2
_TOKENS_A_CUT, _TOKENS_CLEAR = 50, 8


def losses_of(gains: Doubles) -> Doubles:
    """The most that any run of frames loses, for each frame that it could end in."""
    total = gains.cumsum()
    return np.maximum.accumulate(np.maximum(total, 0)) - total


def troubles(match: Match, too_much: float) -> Runs:
    """The tokens at gaps, those not found, and those that together lose too much."""
    gains, is_odd = [], [False]
    for word, margin in zip(match.said, match.margins.words, strict=True):
        is_odd[-1] |= word.kind in ("gap", "not_found")
        if word.kind != "gap":
            gains.append((margin or 0.0) * (word.end - word.start))
            is_odd.append(False)
    losses = np.append(losses_of(np.array(gains)), 0)
    spells = np.cumsum(losses == 0)
    is_lost = np.isin(spells, spells[losses >= too_much])
    return [(token, token + 1) for token in np.flatnonzero(is_lost | is_odd).tolist()]


def around_losses(said: Sequence[Said], losses: Doubles, too_much: float) -> tuple[Cut, Cut]:
    """The stretch of a forced alignment that loses too much, with a few tokens on each side."""
    heavy = np.flatnonzero(losses >= too_much)
    onset = np.flatnonzero(losses[: heavy[0]] == 0).max(initial=0)
    first = sum(word.end <= onset for word in said) - _TOKENS_AROUND
    last = sum(word.start <= heavy[-1] for word in said) + _TOKENS_AROUND
    return (
        Cut(said[first - 1].end, first) if first > 0 else Cut(0, 0),
        Cut(said[last].start, last) if last < len(said) else Cut(len(losses), len(said)),
    )


def around_runs(match: Match, runs: Runs) -> list[tuple[Cut, Cut]]:
    """Stretches from one pause to another that hold the runs, in order and apart."""
    cuts, stretches = _pauses(match), list[tuple[Cut, Cut]]()
    tokens = [cut.token for cut in cuts]
    for first, last in runs:
        start = cuts[max(bisect_right(tokens, first - _TOKENS_CLEAR) - 1, 0)]
        end = cuts[min(bisect_left(tokens, last + _TOKENS_CLEAR), len(cuts) - 1)]
        if stretches and start < stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def spliced(match: Match, first: Cut, last: Cut, part: Match) -> Match:
    """`part`, whose frames count from `first`, in place of what lies between the cuts."""
    before, after = _excerpt(match, Cut(0, 0), first), _excerpt(match, last, None)
    return joined([before, delayed(part, first.frame), after])


def _pauses(match: Match) -> list[Cut]:
    """The two ends, and in each run of tokens the middle of the longest pause between words."""
    longest: dict[int, tuple[int, Cut]] = {}
    token = 0
    for word, following in zip(match.said, match.said[1:], strict=False):
        token += word.kind != "gap"
        if word.phones and following.phones:
            pause = following.start - word.end, Cut((word.end + following.start) // 2, token)
            longest[token // _TOKENS_A_CUT] = max(pause, longest.get(token // _TOKENS_A_CUT, pause))
    end = Cut(len(match.pdfs), sum(word.kind != "gap" for word in match.said))
    return [Cut(0, 0), *(cut for _, cut in longest.values()), end]


def _excerpt(match: Match, first: Cut, last: Cut | None) -> Match:
    frames = slice(first.frame, last and last.frame)
    words = slice(_place(match, first), last and _place(match, last))
    start = sum(len(word.phones) for word in match.said[: words.start])
    phones = slice(start, start + sum(len(word.phones) for word in match.said[words]))
    margins = Margins(match.margins.phones[phones], match.margins.words[words])
    costs, pdfs, labels = match.frame_costs[frames], match.pdfs[frames], match.labels[frames]
    return Match(
        float(costs.sum()), costs, match.guarantee, pdfs, labels, match.said[words], margins
    )


def _place(match: Match, cut: Cut) -> int:
    """The number of tokens and gaps before a cut."""
    return cut.token + sum(word.kind == "gap" and word.start < cut.frame for word in match.said)
