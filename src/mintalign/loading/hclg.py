"""An HCLG, with what lies beside it in a Kaldi graph directory."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mintalign.acoustic.transitions import TransitionTable
from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_bytes, read_text
from mintalign.formats.kaldi.symbols import read_symbols
from mintalign.formats.openfst import MAGIC, Fst, read_fst
from mintalign.graph.kaldi_path import OUTSIDE_WORDS, POSITIONS, Phones

_SLF_LINE = re.compile(rb"^\W*(VERSION|UTTERANCE|N|NODES|L|LINKS|I|J)=", re.MULTILINE)
_SNIFFED_BYTES = 1 << 16


@dataclass(frozen=True, eq=False)
class Hclg:
    """`words` spells each output label; it is None if there is no table."""

    path: Path
    fst: Fst
    words: Mapping[int, str] | None


def graph_file(path: PathLike) -> Path:
    return Path(path, "HCLG.fst") if Path(path).is_dir() else Path(path)


def is_word_network(path: Path) -> bool:
    """Whether a graph file is in HTK's SLF, and not an FST."""
    try:
        with path.open("rb") as file:
            head = file.read(_SNIFFED_BYTES)
    except OSError:
        head = read_bytes(path)  # which says why not
    return not head.startswith(MAGIC) and _SLF_LINE.search(head) is not None


def load_hclg(path: Path, words: PathLike | None = None) -> Hclg:
    """The words come from `words`, or else from words.txt beside the graph or a table within it."""
    beside = path.with_name("words.txt")
    table = words or (beside if beside.exists() else None)
    symbols: Mapping[str, int] | None = read_symbols(table) if table else None
    fst = read_fst(path, output_symbols=symbols)
    if not len(fst.output):
        raise InputError(path, "is an empty graph")
    if not table and (symbols := fst.output_symbols) is None:
        return Hclg(path, fst, None)
    spellings = {number: word for word, number in (symbols or {}).items()}
    if missing := set(np.unique(fst.output[fst.output != 0]).tolist()) - spellings.keys():
        cause = f"lacks the word {min(missing)} of {path.name}; is it from another graph?"
        raise InputError(table or path, cause)
    return Hclg(path, fst, spellings)


def misfit(fst: Fst, table: TransitionTable) -> str | None:
    """Why the graph cannot have been made for the model, if it cannot."""
    if (highest := fst.input.max(initial=0)) > table.id_count:
        return f"has the input label {highest}, but the model has {table.id_count} transition ids"
    # After a transition that neither loops nor ends a phone, the next must be of the same phone.
    unfinished = np.where(table.is_loop | table.is_final, 0, table.phone).take(fst.input)
    inside = np.flatnonzero(unfinished)
    phone_in = np.zeros(fst.state_count, np.int32)
    phone_in[fst.target[inside]] = unfinished[inside]
    expected, found = phone_in.take(fst.source), table.phone.take(fst.input)
    if ((expected != found) & (expected != 0) & (found != 0)).any():
        return "has input labels that do not form whole phones of the model"
    return None


def word_positions(hclg: Hclg, phones: Mapping[int, str]) -> dict[str, str] | None:
    """From phones/word_boundary.int, if the graph has one."""
    path, positions = hclg.path.parent / "phones/word_boundary.int", {}
    for number, fields in _lines(path):
        if len(fields) != 2 or fields[1] not in (OUTSIDE_WORDS, *POSITIONS.values()):
            raise InputError(path, "expected a phone's number and its place in a word", number)
        positions[_phone(fields[0], phones, path, number)] = fields[1]
    return positions or None


def pronunciations(hclg: Hclg, phones: Mapping[int, str]) -> dict[int, list[Phones]]:
    """By word label, from phones/align_lexicon.int, if the graph has one. Label 0 is the pause."""
    path = hclg.path.parent / "phones/align_lexicon.int"
    ways: dict[int, list[Phones]] = {}
    for number, fields in _lines(path):
        if len(fields) < 2 or not _is_number(fields[0]):
            raise InputError(path, "expected a word's number twice, and then its phones'", number)
        way = tuple(_phone(field, phones, path, number) for field in fields[2:])
        ways.setdefault(int(fields[0]), []).append(way)
    return ways


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = read_text(path).split("\n") if path.exists() else ()
    return ((number, line.split()) for number, line in enumerate(lines, 1) if line.strip())


def _is_number(field: str) -> bool:
    return field.isascii() and field.isdigit() and len(field) < 10


def _phone(field: str, phones: Mapping[int, str], path: Path, line: int) -> str:
    if not _is_number(field) or int(field) not in phones:
        cause = f"has the phone {field[:20]}, which the model lacks; is it from another model?"
        raise InputError(path, cause, line)
    return phones[int(field)]
