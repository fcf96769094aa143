"""The work of one HVite call: load what it names, then search and label each file."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, starmap

from mintalign.acoustic.htk_context import ModelNames, Switches
from mintalign.acoustic.model import ENTRY, EXIT
from mintalign.acoustic.scores import GmmScores
from mintalign.arrays import Floats
from mintalign.cli.htk_layout import OPTION_LETTERS, Layout, acoustic_score
from mintalign.cli.htk_shell import Call
from mintalign.cli.process import FAILED
from mintalign.errors import InputError, MintalignError, NoPathError
from mintalign.formats.dictionary import Dictionary, Entry
from mintalign.formats.files import replacing
from mintalign.formats.htk.labels import MLF_HEADER, LabelFinder, format_entry, format_labels
from mintalign.formats.htk.names import encode, escape_stray_bytes, quote, read_htk_text
from mintalign.formats.htk.slf import Lattice, Node, read_slf
from mintalign.graph.builder import Expansion, GraphBuilder
from mintalign.graph.network import NO_FRAMES, Network
from mintalign.graph.trace import Trace, trace
from mintalign.loading.htk_features import FeatureReader, split_extended
from mintalign.loading.htk_hmms import load_hmms, read_switches
from mintalign.loading.htk_network import Ends, lattice_network, word_chain
from mintalign.search.best_path import best_path

_LEAST_PROBABILITY = 1e-6  # HTK takes a rarer pronunciation for impossible

log = logging.getLogger(__name__)


class Recogniser:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._layout = Layout("m" in call, "f" in call, call.text("o") or "")
        if unknown := set(self._layout.options) - set(OPTION_LETTERS):
            raise MintalignError(f"-o {min(unknown)} is not supported; it takes {OPTION_LETTERS}")
        self._language_scale = call.number("s", 1, 0, 1000)
        self._pronunciation_scale = call.number("r", 1, 0, 1000)
        self._word_penalty = -call.number("p", 0, -1000, 1000)
        mark = call.config.values.get("LABELSQUOTE", "")
        octal = not call.config.flag("NONUMESCAPES")
        self._write_name = partial(quote, mark=mark if mark in ("'", '"') else "", octal=octal)
        self._features = FeatureReader(call.config)
        self._transcripts = LabelFinder(call.flags.get("I", []))

        dictionary, hmm_list, *self._files = call.operands
        self._model = load_hmms(call.flags["H"], hmm_list)
        hmms = self._model.hmms
        self._say(f"Read {len(set(hmms.values()))} physical / {len(hmms)} logical HMMs")
        text = escape_stray_bytes(read_htk_text(dictionary))
        self._dictionary = Dictionary(text, dictionary, htk=True, phones=hmms)
        self._entries = cache(self._dictionary.entries)
        names = ModelNames(hmms, read_switches(call.config, Switches()))
        reach = names.reach(entry.phones for entry in self._dictionary)
        self._phones = hmms.keys() | (names.dependent if reach != "none" else ())
        context = names.context(reach)
        self._builder = GraphBuilder(context)
        # A word with no phones passes for a phone that its neighbours do not see.
        self._unseen = min(context.transparent, default=None) if context.cross_word else ""
        self._tees = {
            name
            for name, hmm in hmms.items()
            if any(arc[:2] == (ENTRY, EXIT) for arc in hmm.transitions)
        }
        self._status = 0

    def run(self) -> int:
        """Write the labels of every file that can be done, and return the exit status."""
        results = self._results(self._shared_network())
        if mlf := self._call.text("i"):
            _write(mlf, chain([MLF_HEADER + "\n"], starmap(format_entry, results)))
        else:
            for name, text in results:
                _write(name, [text])
        return self._status

    def _shared_network(self) -> Expansion | None:
        if not (path := self._call.text("w")):
            per_file = "New network will be used for" if "w" in self._call else ""
            self._say(f"{per_file or 'Label file will be used to align'} each file")
            return None
        expansion = self._expand(self._read_lattice(path), path)
        graph = expansion.graph
        self._say(f"Created network with {graph.state_count} nodes / {len(graph.source)} links")
        return expansion

    def _results(self, shared: Expansion | None) -> Iterator[tuple[str, str]]:
        """The name and text of each label file."""
        call = self._call
        for file in self._files:
            name = split_extended(file)[0]
            self._say(f"File: {name}" if shared else f"Aligning File: {name}")
            try:
                text = self._recognise(file, shared or self._own_network(name))
            except NoPathError as error:  # for HVite's callers, this is no failure
                self._say("No tokens survived to final node of network")
                log.warning("%s: %s", name, error)
            except MintalignError as error:
                if isinstance(error, InputError) and call.config.came_from(error.source):
                    raise
                log.error("%s", error if isinstance(error, InputError) else f"{name}: {error}")
                self._status = FAILED
            else:
                yield _renamed(name, call.text("l"), call.text("y") or "rec"), text

    def _own_network(self, name: str) -> Expansion:
        call = self._call
        path = _renamed(name, call.text("L"), call.text("X") or "lab")
        if "w" in call:
            return self._expand(self._read_lattice(path), path)
        boundary = call.flags.get("b", [])[-1:]
        words = [*boundary, *(label.name for label in self._transcripts.labels(path)), *boundary]
        if not words:
            raise InputError(path, "has no words to align")
        self._say(
            f"Created lattice with {len(words)} nodes / {len(words) - 1} arcs from label file"
        )
        return self._expand(word_chain(words), path)

    def _read_lattice(self, path: str) -> Lattice:
        lattice = read_slf(path)
        self._say(f"Read lattice with {len(lattice.nodes)} nodes / {len(lattice.links)} arcs")
        return lattice

    def _expand(self, lattice: Lattice, source: str) -> Expansion:
        add_word = partial(self._add_word, source)
        network = lattice_network(lattice, add_word, self._language_scale, self._word_penalty)
        return self._builder.build(network)

    def _add_word(self, source: str, network: Network, node: Node) -> Ends:
        entries = self._entries(node.word)
        if not entries:
            cause = f"the word {node.word} is not in {self._dictionary.source}"
            raise InputError(source, cause, node.line)
        nodes = []
        for number, entry in enumerate(entries, 1):
            self._check(entry, number)
            if entry.probability >= _LEAST_PROBABILITY:
                cost = -self._pronunciation_scale * math.log(entry.probability)
                if entry.phones or self._unseen is None:
                    nodes.append(network.add_word(entry.phones, cost, entry))
                else:
                    nodes.append(network.add_filler(NO_FRAMES, self._unseen, entry))
                    network.costs[nodes[-1]] = cost
        return Ends(nodes, nodes)

    def _check(self, entry: Entry, number: int) -> None:
        for phone in entry.phones:
            if phone not in self._phones:
                cause = f"{entry.word} has the phone {phone}, which the model list lacks"
                raise InputError(self._dictionary.source, cause, entry.line)
        if entry.phones and self._tees.issuperset(entry.phones):
            note = f"Pronunciation {number} of {entry.word} is 'tee' word in HVite"
            self._say(f" WARNING [-8232]  ExpandWordNet: {note}")

    def _recognise(self, file: str, expansion: Expansion) -> str:
        frames, period = self._frames(file)
        scores = GmmScores(self._model.mixtures, frames, 1.0)
        path = best_path(expansion.graph, scores)
        found = trace(expansion, path.arcs, path.emissions)
        self._say(_summary(found, self._word_penalty, path.stats.tokens_expanded / len(frames)))
        return format_labels(self._layout.labels(found, period), self._write_name)

    def _frames(self, file: str) -> tuple[Floats, int]:
        frames, period, kind = self._features.read(file)
        model = self._model
        if kind != model.kind:
            cause = f"gives {kind}, but the model takes {model.kind}; set TARGETKIND in a config"
            raise InputError(file, cause)
        if frames.shape[1] != model.mixtures.dimension:
            cause = f"has {frames.shape[1]} values a frame, but the model takes"
            raise InputError(file, f"{cause} {model.mixtures.dimension}")
        return frames.take(model.column_order, 1) if model.column_order else frames, period

    def _say(self, line: str) -> None:
        if self._call.is_traced:
            print(line)


def _summary(found: Trace, word_penalty: float, active: float) -> str:
    frames = len(found.pdfs)
    acoustic = sum(map(acoustic_score, found.words))
    # In this line alone, HVite charges the end of the network as one more word.
    language = 0.0 - sum(word.language for word in found.words) - found.closing - word_penalty
    words = "".join(f"{word.label.word} " for word in found.words)
    scores = f"{(acoustic + language) / frames:.4f} [Ac={acoustic:.1f} LM={language:.1f}]"
    return f"{words} ==  [{frames} frames] {scores} (Act={active:.1f})"


def _renamed(name: str, folder: str | None, extension: str) -> str:
    """The name as it is written, with another extension and perhaps another folder."""
    own_folder, file = os.path.split(name)
    stem = file.rpartition(".")[0] or file
    folder = own_folder if folder is None else folder
    return f"{folder}{'/' if folder and not folder.endswith('/') else ''}{stem}.{extension}"


def _write(path: str, pieces: Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(map(encode, pieces))
