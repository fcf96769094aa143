"""Alignments as JSON: an object for a recording, and an array of them for several."""

import json
import math
from pathlib import Path
from typing import Any, get_args

from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_text
from mintalign.formats.timed import seconds
from mintalign.results import Alignment, Guarantee, Phone, Word, WordKind

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def json_text(name: str, alignment: Alignment) -> str:
    """A line for each word. Gaps stand apart, so that `words` holds the transcript's tokens."""
    summary = {
        "name": name,
        "duration": alignment.duration,
        "status": alignment.status,
        "confidence": _rounded(alignment.confidence),
        "guarantee": alignment.guarantee,
        "cost": _rounded(alignment.cost),
    }
    words = ",\n".join(_encode(_word(word)) for word in alignment.words if word.kind != "gap")
    gaps = [_gap(word) for word in alignment.words if word.kind == "gap"]
    return f'{_encode(summary)[:-1]},\n"words": [\n{words}\n],\n"gaps": {_encode(gaps)}}}\n'


def _word(word: Word) -> dict[str, Any]:
    phones = [_item(phone) for phone in word.phones]
    return {**_item(word), "kind": word.kind, **_speaker(word), "phones": phones}


def _gap(gap: Word) -> dict[str, Any]:
    return {"start": round(gap.start, 6), "end": round(gap.end, 6), **_speaker(gap)}


def _speaker(word: Word) -> dict[str, str]:
    return {} if word.speaker is None else {"speaker": word.speaker}


def _item(item: Word | Phone) -> dict[str, Any]:
    return {
        "text": item.text,
        # Downwards, so that no end passes the duration.
        "start": int(item.start * 1e6 + 1e-3) / 1e6,
        "end": int(item.end * 1e6 + 1e-3) / 1e6,
        "score": _rounded(item.score),
        "confidence": _rounded(item.confidence),
    }


def _rounded(value: float | None) -> float | None:
    return round(value * 1e4) / 1e4 if value is not None and math.isfinite(value) else None


def read_json(path: PathLike, encoding: str = "utf-8") -> dict[str, Alignment]:
    try:
        document = json.loads(read_text(path, encoding))
    except json.JSONDecodeError as error:
        raise InputError(path, f"is not JSON: {error.msg}", error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(path, "holds a number or a nesting too large to read") from error
    try:
        records = document if isinstance(document, list) else [document]
        return {str(record.get("name", Path(path).stem)): _alignment(record) for record in records}
    except KeyError as error:
        raise InputError(path, f"is not an alignment: {error} is missing") from error
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(path, f"is not an alignment: {error}") from error


def _alignment(record: dict[str, Any]) -> Alignment:
    gaps = [{**gap, "text": "", "kind": "gap"} for gap in record.get("gaps", ())]
    words = sorted(map(_read_word, record["words"] + gaps), key=lambda word: word.start)
    return Alignment(
        tuple(words),
        seconds(record.get("duration", max((word.end for word in words), default=0))),
        cost=float(record.get("cost") or 0),
        guarantee=_choice(record, "guarantee", get_args(Guarantee)),
        confidence=_optional(record.get("confidence")),
        status=_choice(record, "status", ("ok", "mismatch")),
    )


def _read_word(record: dict[str, Any]) -> Word:
    speaker = record.get("speaker")
    return Word(
        **_read_item(record),
        phones=tuple(Phone(**_read_item(phone)) for phone in record.get("phones", ())),
        kind=_choice(record, "kind", get_args(WordKind)),
        speaker=None if speaker is None else str(speaker),
    )


def _read_item(record: dict[str, Any]) -> dict[str, Any]:
    start, end = seconds(record["start"]), seconds(record["end"])
    if end < start:
        raise ValueError(f"the interval at {start} s is reversed")
    if not isinstance(record["text"], str):
        raise ValueError(f"the interval at {start} s has no text")
    return {
        "text": record["text"],
        "start": start,
        "end": end,
        "score": float(record.get("score") or 0),
        "confidence": _optional(record.get("confidence")),
    }


def _optional(value: Any) -> float | None:
    return None if value is None else float(value)


def _choice(record: dict[str, Any], key: str, choices: tuple[str, ...]) -> Any:
    value = record.get(key, choices[0])
    if value not in choices:
        raise ValueError(f"{key} is not one of {', '.join(choices)}")
    return value
