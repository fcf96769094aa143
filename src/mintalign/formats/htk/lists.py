"""HTK's lists: of models, and of files."""

import re

from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.names import read_htk_text, split_lines

_SCRIPT_WORD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|([^\s"']\S*)|(\S)""", re.ASCII)


def read_model_list(path: PathLike) -> dict[str, str]:
    """The physical HMM of each logical name. A line holds one name, or a logical and a physical."""
    physical: dict[str, str] = {}
    for line, names in split_lines(read_htk_text(path), path):
        if len(names) > 2:
            raise InputError(
                path, f"a model list has one or two names a line, not {len(names)}", line
            )
        if physical.setdefault(names[0], names[-1]) != names[-1]:
            raise InputError(path, f"{names[0]} is already tied to {physical[names[0]]}", line)
    if not physical:
        raise InputError(path, "lists no model")
    return physical


def read_script(path: PathLike) -> list[str]:
    """The file names in a script file. Quotes protect spaces, and a backslash is a backslash."""
    names = []
    for line, text in enumerate(read_htk_text(path).split("\n"), 1):
        for double, single, bare, stray in _SCRIPT_WORD.findall(text):
            if stray:
                raise InputError(path, "a quote never closes", line)
            names.append(double or single or bare)
    return names
