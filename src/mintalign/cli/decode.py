"""`mintalign decode`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mintalign.cli import options

if TYPE_CHECKING:
    from mintalign.tasks.corpus.pool import Workers


@click.command(
    "decode",
    epilog=options.examples(
        "mintalign decode talk.flac -m exp/tri2b -g exp/tri2b/graph/HCLG.fst",
        "mintalign decode data/test -m exp/tri3b -g exp/tri3b/graph -o decoded/text",
        "mintalign decode calls/ -m p2fa/ -d dict -g digits.slf -o decoded/",
    ),
)
@click.argument("audio", type=options.PATH)
@click.option(
    "--graph",
    "-g",
    type=options.PATH,
    help="An HCLG or its folder, or an SLF word network.  [default: graph/ beside the model]",
)
@click.option("--words", type=options.PATH, help="The HCLG's words.txt, if it is not beside it.")
@options.output_options
@options.model_options
@options.dictionary_option
@options.encoding_option
@options.corpus_options
@click.option(
    "--acoustic-scale",
    type=options.Number(min=0, min_open=True),
    metavar="X",
    help="Multiplies log-likelihoods.  [default: 0.1; 1 with an HTK model]",
)
@click.option(
    "--language-scale",
    type=options.Number(min=0),
    metavar="X",
    help="Multiplies the graph's costs.  [default: 1; 10 with an HTK model]",
)
@click.option(
    "--word-penalty",
    type=float,
    default=0.0,
    metavar="COST",
    help="Added for each word: more gives fewer words. HVite's -p has the other sign.",
)
@click.option(
    "--plain",
    is_flag=True,
    help="Do as Kaldi or HTK would: no care for silent or quiet audio, and a language scale of 1.",
)
@options.worker_options
@options.search_options
def command(
    audio: Path,
    output: options.OutputChoice,
    model: options.ModelChoice,
    dictionaries: tuple[Path, ...],
    reading: dict[str, Any],
    workers: "Workers",
    **settings: Any,
) -> int:
    """Find the words of a graph that were spoken, and when.

    AUDIO is a recording, a folder of them, or a Kaldi data directory. The search is exact unless
    --beam is given. The exit status is 1 if any recording failed.
    """
    from mintalign.cli.batch import write_alignments
    from mintalign.tasks.corpus.find import find_corpus
    from mintalign.tasks.decode import Decoder

    corpus = find_corpus(audio, encoding=settings["encoding"], **reading)
    decoder = Decoder(model.load(), dictionary=dictionaries, **settings)
    return write_alignments(corpus, decoder, output, workers, doing="Decoding")
