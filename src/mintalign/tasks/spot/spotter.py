"""A list of keywords, ready to be found in any recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from mintalign.acoustic.fmllr import FmllrStatistics
from mintalign.acoustic.mixtures import Mixtures
from mintalign.arrays import Floats
from mintalign.errors import MintalignError
from mintalign.formats.audio import Audio
from mintalign.formats.files import PathLike
from mintalign.formats.hits import DEFAULT_THRESHOLD
from mintalign.formats.keywords import Keyword, parse_keyword
from mintalign.lexicon.lexicon import Lexicon
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import Model, load_model
from mintalign.results import Hit, Seconds
from mintalign.tasks.adapt import adapted, gather
from mintalign.tasks.normalising import fitting_statistics
from mintalign.tasks.spot.keywords import plan_search, pronounce
from mintalign.tasks.spot.score import score_of
from mintalign.tasks.spot.search import Candidate, Search, likeliest_pdfs
from mintalign.tasks.spot.stream import Stream
from mintalign.tasks.utterance import Progress, Speech, Utterance, features_of, opened_audio

# A recording this long says enough of its own voices, which may not be those of its neighbours.
_SELF_SUFFICIENT: Seconds = 40.0
_PIECE: Seconds = 60.0
_FEWEST_FRAMES, _FEWEST_PDFS, _LEAST_SHARE_OF_PDFS = 1400, 350, 0.7


@dataclass(frozen=True)
class Heard:
    """What is known of a speaker. With no transcript, a transform that is fitted to little speech,
    or to a few words repeated, only entrenches the first guess at what was said."""

    statistics: FmllrStatistics = field(default_factory=FmllrStatistics)
    pdfs: frozenset[int] = frozenset()
    pdf_count: int = 0

    def __add__(self, other: "Heard") -> "Heard":
        pdf_count = max(self.pdf_count, other.pdf_count)
        return Heard(self.statistics + other.statistics, self.pdfs | other.pdfs, pdf_count)

    def transform(self) -> Floats | None:
        is_varied = len(self.pdfs) >= min(_FEWEST_PDFS, _LEAST_SHARE_OF_PDFS * self.pdf_count)
        is_enough = is_varied and self.statistics.count >= _FEWEST_FRAMES
        return self.statistics.transform() if is_enough else None


class Spotter:
    """Prepares a list of keywords once, to search many recordings.

    Args:
        keywords: words or phrases. `Kaldi /K AA1 L D IY0/` gives a keyword's phones.
        model: a Kaldi directory, an MFA archive or an HTK model; None for the bundled English one.
        dictionary: dictionary files or a lang directory; None for the model's own.
        threshold: the least score of a hit, from 0 (every candidate) to 1.

    >>> Spotter(["climate change", "Kaldi"]).spot("talk.mp3")  # doctest: +SKIP
    """

    plain = False
    adapts_any_model = True

    def __init__(
        self,
        keywords: str | Iterable[str | Keyword],
        model: Model | PathLike | None = None,
        dictionary: Lexicon | PathLike | Sequence[PathLike] | None = None,
        *,
        threshold: float = DEFAULT_THRESHOLD,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise MintalignError(f"the threshold must be from 0 to 1, but is {threshold}")
        listed = [keywords] if isinstance(keywords, str) else keywords
        parsed = [parse_keyword(each) if isinstance(each, str) else each for each in listed]
        self.threshold = threshold
        self.model = model if isinstance(model, Model) else load_model(model)
        if not isinstance(dictionary, Lexicon):
            dictionary = load_lexicon(dictionary, self.model)
        pronounced = pronounce(parsed, dictionary)
        self.keywords = tuple(pronounced)
        self.plan = plan_search(pronounced, self.model, dictionary)

    def spot(
        self,
        audio: PathLike | np.ndarray | Audio,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        progress: Progress | None = None,
    ) -> list[Hit]:
        """The hits in one recording, in order of time.

        Args:
            audio: a file, or samples as [samples] or [samples, channels] with `sample_rate`.
            channel: the one to use, counted from 0; None mixes them down.
            progress: called now and then with the fraction done.
        """
        audio = opened_audio(audio, sample_rate, channel)
        statics = self.model.front_end.statics(audio)
        speech = Utterance("", audio.duration, statics, progress=progress)
        if len(statics) >= _FEWEST_FRAMES:
            speech = replace(speech, transform=self.first_pass(speech).transform())
        return self.run(speech)[0]

    def stream(self, sample_rate: int, *, channel: int | None = None) -> Stream:
        """A search that takes its audio in chunks."""
        return Stream(self, sample_rate, channel)

    def first_pass(self, speech: Speech) -> Heard:
        """What a short recording adds to its speaker's transform. A long one makes its own."""
        if speech.duration >= _SELF_SUFFICIENT:
            return Heard()
        return self._heard(features_of(self.model, speech, adapted=False)[:])

    def run(self, speech: Speech) -> tuple[list[Hit], Seconds]:
        """The hits and duration of a recording whose speaker's statistics are known."""
        return self.hits(self.candidates(speech), speech.duration), speech.duration

    def candidates(self, speech: Speech) -> Iterator[Candidate]:
        search = Search(self.plan, self.model.acoustic.mixtures, self.threshold)
        for search.mixtures, features in self._pieces(speech):
            yield from search.feed(features)
        yield from search.finish()

    def hits(self, candidates: Iterable[Candidate], duration: Seconds) -> list[Hit]:
        """Those that reach the threshold, in order of time."""
        hits = []
        for each in candidates:
            if (score := score_of(each.evidence)) >= self.threshold:
                times = self.model.front_end.framing.boundaries([each.start, each.end])
                start, end = np.minimum(times, duration).round(6).tolist()
                hits.append(Hit(self.keywords[each.keyword], start, end, score))
        return sorted(hits, key=lambda hit: (hit.start, hit.end, hit.keyword))

    def transform_for(self, features: Floats) -> Floats | None:
        """The fMLLR matrix that these frames call for, if they hold speech enough."""
        return self._heard(features).transform() if len(features) >= _FEWEST_FRAMES else None

    def _heard(self, features: Floats) -> Heard:
        mixtures, _ = adapted(self.model, features, None)
        pdfs = likeliest_pdfs(self.plan, mixtures, features)
        statistics = gather(self.model, features, pdfs)
        return Heard(statistics, frozenset(pdfs.tolist()), mixtures.pdf_count)

    def _pieces(self, speech: Speech) -> Iterator[tuple[Mixtures, Floats]]:
        """A long recording is normalised and adapted a minute at a time, as speakers change."""
        front_end, statics = self.model.front_end, speech.statics
        if speech.duration < _SELF_SUFFICIENT:
            features = features_of(self.model, speech, adapted=False)[:]
            yield adapted(self.model, features, speech.transform)
            return
        count = max(round(speech.duration / _PIECE), 1)
        for first, last in pairwise(len(statics) * piece // count for piece in range(count + 1)):
            statistics = fitting_statistics(self.model, statics[first:last])
            if statistics.count:
                features = front_end.finish(statics, statistics, first, last)
            else:  # nothing but digital silence
                features = front_end.finish(statics[first:last])
            yield adapted(self.model, features, self.transform_for(features))
            if speech.progress:
                speech.progress(last / max(len(statics), 1))
