"""What a model or a graph is, as facts for people under their headings."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from mintalign.acoustic.model import AcousticModel
from mintalign.features.dynamics import Differences
from mintalign.features.front_end import FrontEnd
from mintalign.formats.files import PathLike
from mintalign.formats.htk.slf import read_slf
from mintalign.formats.openfst import MAGIC
from mintalign.graph.kaldi_path import marked_positions
from mintalign.lexicon.phones import PhoneSet
from mintalign.loading import hclg
from mintalign.loading.model import Model

Facts: TypeAlias = dict[str, str]

_MOST_PHONES_LISTED = 400
_WORDS_LISTED = 12
_ORDERS = ("deltas", "accelerations", "third differences")


def is_graph(path: PathLike) -> bool:
    """Whether `path` is an FST, a folder with an HCLG and no model, or a word network."""
    file = hclg.graph_file(path)
    if not file.is_file() or Path(path, "final.mdl").exists():
        return False
    with file.open("rb") as stream:
        head = stream.read(len(MAGIC))
    is_named = not {".fst", ".slf"}.isdisjoint(file.suffixes)
    return is_named or head == MAGIC or head[:1].isdigit() or hclg.is_word_network(file)


def describe_model(model: Model) -> Facts:
    acoustic = model.acoustic
    facts = {"Model": model.name, **model.description, **dict(_sizes(acoustic))}
    if model.transitions is not None:
        facts["Transition ids"] = f"{model.transitions.id_count:,}"
    facts["Context"] = _context(acoustic)
    facts["Adaptation"] = "fMLLR for each speaker" if acoustic.unadapted else "none"
    facts["Acoustic scale"] = f"{acoustic.scale:g}"
    facts["Features"] = "\n".join(_pipeline(model.front_end, facts.get("Feature kind", "MFCC")))
    facts["Own dictionary"] = str(model.dictionary or "none")
    facts["Pause phone"] = model.pause_phone or "none"
    facts["Noise phone"] = model.noise_phone or "none"
    return facts | {"Phones": _phones(acoustic)}


def describe_graph(path: PathLike, model: Model | None = None) -> Facts:
    """With a model, an FST's facts include whether it was made for it."""
    file = hclg.graph_file(path)
    if hclg.is_word_network(file):
        lattice = read_slf(file)
        nulls = sum(node.word is None for node in lattice.nodes)
        scored = sum(link.score != 0 for link in lattice.links)
        return {
            "Graph": str(file),
            "Format": "HTK word network (SLF)",
            "Nodes": f"{len(lattice.nodes):,}, of which {nulls:,} are null",
            "Links": f"{len(lattice.links):,}, of which {scored:,} have a language score",
            "Words": _some(sorted({node.word for node in lattice.nodes if node.word})),
        }
    graph = hclg.load_hclg(file)
    fst, labels = graph.fst, np.setdiff1d(graph.fst.output, [0]).tolist()
    spelled = graph.words and _some([graph.words[label] for label in labels])
    facts = {
        "Graph": str(file),
        "Format": "OpenFst transducer",
        "States": f"{fst.state_count:,}, of which {np.sum(fst.final < np.inf):,} are final",
        "Arcs": f"{len(fst.source):,}, of which {np.sum(fst.input == 0):,} take no frame",
        "Input labels": f"up to {fst.input.max(initial=0):,}",
        "Words": spelled or f"{len(labels):,}, with no words.txt to spell them",
    }
    if model is not None:
        table = model.transitions
        cause = hclg.misfit(fst, table) if table else "needs a model with Kaldi's transition ids"
        facts["Fits the model"] = f"no: it {cause}" if cause else f"yes: {model.name}"
    return facts


def _sizes(acoustic: AcousticModel) -> Iterator[tuple[str, str]]:
    streams = acoustic.mixtures.streams
    yield "States (pdfs)", f"{acoustic.mixtures.pdf_count:,}"
    sizes = np.concatenate([np.diff(stream.first_component) for stream in streams])
    spread = " to ".join(map(str, dict.fromkeys((sizes.min(), sizes.max()))))
    kinds = {"full" if stream.pool.precision.ndim == 3 else "diagonal" for stream in streams}
    count = sum(len(stream.pool.constant) for stream in streams)
    yield "Gaussians", f"{count:,} with {' or '.join(sorted(kinds))} covariances, {spread} a state"
    widths = " + ".join(str(stream.pool.width) for stream in streams)
    yield "Dimension", widths if len(streams) == 1 else f"{widths} in {len(streams)} streams"


def _context(acoustic: AcousticModel) -> str:
    context = acoustic.context
    if not (context.left or context.right):
        return "none (monophones)"
    reach = "across words" if context.cross_word else "within words"
    return f"{context.left} left and {context.right} right, {reach}"


def _pipeline(front_end: FrontEnd, kind: str) -> Iterator[str]:
    framing, normalisation = front_end.framing, front_end.normalisation
    window = 1000 * framing.window / framing.sample_rate
    yield f"{framing.sample_rate:,} Hz, {window:.4g} ms every {1000 * framing.period:.4g} ms"
    filters, pitch = len(front_end.spectrum.weights), " and pitch" if front_end.pitch else ""
    base = kind.partition("_")[0]
    yield f"{base} from {filters} filters{pitch}: {front_end.static_width} a frame"
    if normalisation.columns:
        what = "mean and variance" if normalisation.variance else "mean"
        whose = "speaker" if front_end.normalises_speaker else "recording"
        yield f"{what} normalised for each {whose}"
    if normalisation.energy_range is not None:
        yield "energy normalised to its peak"
    if last := _dynamics(front_end):
        yield f"{last}: {front_end.dimension} a frame"


def _dynamics(front_end: FrontEnd) -> str:
    dynamics, width = front_end.dynamics, front_end.static_width
    if isinstance(dynamics, Differences):
        return " and ".join(_ORDERS[: len(dynamics.windows)])
    # Kaldi's deltas are a projection too, but one whose first output just copies a static.
    if np.count_nonzero(dynamics.product.weights[0, :, 0]) == 1:
        return " and ".join(_ORDERS[: dynamics.dimension // width - 1])
    return f"spliced with {dynamics.before} frames before and {dynamics.after} after, then LDA"


def _phones(acoustic: AcousticModel) -> str:
    names = list(PhoneSet(acoustic.phones).bare)
    count = f"{len(names):,}"
    if marked_positions(acoustic.phones):
        count += f", or {len(acoustic.phones):,} with their positions in a word"
    elif central := [name for name in names if not {"-", "+"} & set(name[1:-1])]:
        count = count if central == names else f"{len(central):,}, or {count} with their contexts"
        names = central
    more = " ..." if len(names) > _MOST_PHONES_LISTED else ""
    return f"{count}\n{' '.join(names[:_MOST_PHONES_LISTED])}{more}"


def _some(words: list[str]) -> str:
    more = " ..." if len(words) > _WORDS_LISTED else ""
    return f"{len(words):,}\n{' '.join(words[:_WORDS_LISTED])}{more}".strip()
