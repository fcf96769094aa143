"""The `mintalign` command. Each subcommand is the `command` of the module of its name."""

import sys
from importlib import import_module

import click

from mintalign.cli.options import examples
from mintalign.cli.process import run

COMMANDS = ("align", "decode", "spot", "segment", "compare", "inspect", "shims")


class LazyGroup(click.Group):
    """Imports only the subcommand that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"mintalign.cli.{cmd_name}").command


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "mintalign align talk.flac talk.txt -o talk.TextGrid",
        "mintalign align corpus/ -o aligned/",
        "mintalign align --help",
    ),
)
@click.version_option(package_name="mintalign", message="mintalign %(version)s")
def mintalign() -> None:
    """Exact forced alignment, decoding and keyword spotting with Kaldi, HTK and MFA models."""


def dispatch(arguments: list[str]) -> int | None:
    """Run a command line, and return what its subcommand does: an exit status or None."""
    try:
        with mintalign.make_context("mintalign", arguments) as context:
            return mintalign.invoke(context)
    except click.exceptions.Exit as early:
        return early.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code


def main() -> None:
    run(lambda: dispatch(sys.argv[1:]))
