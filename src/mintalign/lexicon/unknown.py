"""The words that a dictionary lacks, as lines to correct and pass back as a second dictionary."""

from collections.abc import Iterable

from mintalign.lexicon.phones import bare_phone
from mintalign.lexicon.tokens import Token


def unknown_pronunciations(tokens: Iterable[Token]) -> list[tuple[str, tuple[str, ...]]]:
    """Each missing word, spelled as it is looked up, with each pronunciation that stood in."""
    entries = (
        (spoken.word, tuple(map(bare_phone, pronunciation.phones)))
        for token in tokens
        if token.kind in ("guessed", "unknown")
        for reading in token.readings
        for spoken in reading
        if spoken.kind != "word"
        for pronunciation in spoken.pronunciations
    )
    return list(dict.fromkeys(entries))
