"""The shape of each phone's HMM, as a Kaldi model begins with it."""

from typing import NamedTuple, TypeAlias

from mintalign.formats.kaldi.reader import Reader

NO_PDF = -1
_LARGEST_HMM = 2000  # states and arcs; many phones may share one, so the work multiplies


class State(NamedTuple):
    """The pdf classes of a state's forward arcs and of its loop, and where its arcs lead."""

    forward_class: int
    loop_class: int
    targets: tuple[int, ...]


Topology: TypeAlias = dict[int, tuple[State, ...]]
"""Each phone's states. A phone starts in the first and ends in the last, which emits nothing."""


def next_topology(reader: Reader) -> Topology:
    reader.expect(b"<Topology>")
    topology = _binary_topology(reader) if reader.is_binary else _text_topology(reader)
    shapes = {id(states): states for states in topology.values()}.values()
    if not topology or min(topology) < 1 or not all(map(_is_sound, shapes)):
        cause = f"has a damaged topology, or an HMM of over {_LARGEST_HMM} states and arcs"
        raise reader.cursor.error(cause)
    return topology


def _is_sound(states: tuple[State, ...]) -> bool:
    return (
        len(states) > 1
        and sum(1 + len(state.targets) for state in states) <= _LARGEST_HMM
        and states[-1] == State(NO_PDF, NO_PDF, ())
        and all(0 <= target < len(states) for state in states for target in state.targets)
        and all(min(state[:2]) >= 0 or state[:2] == (NO_PDF, NO_PDF) for state in states)
    )


def _binary_topology(reader: Reader) -> Topology:
    phones, entry_of_phone = reader.integer_vector().tolist(), reader.integer_vector().tolist()
    count = reader.integer()
    has_loop_classes = count == -1
    if has_loop_classes:
        count = reader.integer()
    entries = {
        entry: tuple(_binary_state(reader, has_loop_classes) for _ in range(reader.integer()))
        for entry in range(count)
    }
    reader.expect(b"</Topology>")
    shapes = {phone: entries.get(entry, ()) for phone, entry in enumerate(entry_of_phone)}
    return {phone: shapes.get(phone, ()) for phone in phones}


def _binary_state(reader: Reader, has_loop_class: bool) -> State:
    forward_class = reader.integer()
    loop_class = reader.integer() if has_loop_class else forward_class
    return State(forward_class, loop_class, tuple(_target(reader) for _ in range(reader.integer())))


def _target(reader: Reader) -> int:
    target = reader.integer()
    reader.real()  # the probability before training
    return target


def _text_topology(reader: Reader) -> Topology:
    topology: Topology = {}
    while reader.expect(b"<TopologyEntry>", b"</Topology>") == b"<TopologyEntry>":
        reader.expect(b"<ForPhones>")
        phones = [reader.as_integer(token) for token in iter(reader.token, b"</ForPhones>")]
        states: list[State] = []
        while reader.expect(b"<State>", b"</TopologyEntry>") == b"<State>":
            reader.expect(b"%d" % len(states))
            states.append(_text_state(reader))
        topology |= dict.fromkeys(phones, tuple(states))
    return topology


def _text_state(reader: Reader) -> State:
    forward_class = loop_class = NO_PDF
    targets = []
    fields = b"<Transition>", b"<PdfClass>", b"<ForwardPdfClass>", b"<SelfLoopPdfClass>"
    while (field := reader.expect(*fields, b"</State>")) != b"</State>":
        if field == b"<Transition>":
            targets.append(_target(reader))
        elif field == b"<SelfLoopPdfClass>":
            loop_class = reader.integer()
        else:
            forward_class = loop_class = reader.integer()
    return State(forward_class, loop_class, tuple(targets))
