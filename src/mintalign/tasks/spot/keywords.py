"""From the keywords that a user typed to the plan of a search for them."""

import logging
from collections.abc import Iterable

from mintalign.acoustic.posteriors import Columns
from mintalign.errors import MintalignError
from mintalign.formats.dictionary import fold
from mintalign.formats.keywords import Keyword
from mintalign.graph.keyword import KeywordBuilder, token_of
from mintalign.lexicon.lexicon import Lexicon
from mintalign.lexicon.phones import bare_phone
from mintalign.lexicon.pronunciation import Pronunciation
from mintalign.lexicon.tokens import Token, Tokeniser
from mintalign.loading.background import load_background
from mintalign.loading.model import Model
from mintalign.results import Seconds
from mintalign.search.background import Bigram
from mintalign.search.idp.patterns import Patterns
from mintalign.tasks.spot.rivals import Rivals
from mintalign.tasks.spot.score import Traits
from mintalign.tasks.spot.search import Plan

MOST_PHONES = 100

_FEWEST_RELIABLE_PHONES = 5
_NAMES_SHOWN = 8
_SLOWEST_PHONE: Seconds = 0.2
_LONGEST_PAUSE: Seconds = 0.5

log = logging.getLogger(__name__)


def pronounce(keywords: Iterable[Keyword], lexicon: Lexicon) -> dict[str, list[Token]]:
    """The tokens of each keyword. One that is listed again is kept under its first spelling."""
    listed: dict[str, list[Keyword]] = {}
    for keyword in keywords:
        listed.setdefault(fold(keyword.text), []).append(keyword)
    if not listed:
        raise MintalignError("there are no keywords to look for")
    tokeniser = Tokeniser(lexicon)
    pronounced = {same[0].text: _tokens(same, tokeniser) for same in listed.values()}
    _note_doubts(pronounced)
    return pronounced


def plan_search(pronounced: dict[str, list[Token]], model: Model, lexicon: Lexicon) -> Plan:
    background, soundalikes = load_background(model, lexicon)
    columns = Columns.after_pdfs(model.acoustic.mixtures.pdf_count)
    builder = KeywordBuilder(model.acoustic.context, background, lexicon.pauses, columns)
    graphs = []
    for text, tokens in pronounced.items():
        try:
            graphs.append(builder.build(tokens, _allowance(_phone_count(tokens))))
        except MintalignError as error:
            raise _unpronounceable(text, str(error)) from None
    source, target, cost, between_words, *_ = background
    period = model.front_end.framing.period
    phones = max(map(_phone_count, pronounced.values()))
    return Plan(
        keywords=graphs,
        patterns=Patterns.of([each.graph for each in graphs]),
        pools=list(builder.pools),
        forward=Bigram.of(source, target, cost, between_words, columns.total),
        backward=Bigram.of(target, source, cost, between_words, columns.total),
        rivals=Rivals(list(pronounced.values()), soundalikes, lexicon.phones, builder),
        traits=Traits.of(model.acoustic.mixtures, period),
        longest=round((phones * _SLOWEST_PHONE + _LONGEST_PAUSE) / period),
    )


def _allowance(phones: int) -> float:
    """How far under the background a candidate may be. Few sounds come near a long keyword."""
    return min(max(phones - 3, 0) * 1.2, 12.0)


def _tokens(same: list[Keyword], tokeniser: Tokeniser) -> list[Token]:
    """Phones that the user gave take the place of the dictionary's."""
    text = same[0].text
    if len(text) > 10 * MOST_PHONES:
        raise _too_long(text)
    given = dict.fromkeys(each.phones for each in same if each.phones)
    try:
        ways = tuple(_as_given(phones, tokeniser.lexicon) for phones in given)
        tokens = [token_of(text, ways)] if ways else tokeniser.tokens(text)
    except MintalignError as error:
        raise _unpronounceable(text, str(error)) from None
    if not tokens:
        raise _unpronounceable(text, "it has no words")
    for token in tokens:
        if token.kind == "noise":
            raise _unpronounceable(text, f"{token.text} stands for a noise")
        if token.kind == "unknown":
            hint = "give its phones between slashes, or a dictionary that has it"
            raise _unpronounceable(text, f"the dictionary lacks {token.text}; {hint}")
    if _phone_count(tokens) > MOST_PHONES:
        raise _too_long(text)
    return tokens


def _as_given(names: tuple[str, ...], lexicon: Lexicon) -> Pronunciation:
    phones = [lexicon.phones.resolve(name) or "" for name in names]
    for name, phone in zip(names, lexicon.phones.in_word(phones), strict=True):
        if not lexicon.phones.has_all([phone]):
            raise MintalignError(f"the model has no phone {name}")
    return Pronunciation(lexicon.phones.in_word(phones))


def _phone_count(tokens: list[Token]) -> int:
    """In the longest way to say them."""
    return sum(
        max(
            sum(max(len(way.phones) for way in word.pronunciations) for word in reading)
            for reading in token.readings
        )
        for token in tokens
    )


def _note_doubts(pronounced: dict[str, list[Token]]) -> None:
    guessed = {
        f"{word.word} /{' '.join(map(bare_phone, word.pronunciations[0].phones))}/": None
        for tokens in pronounced.values()
        for token in tokens
        for reading in token.readings
        for word in reading
        if word.kind == "guessed"
    }
    if guessed:
        log.info("Guessed, since the dictionary lacks them: %s", _some(list(guessed)))
    short = [
        t for t, tokens in pronounced.items() if _phone_count(tokens) < _FEWEST_RELIABLE_PHONES
    ]
    if short:
        log.info("Too short to be sure of, so expect low scores: %s", _some(short))


def _some(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


def _unpronounceable(text: str, cause: str) -> MintalignError:
    return MintalignError(f"the keyword {text!r} cannot be pronounced: {cause}")


def _too_long(text: str) -> MintalignError:
    return MintalignError(f"the keyword {text[:40]!r}... has more than {MOST_PHONES} phones")
