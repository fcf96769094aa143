"""A large HCLG for the decoding benchmark: a bigram of some transcripts, compiled by Kaldi."""

import math
import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import run
from mintalign.formats.kaldi.symbols import read_symbols

_DISCOUNT = 0.75
_EDGE = 0  # the history before a sentence, and the word after it


def write_graph(texts: Iterable[str], model: Path, lang: Path, folder: Path) -> None:
    """Make HCLG.fst, words.txt and phones/ in `folder`, for a triphone model."""
    words = read_symbols(lang / "words.txt")
    shutil.copytree(lang / "phones", folder / "phones", copy_function=shutil.copyfile)
    shutil.copyfile(lang / "words.txt", folder / "words.txt")
    (folder / "G.txt").write_text("".join(_grammar(texts, words)))
    exp, lexicon = shlex.quote(str(model)), shlex.quote(str(lang / "L_disambig.fst"))
    determinise = "fstdeterminizestar --use-log=true"
    run(
        f"""set -e
        fstcompile G.txt | fstarcsort | fsttablecompose {lexicon} - | {determinise} |
          fstminimizeencoded | fstpushspecial |
          fstcomposecontext --read-disambig-syms=phones/disambig.int contexts | fstarcsort > CLG
        make-h-transducer --disambig-syms-out=markers contexts {exp}/tree {exp}/final.mdl |
          fsttablecompose - CLG | {determinise} | fstrmsymbols markers | fstrmepslocal |
          fstminimizeencoded | add-self-loops --self-loop-scale=0.1 {exp}/final.mdl |
          fstconvert --fst_type=const > HCLG.fst
        rm G.txt CLG contexts markers""",
        cwd=folder,
    )


def _grammar(texts: Iterable[str], words: Mapping[str, int]) -> Iterator[str]:
    """The lines of a text FST, with absolute discounting. A state is the word before."""
    followers: dict[int, Counter[int]] = defaultdict(Counter)
    unigrams: Counter[int] = Counter()
    for text in texts:
        known = (words[word] for word in text.split() if word in words)
        for before, word in pairwise([_EDGE, *known, _EDGE]):
            followers[before][word] += 1
            unigrams[word] += 1
    no_history = len(words)

    def line(state: int, word: int, probability: float) -> str:
        arc = f"{state}" if word == _EDGE else f"{state} {word} {word} {word}"
        return f"{arc} {-math.log(probability):.5f}\n"

    for before, counts in followers.items():
        total = counts.total()
        yield from (line(before, word, (n - _DISCOUNT) / total) for word, n in counts.items())
        backing_off = -math.log(_DISCOUNT * len(counts) / total)
        yield f"{before} {no_history} {words['#0']} 0 {backing_off:.5f}\n"
    total = unigrams.total()
    yield from (line(no_history, word, count / total) for word, count in unigrams.items())
