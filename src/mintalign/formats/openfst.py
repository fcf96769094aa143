"""OpenFst's vector, const and text files, read straight into flat arrays."""

import contextlib
import struct
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mintalign.arrays import Floats, Ints, Longs
from mintalign.formats.cursor import Cursor, shown
from mintalign.formats.files import PathLike, read_bytes

Symbols: TypeAlias = Mapping[str, int]

MAGIC = struct.pack("<i", 2125659606)
_SYMBOLS_MAGIC = struct.pack("<i", 2125658996)
_HEADER = struct.Struct("<iiQqqq")
_INT, _LONG = struct.Struct("<i"), struct.Struct("<q")
_HAS_INPUT_SYMBOLS, _HAS_OUTPUT_SYMBOLS, _IS_ALIGNED = 1, 2, 4
_STATE_WORDS, _ARC_WORDS = 3, 4  # sizes in a vector FST, in 32-bit words


@dataclass(frozen=True, eq=False)
class Fst:
    """A weighted transducer whose arcs are sorted by source. Label 0 is epsilon.

    Attributes:
        start: -1 if the FST is empty.
        final: [states] the cost of ending there; infinite where a path may not end.
        source, target, input, output, weight: [arcs]
        output_symbols: the table stored inside the file, if it has one.
    """

    start: int
    final: Floats
    source: Ints
    target: Ints
    input: Ints
    output: Ints
    weight: Floats
    output_symbols: Symbols | None = None

    @property
    def state_count(self) -> int:
        return len(self.final)


def read_fst(
    path: PathLike, input_symbols: Symbols | None = None, output_symbols: Symbols | None = None
) -> Fst:
    """The symbol tables serve only a text FST whose labels are not numbers."""
    return parse_fst(read_bytes(path), path, input_symbols, output_symbols)


def parse_fst(
    data: bytes,
    source: PathLike,
    input_symbols: Symbols | None = None,
    output_symbols: Symbols | None = None,
) -> Fst:
    cursor = Cursor(data, source)
    if data.startswith(MAGIC):
        return next_binary_fst(cursor)
    cursor.accept(b"\xef\xbb\xbf")
    return _checked(_text_fst(cursor, input_symbols, output_symbols), cursor)


def next_binary_fst(cursor: Cursor) -> Fst:
    if not cursor.accept(MAGIC):
        raise cursor.error(f"is not an FST: it has {shown(cursor.peek(12))} where one should begin")
    kind, arc_type = _string(cursor), _string(cursor)
    version, flags, _, start, state_count, arc_count = cursor.unpack(_HEADER)
    if kind not in (b"vector", b"const") or arc_type != b"standard":
        raise cursor.error(
            f"is a {shown(kind)} FST with {shown(arc_type)} arcs; "
            "only vector and const FSTs with standard arcs can be read"
        )
    if flags & _HAS_INPUT_SYMBOLS:
        _symbols(cursor)
    symbols = _symbols(cursor) if flags & _HAS_OUTPUT_SYMBOLS else None
    if kind == b"vector":
        final, degree, arcs = _vector_body(cursor, state_count)
    else:
        is_aligned = version == 1 or bool(flags & _IS_ALIGNED)
        final, degree, arcs = _const_body(cursor, state_count, arc_count, is_aligned)
    source = np.repeat(np.arange(len(final), dtype=np.int32), degree)
    inputs, outputs, weight, target = np.ascontiguousarray(arcs.T)
    weights = final.view(np.float32), weight.view(np.float32)
    fst = Fst(start, weights[0], source, target, inputs, outputs, weights[1], symbols)
    return _checked(fst, cursor)


def _string(cursor: Cursor) -> bytes:
    return cursor.take(*cursor.unpack(_INT))


def _symbols(cursor: Cursor) -> Symbols:
    if not cursor.accept(_SYMBOLS_MAGIC):
        raise cursor.error("is damaged: its header promises a symbol table that is not there")
    _string(cursor), cursor.unpack(_LONG)  # the table's name and its next free number
    return {
        _string(cursor).decode(errors="replace"): cursor.unpack(_LONG)[0]
        for _ in range(*cursor.unpack(_LONG))
    }


def _vector_body(cursor: Cursor, state_count: int) -> tuple[Ints, Ints, Ints]:
    """Each state is a final weight and a 64-bit arc count, followed by its arcs."""
    places = _state_places(cursor, state_count)
    words = cursor.array("<i4", int(places[-1]))
    heads = places[:-1]
    is_arc = np.ones(len(words), np.bool_)
    is_arc[heads] = is_arc[heads + 1] = is_arc[heads + 2] = False
    if words[heads + 2].any():
        raise cursor.error("is damaged: a state claims billions of arcs")
    return words[heads], words[heads + 1], words[is_arc].reshape(-1, _ARC_WORDS)


def _state_places(cursor: Cursor, state_count: int) -> Longs:
    """The word at which each state begins, and the word after the last."""
    places, place = [0], 0
    is_counted = state_count != -1  # a writer that cannot seek may leave the count out
    while len(places) <= state_count if is_counted else cursor.has(4 * place + 1):
        remaining = state_count + 1 - len(places) if is_counted else 1
        cursor.require(4 * (place + _STATE_WORDS * remaining))
        whole = (len(cursor.data) - cursor.position) // 4 * 4
        counts = memoryview(cursor.data)[cursor.position : cursor.position + whole].cast("I")[1:]
        with contextlib.suppress(IndexError):  # the rest has yet to arrive
            for _ in range(remaining if is_counted else whole):
                place += _STATE_WORDS + _ARC_WORDS * counts[place]
                places.append(place)
    return np.array(places)


def _const_body(
    cursor: Cursor, state_count: int, arc_count: int, is_aligned: bool
) -> tuple[Ints, Ints, Ints]:
    """A table of states (final weight, first arc, three counts), then a table of arcs."""
    tables = []
    for count, width in ((state_count, 5), (arc_count, _ARC_WORDS)):
        cursor.take(-cursor.offset % 16 if is_aligned else 0)
        tables.append(cursor.array("<i4", count * width).reshape(-1, width))
    states, arcs = tables
    final, first, degree = np.ascontiguousarray(states[:, :3].T)
    ends = np.cumsum(degree, dtype=np.int64)
    if degree.min(initial=0) < 0 or degree.sum() != arc_count or (first != ends - degree).any():
        raise cursor.error("is damaged: its states do not account for its arcs")
    return final, degree, arcs


def _text_fst(cursor: Cursor, input_symbols: Symbols | None, output_symbols: Symbols | None) -> Fst:
    """Lines of `source target input output [weight]` and of `state [weight]`."""
    text = cursor.rest()
    first, width = _fields_of_lines(text)
    if np.isin(width, (1, 2, 4, 5), invert=True).any() or b"\0" in text:
        raise cursor.error("is not an FST, binary or text: lines need 1, 2, 4 or 5 fields")
    arcs, finals = first[width >= 4], first[width < 4]
    tables = ((arcs + 2, input_symbols), (arcs + 3, output_symbols))
    values = _numbers(cursor, text, int(width.sum()), tables)
    is_weight = np.zeros(len(values), np.bool_)
    is_weight[first[width == 5] + 4] = is_weight[first[width == 2] + 1] = True
    whole = values[~is_weight]
    if not ((whole >= 0) & (whole < 2**31) & (whole == np.floor(whole))).all():
        raise cursor.error("is not an FST: a state or label is not a whole number")
    numbers = np.where(is_weight, 0, values).astype(np.int32)
    with np.errstate(over="ignore"):
        weights = np.append(np.where(is_weight, values, 0), 0).astype(np.float32)

    states = np.concatenate([arcs, arcs + 1, finals])
    if numbers[states].max(initial=0) > len(states):  # a stray large number must cost no memory
        numbers[states] = np.unique(numbers[states], return_inverse=True)[1]
    final = np.full(numbers[states].max(initial=-1) + 1, np.inf, np.float32)
    final[numbers[finals]] = weights[finals + 1]
    arcs = arcs[np.argsort(numbers[arcs], kind="stable")]
    source, target, inputs, outputs = (numbers[arcs + field] for field in range(4))
    start = int(numbers[0]) if len(numbers) else -1
    return Fst(start, final, source, target, inputs, outputs, weights[arcs + 4])


def _fields_of_lines(text: bytes) -> tuple[Longs, Longs]:
    """For each line that is not blank, the number of its first field and how many it has."""
    characters = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    is_break = (characters == ord("\n")) | (characters == ord("\r"))
    is_blank = (characters == ord(" ")) | ((characters >= ord("\t")) & (characters <= ord("\r")))
    field_starts = np.flatnonzero(is_blank[:-1] & ~is_blank[1:])
    first = np.searchsorted(field_starts, np.flatnonzero(is_break))
    width = np.diff(first)
    return first[:-1][width > 0], width[width > 0]


def _numbers(
    cursor: Cursor, text: bytes, count: int, tables: tuple[tuple[Longs, Symbols | None], ...]
) -> np.ndarray:
    """Every field's value. A column of labels is looked up unless all of it is numbers."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        values = np.fromstring(text, sep=" ")
        if len(values) == count:
            return values
    fields = np.array(text.split(), object)
    try:
        for column, symbols in tables:
            if symbols and not all(label.isdigit() for label in fields[column]):
                fields[column] = [symbols[label.decode()] for label in fields[column]]
        return fields.astype(np.float64)
    except KeyError as error:
        raise cursor.error(f"has the label {error}, which its symbol table lacks") from None
    except ValueError:
        cause = "is not an FST, or has labels that are not numbers and no symbol table"
        raise cursor.error(cause) from None


def _checked(fst: Fst, cursor: Cursor) -> Fst:
    if not -1 <= fst.start < fst.state_count or (
        fst.target.size and not 0 <= fst.target.min() <= fst.target.max() < fst.state_count
    ):
        raise cursor.error("is damaged: it names a state that it lacks")
    if min(fst.input.min(initial=0), fst.output.min(initial=0)) < 0:
        raise cursor.error("is damaged: it has a negative label")
    if not (fst.weight.min(initial=0) > -np.inf and fst.final.min(initial=0) > -np.inf):
        raise cursor.error("is damaged: it has a weight that is NaN or minus infinity")
    return fst
