"""Whether another word of the dictionary fits a candidate better than its keyword does.

Most false alarms are near misses, such as `servant` or `service` for `servants`. They beat the
background as soundly as the keyword would, so only a comparison with those words can tell.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mintalign.arrays import Floats, Ints
from mintalign.errors import MintalignError
from mintalign.graph.hmm import Graph
from mintalign.graph.keyword import KeywordBuilder, token_of
from mintalign.lexicon.phones import PhoneSet
from mintalign.lexicon.pronunciation import Pronunciation
from mintalign.lexicon.soundalikes import Soundalikes
from mintalign.lexicon.tokens import Token
from mintalign.search.idp.matches import Matcher, renumbered
from mintalign.search.idp.patterns import Patterns

_MOST_RIVALS = 12


class _Field(NamedTuple):
    """A keyword's rivals as one graph. Its pdfs are runs of `members`, which are table columns."""

    patterns: Patterns
    members: Ints
    first_member: Ints


class Rivals:
    """A keyword's rivals are looked up when it first has a candidate. A phrase has none."""

    def __init__(
        self,
        keywords: Sequence[Sequence[Token]],
        soundalikes: Soundalikes,
        phones: PhoneSet,
        builder: KeywordBuilder,
    ) -> None:
        self._keywords, self._soundalikes = keywords, soundalikes
        self._phones, self._builder = phones, builder
        self._fields: dict[int, _Field | None] = {}

    def best_gain(self, keyword: int, table: Floats, first: int, last: int) -> float:
        """By how much the best rival beats the background, anywhere between two frames."""
        if keyword not in self._fields:
            self._fields[keyword] = self._field(self._keywords[keyword])
        if (field := self._fields[keyword]) is None:
            return -math.inf
        rows = np.arange(first, last) % len(table)
        costs = table.take(rows[:, None] * table.shape[1] + field.members)
        pooled = np.minimum.reduceat(costs, field.first_member, axis=1)
        match = Matcher(field.patterns, pooled).one_pass(0, 0, len(rows), 0.0)
        return -match.cost if match else -math.inf

    def _field(self, tokens: Sequence[Token]) -> _Field | None:
        words = [reading[0] for reading in tokens[0].readings if len(reading) == 1]
        if len(tokens) > 1 or not words:
            return None
        ways = [way.phones for word in words for way in word.pronunciations]
        near = map(self._phones.in_word, self._soundalikes.near(ways, _MOST_RIVALS))
        rivals = [Pronunciation(each) for each in near if self._phones.has_all(each)]
        built = self._graph(rivals) or self._graph([way for way in rivals if self._graph([way])])
        if built is None:
            return None
        graph, columns = renumbered(built)
        pools = [self._builder.members(column) for column in columns.tolist()]
        members = np.array([pdf for pool in pools for pdf in pool], np.int32)
        first_member = np.cumsum([0, *map(len, pools[:-1])], dtype=np.int32)
        return _Field(Patterns.of([graph]), members, first_member)

    def _graph(self, ways: list[Pronunciation]) -> Graph | None:
        try:
            return self._builder.build([token_of("", tuple(ways))]).graph if ways else None
        except MintalignError:  # an HTK model may lack a triphone
            return None
