"""Comparing two sets of alignments, utterance by utterance."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mintalign.errors import InputError, MintalignError
from mintalign.features.framing import Framing
from mintalign.formats.files import PathLike, read_bytes, read_text
from mintalign.formats.kaldi.datadir import is_data_directory
from mintalign.lexicon.lexicon import Lexicon
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import Model, load_model
from mintalign.results import Alignment
from mintalign.tasks.compare import measures
from mintalign.tasks.compare.results import Comparison, Difference, Judgement
from mintalign.tasks.compare.sides import Meaning, Side, paired_names, read_side
from mintalign.tasks.compare.tiers import (
    KaldiReader,
    Tiers,
    compared_duration,
    holds_phones,
    timed_tiers,
)
from mintalign.tasks.corpus.find import find_corpus
from mintalign.tasks.corpus.recordings import Corpus
from mintalign.tasks.utterance import Progress

if TYPE_CHECKING:
    from mintalign.tasks.compare.rescoring import Path as ScoredPath

_USUAL_FRAMING = Framing(16000, 400, 160)
_OTHER_WORDS = Judgement("unscored", cause="its words differ, and their language costs are unknown")

log = logging.getLogger(__name__)


def compare(
    a: PathLike,
    b: PathLike,
    model: Model | PathLike | None = None,
    dictionary: PathLike | Sequence[PathLike] | None = None,
    *,
    data: PathLike | None = None,
    features: str | None = None,
    text: PathLike | None = None,
    encoding: str = "utf-8",
    progress: Progress | None = None,
    **scales: Any,
) -> Comparison:
    """Compare two files or folders of alignments, in the same format or not.

    Args:
        model: for Kaldi archives and for rescoring. None for that of an alignment directory, or
            else the bundled one.
        dictionary: what the aligners used, if it is not the model's own.
        data: audio or a Kaldi data directory, to rescore the paths on.
        features: instead of `data`, an rspecifier of the features that the aligners read.
        text: a Kaldi `text` file, which names the words of Kaldi alignments. None for `data`'s.
        scales: `acoustic_scale`, `transition_scale`, `self_loop_scale` and `boost_silence`, if the
            aligners did not use those of Kaldi's recipes.
    """
    if data is not None and features is not None:
        raise MintalignError("give --data or --features, but not both")
    sides = read_side(a, encoding), read_side(b, encoding)
    rescores = data is not None or features is not None
    pair = _Pair(sides, model, dictionary, _texts(text, data, encoding), encoding, rescores)
    found = dict(pair.differences())
    if not found:
        raise MintalignError(pair.errors[0])
    if rescores:
        judged = {name: _OTHER_WORDS for name, each in found.items() if each.word_edits}
        differing = [name for name, d in found.items() if not d.is_same and name not in judged]
        judged |= _judgements(pair, differing, data, features, scales, progress)
        pair.errors += [f"{name}: not scored: {j.cause}" for name, j in judged.items() if j.cause]
        same = Judgement("same")
        found = {name: d._replace(judgement=judged.get(name, same)) for name, d in found.items()}
    worst = sorted(found.values(), key=lambda d: (-d.loss, d.share, d.is_same, -d.largest_shift))
    partners = set(pair.names.values())
    return Comparison(
        str(a),
        str(b),
        worst,
        [name for name in sides[0].entries if name not in pair.names],
        [name for name in sides[1].entries if name not in partners],
        pair.errors,
        pair.tiers(worst[0].name),
    )


class _Pair:
    """Two sides, and what it takes to read them. Utterances go by their names on side A."""

    def __init__(
        self,
        sides: tuple[Side, Side],
        model: Model | PathLike | None,
        dictionary: PathLike | Sequence[PathLike] | None,
        texts: Mapping[str, str],
        encoding: str,
        rescores: bool,
    ) -> None:
        self.sides, self._chosen = sides, model
        self._dictionary, self._encoding = dictionary, encoding
        self.errors = [*sides[0].errors, *sides[1].errors]
        self.names = _common_names(*sides)
        self._texts = {name: texts[own] for name, own in paired_names(self.names, texts).items()}
        has_model = rescores or model is not None or bool(dictionary)
        has_model |= any(side.is_kaldi for side in sides) and not any(s.meaning for s in sides)
        self._framing = self.model.front_end.framing if has_model else _USUAL_FRAMING
        self._has_lexicon = has_model or bool(texts)
        self._readers = [self._reader(*sides), self._reader(*reversed(sides))]
        self._are_phones = [holds_phones(*sides), holds_phones(*reversed(sides))]
        meanings = [reader.meaning for reader in self._readers if reader]
        self._has_states = len(meanings) == 2 and meanings[0].is_like(meanings[1])

    @cached_property
    def model(self) -> Model:
        if isinstance(self._chosen, Model):
            return self._chosen
        return load_model(self._chosen or self.sides[0].directory or self.sides[1].directory)

    @cached_property
    def lexicon(self) -> Lexicon | None:
        if not self._has_lexicon or not (self._dictionary or self.model.dictionary):
            return None
        return load_lexicon(self._dictionary, self.model, encoding=self._encoding)

    def _reader(self, side: Side, other: Side) -> KaldiReader | None:
        if not side.is_kaldi:
            return None
        meaning = side.meaning or (other.meaning if self._chosen is None else None)
        side.meaning = meaning or Meaning.of(self.model, side.path)
        return KaldiReader(side.meaning, self._framing, lambda: self.lexicon)

    def check_model(self) -> None:
        """Paths can be scored only under the model that they were found with."""
        for side, reader in zip(self.sides, self._readers, strict=True):
            if reader and not reader.meaning.is_like(Meaning.of(self.model, side.path)):
                raise InputError(side.path, f"was not aligned with {self.model.name}")
        own = {read_bytes(side.directory / "final.mdl") for side in self.sides if side.directory}
        if len(own) > 1 and self._chosen is None:
            raise MintalignError("the two sides have different models; name one with --model")

    def entries(self, name: str) -> list[Any]:
        return [self.sides[0].entries[name], self.sides[1].entries[self.names[name]]]

    def tiers(self, name: str) -> tuple[Tiers, Tiers]:
        entries = self.entries(name)
        timed = [
            timed_tiers(entry, holds_phones=are_phones) if isinstance(entry, Alignment) else None
            for entry, are_phones in zip(entries, self._are_phones, strict=True)
        ]
        return self._tiers(0, name, timed[0], timed[1]), self._tiers(1, name, timed[1], timed[0])

    def _tiers(self, index: int, name: str, own: Tiers | None, other: Tiers | None) -> Tiers:
        if (reader := self._readers[index]) is not None:
            own = reader.tiers(self.entries(name)[index], self._texts.get(name), other)
            if own is None:
                cause = f"{name} is not an alignment for {reader.meaning.source}"
                raise InputError(self.sides[index].path, f"{cause}; name its model with --model")
        assert own is not None
        return own

    def differences(self) -> Iterator[tuple[str, Difference]]:
        for name in self.names:
            a, b = self.tiers(name)
            extent, levels = (compared_duration(a, b, self._framing), self._framing.period), {}
            if a.words is not None and b.words is not None:
                levels["words"] = measures.of_words(a.words, b.words, *extent)
            if a.phones is not None and b.phones is not None:
                levels["phones"] = measures.of_phones(a.phones, b.phones, *extent)
            if not levels:
                self.errors.append(f"{name}: one side has only words, and the other only phones")
                continue
            is_same = all(each.is_same for each in levels.values())
            if self._has_states and (reader := self._readers[0]):
                states = [reader.meaning.table.state[ids] for ids in self.entries(name)]
                levels["states"], is_same = measures.of_states(*states), np.array_equal(*states)
            yield name, Difference(name, levels, is_same)


def _common_names(a: Side, b: Side) -> dict[str, str]:
    if len(a.entries) == len(b.entries) == 1:
        return dict(zip(a.entries, b.entries, strict=True))
    if names := paired_names(a.entries, b.entries):
        return names
    examples = (f"{side.path} has {next(iter(side.entries))}" for side in (a, b))
    raise MintalignError(f"the two sides have no utterance in common: {', and '.join(examples)}")


def _texts(text: PathLike | None, data: PathLike | None, encoding: str) -> dict[str, str]:
    if text is None and data is not None and not is_data_directory(Path(data)):
        texts = {}
        for recording in find_corpus(data, transcribed=True, encoding=encoding):
            with suppress(InputError):  # the words only go unnamed
                texts[recording.name] = "" if recording.is_timed else recording.text()
        return {name: words for name, words in texts.items() if words}
    if text is None and data is not None and Path(data, "text").exists():
        text = Path(data, "text")
    if text is None:
        return {}
    lines = (line.split(None, 1) for line in read_text(text, encoding).split("\n"))
    return {fields[0]: fields[1] for fields in lines if len(fields) == 2}


def _judgements(
    pair: _Pair,
    names: Sequence[str],
    data: PathLike | None,
    features: str | None,
    scales: dict[str, Any],
    progress: Progress | None,
) -> dict[str, Judgement]:
    from mintalign.tasks.compare import rescoring
    from mintalign.tasks.compare.costs import PathCosts, Scales

    pair.check_model()
    corpus = None if data is None else _corpus(data, pair)
    speakers = {each.name: name for name, own in corpus.speakers for each in own} if corpus else {}
    partners = paired_names(pair.names, speakers) if corpus else {name: name for name in names}
    if corpus and corpus.is_single and len(pair.names) == 1:
        partners = dict(zip(pair.names, speakers, strict=True))
    wanted = {partners[name]: name for name in names if name in partners}

    def paths(recording: str) -> "tuple[ScoredPath, ScoredPath]":
        name, found = wanted[recording], []
        owners = [side.transforms for side in pair.sides if side.transforms and corpus]
        transforms = [own.get(speakers[recording], own.get(name)) for own in owners] or [None]
        for tiers, entry, end in zip(pair.tiers(name), pair.entries(name), (0, -1), strict=True):
            ids = None if isinstance(entry, Alignment) else entry
            found.append(rescoring.Path(tiers, ids, transforms[end]))
        return found[0], found[1]

    costs = PathCosts(pair.model, pair.lexicon, Scales(**scales))
    judge = rescoring.Judge(pair.model, costs, paths)
    if corpus is None:
        judged = rescoring.judge_table(judge, features or "", wanted)
    else:
        judged = rescoring.judge_corpus(judge, corpus, wanted, progress)
    missing = Judgement("unscored", cause=f"it is not in {data or features}")
    results = dict.fromkeys(names, missing) | {wanted[name]: each for name, each in judged}
    if judge.unpriced:
        log.info(
            "Pronunciation and pause costs are left out of %d of the scores, for want of a "
            "transcript (--text) or a dictionary (--dict) that fits.",
            len(judge.unpriced),
        )
    return results


def _corpus(data: PathLike, pair: _Pair) -> Corpus:
    if pair.model.acoustic.unadapted and not any(side.directory for side in pair.sides):
        raise MintalignError(
            f"{pair.model.name} adapts to each speaker, so rescoring needs the transforms: "
            "compare alignment directories, or give the adapted features with --features"
        )
    return find_corpus(data, stored_features=Path(data, "feats.scp").is_file())
