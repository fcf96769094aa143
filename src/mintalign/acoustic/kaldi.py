"""A Kaldi model and its tree, as the mixtures and phone HMMs that every toolkit shares."""

from collections.abc import Iterator, Mapping

import numpy as np

from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.model import ENTRY, EXIT, Context, PhoneHmm, Transition
from mintalign.acoustic.transitions import TransitionTable
from mintalign.arrays import Floats
from mintalign.errors import InputError, MintalignError
from mintalign.formats.kaldi.model import GmmModel
from mintalign.formats.kaldi.topology import NO_PDF, State
from mintalign.formats.kaldi.tree import Node, Tree, pdf_under

_ROWS_IN_CACHE = 2048
_PHONES_TO_TRY = 8


def mixtures_of(model: GmmModel) -> Mixtures:
    counts, weights, linear, precision = model.components
    constant = np.empty(len(weights))
    with np.errstate(all="ignore"):  # Stream rejects what is not finite
        for first in range(0, len(weights), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            terms = np.log(precision[rows]) - np.square(linear[rows]) / precision[rows]
            constant[rows] = np.einsum("gd->g", terms)
    pool = Gaussians((constant - linear.shape[1] * np.log(2 * np.pi)) / 2, linear, precision)
    used = np.flatnonzero(weights).astype(np.int32)
    first_component = np.searchsorted(used, np.append(0, np.cumsum(counts))).astype(np.int32)
    try:
        return Mixtures((Stream(pool, first_component, used, np.log(weights[used])),))
    except MintalignError as error:
        raise InputError(model.source, f"is damaged: {error}") from None


def context_of(
    model: GmmModel, tree: Tree, phones: Mapping[str, int], table: TransitionTable, costs: Floats
) -> Context:
    """`phones` gives the id of each phone in the topology, and `costs` is by transition id."""
    hmms = _Hmms(model, tree, phones, table, costs)
    # A tree from another model should show at once, not halfway through a corpus.
    for name in list(phones)[:: 1 + len(phones) // _PHONES_TO_TRY]:
        hmms[(name,) * tree.width]
    independent = frozenset(
        name for name, phone in phones.items() if not tree.asks_about_neighbours(phone)
    )
    return Context(tree.centre, tree.width - tree.centre - 1, hmms.__getitem__, independent)


class _Hmms(dict[tuple[str | None, ...], PhoneHmm]):
    """The HMM of each window of phone names, made when it is first asked for."""

    def __init__(
        self,
        model: GmmModel,
        tree: Tree,
        phones: Mapping[str, int],
        table: TransitionTable,
        costs: Floats,
    ) -> None:
        self._topology, self._source, self._tree = model.topology, model.source, tree
        self._ids: dict[str | None, int] = {None: 0, **phones}  # type: ignore[dict-item]
        self._costs: list[float] = costs.tolist()
        first_ids = np.flatnonzero(np.diff(table.state)) + 1
        self._first_id = dict(
            zip(zip(*model.tuples.T.tolist(), strict=True), first_ids.tolist(), strict=True)
        )
        self._branches: dict[int, dict[int, Node]] = {}
        self._physical: dict[tuple, PhoneHmm] = {}

    def __missing__(self, names: tuple[str | None, ...]) -> PhoneHmm:
        window = [self._ids[name] for name in names]
        phone = window[self._tree.centre]
        branches = self._branches.get(phone) or self._find_branches(phone)
        pdfs = [pdf_under(node, (*window, pdf_class)) for pdf_class, node in branches.items()]
        key = (phone, *pdfs)
        if key not in self._physical:
            name = str(names[self._tree.centre])
            try:
                self._physical[key] = self._build(
                    name, phone, dict(zip(branches, pdfs, strict=True))
                )
            except KeyError:
                cause = f"does not fit its tree at the phone {name}; were they trained together?"
                raise InputError(self._source, cause) from None
        return self.setdefault(names, self._physical[key])

    def _find_branches(self, phone: int) -> dict[int, Node]:
        classes = {pdf_class for state in self._topology[phone] for pdf_class in state[:2]}
        self._branches[phone] = {
            pdf_class: self._tree.branch(phone, pdf_class) for pdf_class in classes - {NO_PDF}
        }
        return self._branches[phone]

    def _build(self, name: str, phone: int, pdf_of_class: dict) -> PhoneHmm:
        """Kaldi emits on arcs, and takes a state's forward arc first. Where that arc has a pdf of
        its own, the state therefore becomes two: one for its first frame, one for the others."""
        states = self._topology[phone]
        pdfs: list[int] = []
        places: dict[int, range] = {}
        for number, state in enumerate(states):
            if state.forward_class != NO_PDF:
                forward, loop = pdf_of_class[state.forward_class], pdf_of_class[state.loop_class]
                first = len(pdfs)
                pdfs += [forward] if forward == loop else [forward, loop]
                places[number] = range(first, len(pdfs))
        transitions = [Transition(ENTRY, entry, 0.0) for entry in _entries(states, places, 0)]
        for number, sources in places.items():
            first_id = self._first_id[phone, number, pdfs[sources[0]], pdfs[sources[-1]]]
            for label, target in enumerate(states[number].targets, first_id):
                for entry in sources[-1:] if target == number else _entries(states, places, target):
                    for source in sources:
                        transitions.append(Transition(source, entry, self._costs[label], label))
        return PhoneHmm(name, tuple(pdfs), tuple(transitions))


def _entries(states: tuple[State, ...], places: dict[int, range], number: int) -> Iterator[int]:
    """Where an arc to state `number` leads, looking through states that emit nothing."""
    reached = [number]
    for state in reached:
        if state in places:
            yield places[state][0]
        elif state == len(states) - 1:
            yield EXIT
        else:
            reached += [target for target in states[state].targets if target not in reached]
