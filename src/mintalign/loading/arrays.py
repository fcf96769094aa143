"""Mixtures, graphs and whole models from plain NumPy arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mintalign.acoustic.htk_context import ModelNames, Switches
from mintalign.acoustic.mixtures import Gaussians, Mixtures, Stream
from mintalign.acoustic.model import AcousticModel, Context, PhoneHmm
from mintalign.arrays import Doubles
from mintalign.errors import MintalignError
from mintalign.features.front_end import FrontEnd
from mintalign.graph.hmm import NON_EMITTING, Graph
from mintalign.loading.htk_hmms import transitions_of
from mintalign.loading.model import Model


def gaussian_mixtures(
    means: ArrayLike, covariances: ArrayLike, weights: ArrayLike | None = None
) -> Mixtures:
    """One mixture for each pdf.

    Args:
        means: [pdfs, components, dimension], or [pdfs, dimension] for single Gaussians.
        covariances: variances shaped like `means`, or full matrices with one more axis.
        weights: [pdfs, components], equal if left out. A weight of 0 drops its component.
    """
    mean, spread = np.asarray(means, np.float64), np.asarray(covariances, np.float64)
    if mean.ndim not in (2, 3) or not mean.size:
        raise MintalignError(f"means must be [pdfs, components, dimension], not {mean.shape}")
    width = mean.shape[-1]
    if spread.shape not in (mean.shape, (*mean.shape, width)):
        shapes = f"{mean.shape} or {(*mean.shape, width)}"
        raise MintalignError(f"covariances must have the shape {shapes}, not {spread.shape}")
    shape = (len(mean), mean.shape[1] if mean.ndim == 3 else 1)
    share = np.full(shape, 1 / shape[1]) if weights is None else weights
    weight = _probabilities(share, shape, "weights")
    is_used = weight > 0
    spread = spread.reshape(*shape, *spread.shape[mean.ndim - 1 :])[is_used]
    is_full = spread.ndim == 3
    if not (
        np.isfinite(spread).all()
        and ((np.linalg.eigvalsh(spread) if is_full else spread) > 0).all()
    ):
        raise MintalignError("covariances must be finite and positive definite")
    precision = np.linalg.inv(spread) if is_full else 1 / spread
    stream = Stream(
        Gaussians.from_moments(mean.reshape(*shape, width)[is_used], precision),
        np.cumsum([0, *is_used.sum(1)], dtype=np.int32),
        np.arange(len(spread), dtype=np.int32),
        np.log(weight[is_used]).astype(np.float32),
    )
    return Mixtures((stream,))


def hmm_graph(
    start: ArrayLike,
    transitions: ArrayLike,
    *,
    final: ArrayLike | None = None,
    pdfs: ArrayLike | None = None,
) -> Graph:
    """The graph of one HMM, whose states keep their numbers.

    Args:
        start: [states] the probability of beginning in each state.
        transitions: [states, states] the probability of going from a row to a column.
        final: [states] the probability of ending in each state; 1 for all if left out.
        pdfs: [states] the pdf of each state; its own number if left out.
    """
    count = np.size(start)
    # One more state, which emits nothing, leads to the first frame's.
    rows = np.vstack(
        [
            _probabilities(transitions, (count, count), "transitions"),
            _probabilities(start, (count,), "start"),
        ]
    )
    ending = _probabilities(np.ones(count) if final is None else final, (count,), "final")
    source, target = np.nonzero(rows)
    with np.errstate(divide="ignore"):
        return Graph.from_arrays(
            pdf=np.append(np.arange(count) if pdfs is None else pdfs, NON_EMITTING),
            final=-np.log(np.append(ending, 0)),
            source=source,
            target=target,
            cost=-np.log(rows[source, target]),
            start=count,
        )


def phone_hmm(name: str, pdfs: Sequence[int], transitions: ArrayLike | None = None) -> PhoneHmm:
    """The HMM of a phone, with one state for each of `pdfs`.

    Args:
        transitions: [states + 2, states + 2] probabilities, between an entry and an exit that emit
            nothing. If left out, each state stays or moves on to the next with even odds.
    """
    size = len(pdfs) + 2
    if size == 2 or min(pdfs) < 0:
        raise MintalignError(f"the phone {name} needs at least one pdf, and no negative one")
    if transitions is None:
        transitions = (np.eye(size) + np.eye(size, k=1)) / 2
        transitions[0] = np.eye(size)[1]
    matrix = _probabilities(transitions, (size, size), f"the transitions of {name}")
    return PhoneHmm(name, tuple(map(int, pdfs)), transitions_of(matrix))


def phone_context(hmms: Sequence[PhoneHmm]) -> Context:
    """Choose HMMs by name. `l-p+r`, if there is one, serves `p` between `l` and `r`."""
    by_name = {hmm.name: hmm for hmm in hmms}
    if len(by_name) < len(hmms):
        raise MintalignError("two phones have the same name")
    names = ModelNames(by_name, Switches(force=True, allow_cross_word=True))
    return names.context(names.reach(()))


def array_model(
    mixtures: Mixtures,
    hmms: Sequence[PhoneHmm],
    front_end: FrontEnd,
    *,
    pause_phone: str | None = None,
    noise_phone: str | None = None,
) -> Model:
    """A model for every task. The pause may come between words, and noise stands in for a word."""
    phones = ModelNames({hmm.name: hmm for hmm in hmms}, Switches()).phones
    for hmm in hmms:
        if max(hmm.pdfs) >= mixtures.pdf_count:
            cause = f"has the pdf {max(hmm.pdfs)}, but there are only {mixtures.pdf_count}"
            raise MintalignError(f"the phone {hmm.name} {cause}")
    if missing := {pause_phone, noise_phone} - {None, *phones}:
        raise MintalignError(f"there is no phone {missing.pop()}")
    if front_end.dimension != mixtures.dimension:
        cause = f"gives {front_end.dimension} values a frame, but the mixtures take"
        raise MintalignError(f"the front end {cause} {mixtures.dimension}")
    acoustic = AcousticModel(mixtures, phones, phone_context(hmms))
    return Model(acoustic, front_end, "the model", {"Toolkit": "NumPy"}, pause_phone, noise_phone)


def _probabilities(values: ArrayLike, shape: tuple[int, ...], name: str) -> Doubles:
    array = np.asarray(values, np.float64)
    if array.shape != shape:
        raise MintalignError(f"{name} must have the shape {shape}, not {array.shape}")
    if not ((array >= 0) & (array <= 1 + 1e-6)).all():
        raise MintalignError(f"{name} must be probabilities from 0 to 1, not their logarithms")
    return array
