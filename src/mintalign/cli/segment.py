"""`mintalign segment`."""

from pathlib import Path

import click

from mintalign.cli.options import (
    PATH,
    Number,
    OutputChoice,
    byte_size,
    channel_option,
    examples,
    file_output_options,
)


@click.command(
    epilog=examples(
        "mintalign segment talk.wav -o talk.TextGrid",
        "mintalign segment birdsong.flac --pieces 40",
    )
)
@click.argument("recording", type=PATH)
@click.option("--pieces", "-n", type=click.IntRange(min=1), metavar="N", help="How many to cut.")
@click.option(
    "--per-second",
    type=Number(min=0, max=100, min_open=True),
    metavar="RATE",
    help="How many to cut for each second.  [default: 10, about one a phone]",
)
@click.option(
    "--algorithm",
    metavar="NAME",
    default="tech-relaxed",
    show_default=True,
    help="Or the paper's tech, tech-bound, bidirectional, bidirectional-bound, tech-ls.",
)
@click.option("--memory", type=byte_size, metavar="SIZE", help="The search's budget, such as 200M.")
@channel_option
@file_output_options
def command(
    recording: Path,
    pieces: int | None,
    per_second: float | None,
    algorithm: str,
    memory: int | None,
    channel: int | None,
    output: OutputChoice,
) -> None:
    """Cut untranscribed audio into the steadiest pieces possible.

    RECORDING is one audio file. No model is used, and the pieces are numbered from 1.
    """
    from mintalign.cli.batch import write_alignment
    from mintalign.cli.terminal import progress_bar
    from mintalign.formats.audio import open_audio
    from mintalign.tasks.segment import PHONES_A_SECOND, segment_audio

    if pieces and per_second:
        raise click.UsageError("Give --pieces or --per-second, not both.")
    audio = open_audio(recording, channel=channel)
    with progress_bar("Segmenting") as advance:
        result = segment_audio(
            audio,
            pieces,
            per_second=per_second or PHONES_A_SECOND,
            algorithm=algorithm,
            memory=memory,
            progress=advance,
        )
    write_alignment(recording.stem, result, output, audio)
