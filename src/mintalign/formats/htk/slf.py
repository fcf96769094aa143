"""Word networks in HTK's Standard Lattice Format."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.names import NAME, read_htk_text, unquote

NULL_WORD = "!NULL"
MOST_NODES = 5_000_000

_FIELD = re.compile(rf"#.*|(\w+)=({NAME})|(\S+)", re.ASCII)
_SHORT_NAMES = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E", "language": "l"}


class Node(NamedTuple):
    """`word` is None at a null node."""

    word: str | None = None
    line: int | None = None


class Link(NamedTuple):
    """`score` is a natural log-probability."""

    source: int
    target: int
    score: float = 0.0


@dataclass(eq=False)
class Lattice:
    """Every word stands on a node, and sub-lattices are written out."""

    nodes: list[Node] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    start: int = 0
    end: int = 0


class _Line(NamedTuple):
    fields: dict[str, str]
    source: PathLike
    number: int

    def error(self, cause: str) -> InputError:
        return InputError(self.source, cause, self.number)

    def integer(self, key: str, limit: int) -> int:
        text = self.fields.get(key, "")
        if not (text.isascii() and text.isdigit() and len(text) < 12 and int(text) < limit):
            raise self.error(f"needs {key}= with a number from 0 to {limit - 1}")
        return int(text)

    def real(self, key: str) -> float:
        try:
            if abs(value := float(self.fields[key])) < 1e30:
                return value
        except ValueError:
            pass
        raise self.error(f"{key}={self.fields[key]} is not a usable number")

    def node(self) -> Node:
        word = self.fields.get("W", NULL_WORD)
        return Node(None if word == NULL_WORD else word, self.number)


def read_slf(path: PathLike) -> Lattice:
    """Read a network. Acoustic scores and times, which a recogniser's lattice has, are left out."""
    parts: dict[str, Lattice] = {}
    for header, body in _sections(path):
        lattice = _lattice(header, body, parts)
        if "SUBLAT" not in header.fields:
            return lattice
        parts[header.fields["SUBLAT"]] = lattice
    raise InputError(path, "holds no word network")


def _sections(path: PathLike) -> Iterator[tuple[_Line, list[_Line]]]:
    """Each lattice's header fields, and its lines of nodes and links. A `.` ends a lattice."""
    header = _Line({}, path, 1)
    body: list[_Line] = []
    for number, text in enumerate([*read_htk_text(path).split("\n"), "."], 1):
        if text.strip() == ".":
            if header.fields or body:
                yield header, body
            header, body = _Line({}, path, number + 1), []
            continue
        fields = {}
        for key, value, stray in _FIELD.findall(text):
            if stray:
                cause = f"expected a field such as W=word, in text, but found {stray[:40]!r}"
                raise InputError(path, cause, number)
            if key:
                fields[_SHORT_NAMES.get(key, key)] = unquote(value)
        if "I" in fields or "J" in fields:
            body.append(_Line(fields, path, number))
        elif fields and not body:
            header = _Line(header.fields | fields, path, number)


def _lattice(header: _Line, body: list[_Line], parts: dict[str, Lattice]) -> Lattice:
    node_count, link_count = header.integer("N", MOST_NODES), header.integer("L", 1 << 31)
    node_lines = _numbered(body, "I", node_count)
    link_lines = _numbered(body, "J", link_count)
    if len(link_lines) != link_count:
        raise header.error(f"L={link_count}, but the network has {len(link_lines)} links")
    if not 0 < node_count <= link_count + 1 or len(node_lines) not in (0, node_count):
        raise header.error(f"N={node_count} does not fit the nodes and links that follow")

    nodes = [node_lines[n].node() if node_lines else Node() for n in range(node_count)]
    lattice = Lattice(nodes)
    exits = list(range(node_count))
    for number, line in node_lines.items():
        if "L" in line.fields:
            exits[number] = _insert(lattice, number, line, parts)

    base = header.real("base") if "base" in header.fields else math.e
    if base < 0:
        raise header.error("base= must not be negative")
    sources, targets = set(), set()
    for _, line in sorted(link_lines.items()):
        source, target = line.integer("S", node_count), line.integer("E", node_count)
        sources.add(source)
        targets.add(target)
        score = _natural_log(line.real("l"), base) if "l" in line.fields else 0.0
        if "W" in line.fields and (word := line.node()).word not in (None, nodes[target].word):
            if nodes[target].word is not None:
                raise line.error(f"the link says {word.word}, but its node {nodes[target].word}")
            lattice.links.append(Link(len(nodes), target))
            target = len(nodes)
            nodes.append(word)
        lattice.links.append(Link(exits[source], target, score))

    lattice.start = _only(set(range(node_count)) - targets, "start", header)
    lattice.end = exits[_only(set(range(node_count)) - sources, "end", header)]
    return lattice


def _numbered(body: list[_Line], key: str, count: int) -> dict[int, _Line]:
    lines: dict[int, _Line] = {}
    for line in body:
        if key in line.fields and lines.setdefault(line.integer(key, count), line) is not line:
            raise line.error(f"{key}={line.fields[key]} is defined twice")
    return lines


def _insert(lattice: Lattice, entry: int, line: _Line, parts: dict[str, Lattice]) -> int:
    """Hang a copy of the line's sub-lattice on the node `entry`, and return its last node."""
    part = parts.get(line.fields["L"])
    if part is None:
        raise line.error(f"the sub-lattice {line.fields['L']} is used before it is defined")
    if len(lattice.links) + len(part.links) > MOST_NODES:
        raise line.error(f"the sub-lattices come to more than {MOST_NODES:,} links")
    offset = len(lattice.nodes)
    lattice.nodes += part.nodes
    lattice.links.append(Link(entry, part.start + offset))
    lattice.links += [Link(a + offset, b + offset, score) for a, b, score in part.links]
    return part.end + offset


def _natural_log(score: float, base: float) -> float:
    if base == 0:  # plain probabilities
        return math.log(score) if score > 0 else -math.inf
    return score if base == 1 else score * math.log(base)


def _only(nodes: set[int], role: str, header: _Line) -> int:
    if len(nodes) != 1:
        raise header.error(f"a network needs exactly one {role} node, but this has {len(nodes)}")
    return nodes.pop()
