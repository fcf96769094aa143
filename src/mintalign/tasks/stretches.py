"""Stretches of a match that are worth another search, which costs far less than the whole does."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from mintalign.arrays import Doubles
from mintalign.tasks.confidence import Margins
from mintalign.tasks.sections import Cut, Match, delayed, joined
from mintalign.tasks.timing import Said

_TOKENS_AROUND = 2
_TOKENS_A_CUT, _TOKENS_CLEAR = 50, 8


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


def around_skips(match: Match, skips: Iterable[tuple[Cut, Cut]]) -> list[tuple[Cut, Cut]]:
    """Stretches from one pause to another that hold the skips, in order and apart."""
    cuts, stretches = _pauses(match), list[tuple[Cut, Cut]]()
    tokens = [cut.token for cut in cuts]
    for first, last in skips:
        start = cuts[max(bisect_right(tokens, first.token - _TOKENS_CLEAR) - 1, 0)]
        end = cuts[min(bisect_left(tokens, last.token + _TOKENS_CLEAR), len(cuts) - 1)]
        if stretches and start < stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def spliced(match: Match, first: Cut, last: Cut, part: Match, added_cost: float) -> Match:
    """`part`, whose frames count from `first`, in place of what lies between the cuts."""
    before, after = _excerpt(match, Cut(0, 0), first), _excerpt(match, last, None)
    whole = joined([before, delayed(part, first.frame), after])
    return whole._replace(cost=match.cost + added_cost)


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
    pdfs, labels = match.pdfs[frames], match.labels[frames]
    return Match(0.0, match.guarantee, pdfs, labels, match.said[words], margins)


def _place(match: Match, cut: Cut) -> int:
    """The number of tokens and gaps before a cut."""
    return cut.token + sum(word.kind == "gap" and word.start < cut.frame for word in match.said)
