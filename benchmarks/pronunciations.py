"""How well, and how quickly, unknown words are guessed."""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Inputs, Row, Usage, run
from mintalign.formats.dictionary import fold, read_dictionary
from mintalign.lexicon.guesser import Guesser, file_letters
from mintalign.lexicon.phones import without_stress
from mintalign.lexicon.spellings import learn_spellings

_TIMED = """
import sys, time
from mintalign.lexicon.tokens import Tokeniser
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import load_model
model, text = load_model(), open(sys.argv[1]).read()
began = time.process_time()
Tokeniser(load_lexicon([], model), plain=sys.argv[2] == "plain").tokens(text)
print(time.process_time() - began, file=open(sys.argv[3], "w"))
"""


def rows(inputs: Inputs) -> Iterator[Row]:
    dictionaries = {
        "CMUdict": inputs.librispeech / "data/dict/lexicon.txt",
        "MFA's English dictionary": inputs.shared / "kaldi/mfa-english/english_us_mfa.dict",
    }
    for name, path in dictionaries.items():
        error = held_out_error(path, 2000, seed=1)
        yield Row(f"Guess 2,000 words held out of {name}", agreement=f"{error:.1%} phone error")

    known = "the quick brown fox jumps over a very lazy dog"
    corpus = " ".join(path.read_text() for path in sorted(inputs.sample.glob("*/*.txt")))
    for work, text, mode in [
        ("Open CMUdict and look up ten words", known, "full"),
        ("The same and an unknown word, the first time", known + " zibblewort", "full"),
        ("The same and an unknown word, later", known + " zibblewort", "full"),
        ("Tokens of 55 minutes, plain", corpus, "plain"),
        ("Tokens of 55 minutes, with guesses", corpus, "full"),
    ]:
        yield Row(work, ours=_time_tokens(text, mode, inputs.scratch))


def _time_tokens(text: str, mode: str, scratch: Path) -> Usage:
    """In a fresh process, with a cache that starts empty."""
    transcript, figure = scratch / "text.txt", scratch / "seconds.txt"
    transcript.write_text(text)
    command = [sys.executable, "-c", _TIMED, transcript, mode, figure]
    usage = run(command, env={"MINTALIGN_CACHE": str(scratch / "cache")})
    return Usage(float(figure.read_text()), peak_mb=usage.peak_mb)


def held_out_error(path: Path, count: int, seed: int) -> float:
    """The best guess's phone error, stress aside, against a word's nearest pronunciation."""
    said = defaultdict(list)
    for entry in read_dictionary(path):
        said[fold(entry.word)].append([phone for phone in entry.phones if phone != "sp"])
    held_out = {word: said.pop(word) for word in random.Random(seed).sample(list(said), count)}
    text = "\n".join(" ".join([word, *phones]) for word in said for phones in said[word])
    guesser = Guesser(file_letters(learn_spellings(text, str)))

    errors = total = 0
    for word, truths in held_out.items():
        guess = next(iter(guesser.guess(word)), ())
        wrong, length = min((_edit_distance(guess, truth), len(truth)) for truth in truths)
        errors += wrong
        total += length
    return errors / total


def _edit_distance(guess: tuple[str, ...], truth: list[str]) -> int:
    row = list(range(len(truth) + 1))
    for guessed in map(without_stress, guess):
        above, row = row, [row[0] + 1]
        for place, true in enumerate(map(without_stress, truth)):
            row.append(min(above[place] + (guessed != true), above[place + 1] + 1, row[-1] + 1))
    return row[-1]
