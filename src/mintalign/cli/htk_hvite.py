"""HVite: forced alignment and recognition with HTK's files, always by the best path."""

import sys

from mintalign.cli.htk_shell import COMMON_FLAGS, Program, parse_call
from mintalign.cli.process import run
from mintalign.errors import MintalignError

HVITE = Program(
    "HVite",
    "dictionary model-list file ...",
    {
        "a": ("", "align each file with its labels"),
        "b": ("WORD", "put this word at both ends of each transcript"),
        "f": ("", "write states"),
        "i": ("FILE", "write one master label file"),
        "l": ("FOLDER", "where labels go; '*' in a master label file"),
        "m": ("", "write models"),
        "o": ("LETTERS", "omit Scores, Times, Words, Models, conteXts; Normalise; Centre"),
        "p": ("N", "log-probability added for each word"),
        "r": ("N", "scale of pronunciation probabilities"),
        "s": ("N", "scale of the network's probabilities"),
        "t": ("N [N N]", "accepted and not needed: the search is exact"),
        "w": ("[FILE]", "recognise with this network, or with one for each file"),
        "y": ("EXTENSION", "of the labels written; rec by default"),
        "H": ("FILE", "read a macro file; may be repeated"),
        "I": ("FILE", "read a master label file; may be repeated"),
        "L": ("FOLDER", "where the input labels or networks are"),
        "X": ("EXTENSION", "of the input labels or networks; lab by default"),
        **COMMON_FLAGS,
    },
    "HVite -a -m -H macros -H hmmdefs -I words.mlf -i aligned.mlf dict monophones talk.plp",
)


def hvite(arguments: list[str]) -> int:
    call = parse_call(HVITE, arguments)
    if call is None:
        return 0
    if len(call.operands) < 3:
        raise MintalignError("HVite needs a dictionary, a model list, and files or -S")
    if "H" not in call:
        raise MintalignError("HVite needs the model's macro files, each after -H")
    if "a" in call and call.text("w") == "":
        raise MintalignError("HVite takes either labels (-a) or networks (-w)")
    if call.text("l") == "*" and "i" not in call:
        raise MintalignError("-l '*' makes patterns for a master label file; name one with -i")

    from mintalign.cli.htk_recogniser import Recogniser

    return Recogniser(call).run()


def main() -> None:
    run(lambda: hvite(sys.argv[1:]))


if __name__ == "__main__":
    main()
