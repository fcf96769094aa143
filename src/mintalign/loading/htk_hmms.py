"""From HTK's macro files and model list to mixtures and named HMMs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mintalign.acoustic.htk_context import Switches
from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.model import ENTRY, EXIT, PhoneHmm, Transition
from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.config import Config
from mintalign.formats.htk.kinds import Kind
from mintalign.formats.htk.lists import read_model_list
from mintalign.formats.htk.mmf import HmmSet, read_mmf

SWITCH_KEYS = "FORCECXTEXP", "ALLOWCXTEXP", "ALLOWXWRDEXP", "FORCELEFTBI", "FORCERIGHTBI"


class HtkHmms(NamedTuple):
    """Attributes:
    hmms: by logical name. Each HMM bears its physical name.
    column_order: how to reorder the columns of features so that each stream's are together.
    """

    kind: Kind
    mixtures: Mixtures
    hmms: dict[str, PhoneHmm]
    column_order: tuple[int, ...] | None


def load_hmms(mmf_paths: Sequence[PathLike], hmm_list: PathLike | None) -> HtkHmms:
    """With no list, every HMM in the files goes by its own name."""
    hmm_set = read_mmf(mmf_paths)
    physical = _physical_hmms(hmm_set)
    hmms = physical
    if hmm_list is not None:
        try:
            hmms = {name: physical[target] for name, target in read_model_list(hmm_list).items()}
        except KeyError as error:
            cause = f"lists the model {error.args[0]}, which {mmf_paths[-1]} does not define"
            raise InputError(hmm_list, cause) from None
    widths = [table.means.shape[1] for table in hmm_set.streams]
    return HtkHmms(hmm_set.kind, _mixtures(hmm_set), hmms, _column_order(hmm_set.kind, widths))


def read_switches(config: Config, defaults: Switches) -> Switches:
    if not config.flag("CFWORDBOUNDARY", True):
        raise config.error("CFWORDBOUNDARY", "is not supported")
    return Switches(*map(config.flag, SWITCH_KEYS, defaults))


def _mixtures(hmm_set: HmmSet) -> Mixtures:
    return Mixtures(
        tuple(
            Stream(
                Gaussians.from_moments(table.means, table.precision, table.gconst),
                table.first_component,
                table.gaussian,
                np.log(table.weight).astype(np.float32),
                None if (exponents == 1).all() else exponents.copy(),
            )
            for table, exponents in zip(hmm_set.streams, hmm_set.stream_weights.T, strict=True)
        )
    )


def _physical_hmms(hmm_set: HmmSet) -> dict[str, PhoneHmm]:
    # Thousands of triphones share a few dozen matrices.
    matrices = {id(hmm.transitions): hmm.transitions for hmm in hmm_set.hmms.values()}
    arcs = {key: transitions_of(matrix) for key, matrix in matrices.items()}
    return {
        name: PhoneHmm(name, hmm.states, arcs[id(hmm.transitions)])
        for name, hmm in hmm_set.hmms.items()
    }


def transitions_of(matrix: np.ndarray) -> tuple[Transition, ...]:
    """The first row is the entry, and the last column the exit.

    They come in order of their source, because HTK gives a tie to the lower-numbered state.
    """
    states = [ENTRY, *range(len(matrix) - 2), EXIT]
    usable = matrix[:-1, 1:]
    rows, columns = np.nonzero(usable)
    costs = -np.log(usable[rows, columns], dtype=np.float64)
    return tuple(
        Transition(states[row], states[column + 1], cost)
        for row, column, cost in zip(rows.tolist(), columns.tolist(), costs.tolist(), strict=True)
    )


def _column_order(kind: Kind, widths: list[int]) -> tuple[int, ...] | None:
    """In HTK's standard splits, the last stream takes the energy and each of its differences."""
    orders = 1 + len(kind.qualifiers & set("DAT"))
    dropped = int("N" in kind.qualifiers)
    per_order = (sum(widths) + dropped) // orders
    standard = [(per_order - 1) * orders], [per_order - 1] * orders
    if not kind.qualifiers & set("E0") or len(widths) > 4 or widths[:-1] not in standard:
        return None
    energies = [order * per_order - 1 - dropped for order in range(1 + dropped, orders + 1)]
    return (*(column for column in range(sum(widths)) if column not in energies), *energies)
