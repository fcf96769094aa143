"""A comparison as a table for people, and as JSON for scripts."""

import json
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from mintalign.formats.table import format_table, printable
from mintalign.tasks.compare.measures import Agreement
from mintalign.tasks.compare.results import Comparison, Difference, Verdict

TOLERANCES_MS = (10, 20, 50)
VERDICT_NAMES = {
    "same": "same path",
    "tie": "tie",
    "a_worse": "search error in A",
    "b_worse": "search error in B",
    "both_worse": "search errors in both",
    "unscored": "not scored",
}

_NAMES_SHOWN = 6
_SLACK_MS = 0.05  # for times that were written with few digits


def comparison_table(comparison: Comparison, worst: int = 10) -> str:
    """The totals, and then the `worst` utterances."""
    count, same = len(comparison.utterances), sum(each.is_same for each in comparison.utterances)
    lines = [
        f"A: {comparison.a}",
        f"B: {comparison.b}",
        f"Utterances in both: {count:,}, of which {same:,} agree and {count - same:,} differ",
        *_missing("A", comparison.only_in_b),
        *_missing("B", comparison.only_in_a),
    ]
    parts = ["".join(printable(line) + "\n" for line in lines), _levels_table(comparison)]
    if verdicts := comparison.verdicts:
        shown = (v for v in get_args(Verdict) if verdicts[v] or v not in ("both_worse", "unscored"))
        rows = [(VERDICT_NAMES[verdict], f"{verdicts[verdict]:,}") for verdict in shown]
        parts.append(format_table(("rescored", "utterances"), rows, "<>"))
    if differing := [each for each in comparison.utterances if not each.is_same][:worst]:
        parts.append(_worst_table(differing, list(comparison.levels)))
    return "\n".join(parts)


def comparison_json(comparison: Comparison) -> str:
    """Every utterance, the worst first."""
    verdicts = {verdict: comparison.verdicts[verdict] for verdict in get_args(Verdict)}
    document = {
        "a": comparison.a,
        "b": comparison.b,
        "only_in_a": comparison.only_in_a,
        "only_in_b": comparison.only_in_b,
        "errors": comparison.errors,
        "verdicts": verdicts if comparison.verdicts else None,
        **{level: _figures(level, each) for level, each in comparison.levels.items()},
        "utterances": [_record(each) for each in comparison.utterances],
    }
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _record(difference: Difference) -> dict[str, Any]:
    record: dict[str, Any] = {"name": difference.name, "same": difference.is_same}
    if judgement := difference.judgement:
        a, b = (round(cost, 4) for cost in judgement.costs) if judgement.costs else (None, None)
        loss = round(difference.loss, 4)
        record |= {"verdict": judgement.verdict, "cost_a": a, "cost_b": b, "loss": loss}
    return record | {level: _figures(level, each) for level, each in difference.levels.items()}


def _figures(level: str, agreement: Agreement) -> dict[str, Any]:
    figures: dict[str, Any] = {"frames": agreement.frames, "same_frames": agreement.same_frames}
    if level == "states":
        return figures
    figures |= {"in_a": agreement.counts[0], "in_b": agreement.counts[1], "edits": agreement.edits}
    shifts = 1000 * agreement.shifts.astype(np.float64).ravel()
    if not len(shifts):
        return figures | {"boundaries": 0}
    sizes = abs(shifts)
    measured = {
        "mean_ms": sizes.mean(),
        "largest_ms": sizes.max(),
        "bias_ms": shifts.mean(),
        **{f"within_{ms}_ms": np.mean(sizes <= ms + _SLACK_MS) for ms in TOLERANCES_MS},
    }
    rounded = {
        name: round(float(value), 6 if "within" in name else 3) for name, value in measured.items()
    }
    return figures | {"boundaries": len(shifts)} | rounded


def _missing(side: str, names: Sequence[str]) -> list[str]:
    some = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
    return [f"Missing from {side}: {len(names):,} ({some})"] if names else []


def _levels_table(comparison: Comparison) -> str:
    limits = [f"<= {ms} ms" for ms in TOLERANCES_MS]
    header = ["", "same frames", "in A", "in B", "edits", "mean ms", *limits, "max ms", "B later"]
    rows = []
    for level, agreement in comparison.levels.items():
        figures, row = _figures(level, agreement), [level, _percent(agreement.share)]
        row += [f"{figures[name]:,}" for name in ("in_a", "in_b", "edits") if name in figures]
        if figures.get("boundaries"):
            row.append(f"{figures['mean_ms']:.2f}")
            row += [_percent(figures[f"within_{ms}_ms"]) for ms in TOLERANCES_MS]
            row += [f"{figures['largest_ms']:,.0f}", f"{figures['bias_ms']:+z.2f}"]
        rows.append(row + [""] * (len(header) - len(row)))
    return format_table(header, rows, "<" + ">" * (len(header) - 1))


def _worst_table(differences: Sequence[Difference], levels: Sequence[str]) -> str:
    header = ["worst utterances", *(f"same {level}" for level in levels), "max ms"]
    rows = []
    for each in differences:
        shares = [_percent(each.levels[n].share) if n in each.levels else "" for n in levels]
        rows.append([each.name, *shares, f"{1000 * each.largest_shift:,.0f}"])
        if each.judgement:
            rows[-1] += (
                f"{each.loss:.3f}" if each.loss else "",
                VERDICT_NAMES[each.judgement.verdict],
            )
    sides = "<" + ">" * (len(header) - 1)
    if differences[0].judgement:
        return format_table([*header, "cost lost", "verdict"], rows, sides + "><")
    return format_table(header, rows, sides)


def _percent(share: float) -> str:
    """Only complete agreement shows as 100%."""
    return "100%" if share == 1 else f"{min(100 * share, 99.99):.2f}%"
