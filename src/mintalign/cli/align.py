"""`mintalign align`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mintalign.cli import options
from mintalign.search.options import SearchOptions

if TYPE_CHECKING:
    from mintalign.tasks.corpus.pool import Workers


@click.command(
    "align",
    epilog=options.examples(
        "mintalign align talk.flac talk.txt -o talk.TextGrid",
        "mintalign align film.mp3 film.srt -o review.html",
        "mintalign align corpus/ -o aligned/",
        "mintalign align data/train -o exp/tri2b_ali -f kaldi -m exp/tri2b -d data/lang --plain",
    ),
)
@click.argument("audio", type=options.PATH)
@click.argument("transcript", type=options.PATH, required=False)
@options.aligned_output_options
@options.model_options
@options.dictionary_option
@options.encoding_option
@options.corpus_options
@click.option(
    "--verbatim",
    is_flag=True,
    help="Trust the text: mark no gaps in it, and no words as not found.",
)
@click.option(
    "--plain",
    is_flag=True,
    help="Do only what Kaldi or HTK would: no guesses, gaps, cuts, refinement or mismatch check.",
)
@click.option(
    "--exact",
    is_flag=True,
    help="Find the global optimum of a long recording, where the default solves it in pieces.",
)
@options.worker_options
@options.search_options
def command(
    audio: Path,
    transcript: Path | None,
    output: options.OutputChoice,
    model: options.ModelChoice,
    dictionaries: tuple[Path, ...],
    encoding: str,
    reading: dict[str, Any],
    verbatim: bool,
    plain: bool,
    exact: bool,
    workers: "Workers",
    search: SearchOptions,
) -> int:
    """Find when each word and phone of a transcript is spoken.

    AUDIO is a recording, a folder of them, or a Kaldi data directory. TRANSCRIPT is plain text, a
    TextGrid with a tier a speaker, or SRT or VTT subtitles. Without it, each recording's transcript
    is the file of the same name beside it.

    The exit status is 1 if any recording failed, or else 3 if any does not match its transcript.
    """
    from mintalign.cli.batch import write_alignments
    from mintalign.loading.lexicon import load_lexicon
    from mintalign.tasks.align import Aligner
    from mintalign.tasks.corpus.find import find_corpus

    if output.format == options.KALDI_FORMAT:
        # Training needs the very frames that it will read, and a transition id for each of them.
        reading["stored_features"] |= (audio / "feats.scp").is_file()
        verbatim = True
    corpus = find_corpus(audio, transcript, transcribed=True, encoding=encoding, **reading)
    loaded = model.load()
    lexicon = load_lexicon(dictionaries, loaded, encoding=encoding)
    aligner = Aligner(loaded, lexicon, plain=plain, verbatim=verbatim, exact=exact, search=search)
    return write_alignments(corpus, aligner, output, workers, dictionaries=dictionaries)
