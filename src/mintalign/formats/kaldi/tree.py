"""Kaldi's phonetic decision tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mintalign.formats.cursor import Cursor
from mintalign.formats.files import PathLike, read_bytes
from mintalign.formats.kaldi.reader import Reader

PDF_CLASS = -1  # the key that asks about the HMM state; other keys are places in the window
_WIDEST_CONTEXT = 15

Node: TypeAlias = "int | tuple[int, frozenset[int] | None, tuple[Node, ...]] | None"
"""A pdf, None for no answer, or `(key, question, children)`. With a question the children are
(no, yes); without one they are a table by the key's value."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Maps a window of `width` phone ids, whose own phone is at `centre`, to pdfs."""

    width: int
    centre: int
    root: Node

    def branch(self, phone: int, pdf_class: int) -> Node:
        """Where the questions about a state's neighbours begin."""
        values = {self.centre: phone, PDF_CLASS: pdf_class}
        node = self.root
        while isinstance(node, tuple) and node[0] in values:
            key, question, children = node
            choice = values[key] if question is None else values[key] in question
            node = children[choice] if choice < len(children) else None
        return node

    def asks_about_neighbours(self, phone: int) -> bool:
        pending = [self.root]
        while pending:
            node = pending.pop()
            if not isinstance(node, tuple):
                continue
            key, question, children = node
            if key == PDF_CLASS:
                pending += children
            elif key == self.centre:
                choice = phone if question is None else int(phone in question)
                pending += children[choice : choice + 1]
            else:
                return True
        return False


def pdf_under(node: Node, values: Sequence[int]) -> int | None:
    """`values` is a window of phone ids, with 0 past an edge, and then the pdf class."""
    while isinstance(node, tuple):
        key, question, children = node
        if question is not None:
            node = children[values[key] in question]
        else:
            node = children[values[key]] if values[key] < len(children) else None
    return node


def read_tree(path: PathLike) -> Tree:
    return parse_tree(read_bytes(path), path)


def parse_tree(data: bytes, source: PathLike) -> Tree:
    reader = Reader(Cursor(data, source))
    reader.expect(b"ContextDependency")
    width, centre = reader.integer(), reader.integer()
    if not 0 <= centre < width <= _WIDEST_CONTEXT:
        raise reader.cursor.error(f"is damaged: its context is {width} wide with centre {centre}")
    reader.expect(b"ToPdf")
    try:
        root = _node(reader, width, {})
    except RecursionError:
        raise reader.cursor.error("is damaged: its questions nest too deeply") from None
    reader.expect(b"EndContextDependency")
    return Tree(width, centre, root)


def _node(reader: Reader, width: int, questions: dict[bytes, frozenset[int]]) -> Node:
    """`questions` holds each distinct set once: a tree asks a few hundred many times over."""
    kind = reader.expect(b"CE", b"SE", b"TE", b"NULL")
    if kind == b"NULL":
        return None
    number = reader.integer()
    if kind == b"CE":
        return number
    if not PDF_CLASS <= number < width:
        raise reader.cursor.error(f"is damaged: it asks about phone {number} of {width}")
    if kind == b"TE":
        size = reader.integer()
        reader.expect(b"(")
        table = tuple([_node(reader, width, questions) for _ in range(size)])
        reader.expect(b")")
        return number, None, table
    members = reader.integer_vector()
    if (name := members.tobytes()) not in questions:
        questions[name] = frozenset(members.tolist())
    reader.expect(b"{")
    yes, no = _node(reader, width, questions), _node(reader, width, questions)
    reader.expect(b"}")
    return number, questions[name], (no, yes)
