"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import click
import pytest
from commands import call
from support import ROOT

import mintalign
from mintalign.cli.main import COMMANDS
from mintalign.cli.main import mintalign as group

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    script = "\n".join(blocks(page, "python"))
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def command_lines(text):
    """The arguments of each `mintalign` command that has a line of its own."""
    found = re.findall(r"^(?: *|\$ )mintalign ([^>|\n]*)", text.replace("\\\n", " "), re.M)
    return [shlex.split(line, comments=True) for line in found]


def shell_text(page):
    indented = re.findall(r"^ {4}.*\n", page.read_text("utf-8"), re.M)
    return "".join([*blocks(page, "sh"), *blocks(page, "console"), *indented])


SHELL_EXAMPLES = [line for page in PAGES for line in command_lines(shell_text(page))]


def parse(arguments):
    """Raises click's usage errors, and opens no file."""
    name, *rest = arguments
    assert name in COMMANDS
    group.get_command(click.Context(group), name).make_context(name, rest)


@pytest.mark.parametrize("arguments", SHELL_EXAMPLES, ids=" ".join)
def test_shell_examples_parse(arguments):
    parse(arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_each_help_parse(name):
    examples = command_lines(call(name, "--help").stdout)
    assert examples
    for arguments in examples:
        parse(arguments)


@pytest.mark.parametrize(
    "arguments", [line for line in SHELL_EXAMPLES if "data/example.wav" in line], ids=" ".join
)
def test_shell_examples_on_the_example_recording_run(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(ROOT / "data")
    printed = call(*arguments).stdout
    assert (
        (tmp_path / arguments[arguments.index("-o") + 1]).exists() if "-o" in arguments else printed
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("name", mintalign.__all__)
def test_each_public_name_is_there(name):
    assert getattr(mintalign, name).__name__ == name
