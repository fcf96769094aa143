"""Typed text against real speech: the audio must choose what the corpus's own transcript says."""

import pytest
from support import shared

from mintalign.tasks.align import Aligner


@pytest.fixture(scope="module")
def aligner(bundled, english):
    return Aligner(bundled, english, verbatim=True)


@pytest.mark.parametrize(
    ("name", "typed", "words_in_token"),
    [
        (
            "4077-13751/4077-13751-0000",
            "On the 6th of April, 1830, the “Church of Jesus Christ of Latter-day Saints” was"
            " _formally_ organized & thus took on a legal existence.",
            {"1830,": 2, "Latter-day": 2},
        ),
        (
            "6829-68769/6829-68769-0048",
            "‘Give me a check for 150, and I’ll turn over to you the forged check—and quosh further"
            " proceedings.’",
            {"150,": 4},
        ),
    ],
)
def test_typed_tokens_take_the_time_of_their_spoken_words(name, typed, words_in_token, aligner):
    audio = shared(f"speech/librispeech-55min/{name}.flac")
    spoken = list(aligner.align(audio, audio.with_suffix(".txt").read_text()).words)
    tokens = aligner.align(audio, typed).words
    assert "".join(token.text for token in tokens) == typed.replace(" ", "")
    for token in tokens:
        words = [spoken.pop(0) for _ in range(words_in_token.get(token.text, 1))]
        assert (token.start, token.end) == pytest.approx((words[0].start, words[-1].end), abs=0.035)
        assert token.kind == ("guessed" if token.text == "quosh" else "word")
    assert not spoken
