"""How well, and how quickly, unknown words are guessed."""

import random
from collections import defaultdict
from pathlib import Path

from mintalign.formats.dictionary import fold, read_dictionary
from mintalign.lexicon.guesser import Guesser, file_letters
from mintalign.lexicon.phones import without_stress
from mintalign.lexicon.spellings import learn_spellings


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
