"""`mintalign shims`: executables under the names of Kaldi's and HTK's programs."""

import os
import shlex
import sys
from pathlib import Path

import click

from mintalign.cli.options import PATH, examples
from mintalign.errors import InputError
from mintalign.formats.files import replacing

_HEADING = "#!/bin/sh\n# Written by `mintalign shims`.\n"
_KALDI = "from mintalign.cli.kaldi_programs import {0}; {0}.main()"
_HTK = "from mintalign.cli.{} import main; main()"


@click.command(
    epilog=examples("mintalign shims shims >> path.sh", "mintalign shims shims --use-beam")
)
@click.argument("folder", type=PATH)
@click.option("--use-beam", is_flag=True, help="Have the Kaldi programs honour --beam.")
@click.option(
    "--keep-mismatched",
    is_flag=True,
    help="Have the Kaldi aligners keep utterances whose transcript seems to be wrong.",
)
def command(folder: Path, use_beam: bool, keep_mismatched: bool) -> None:
    """Write drop-in Kaldi and HTK programs into FOLDER.

    They are gmm-align-compiled, gmm-align, gmm-decode-faster, HVite and HCopy. The line that is
    printed puts them first on the PATH: add it at the end of a recipe's path.sh.
    """
    from mintalign.tasks.warm_up import compile_search

    folder = Path(os.path.normpath(folder.absolute()))
    if os.pathsep in str(folder):
        raise InputError(folder, f"cannot go on the PATH, as its name holds {os.pathsep!r}")
    decoding = ["--use-beam"] * use_beam
    aligning = decoding + ["--keep-mismatched"] * keep_mismatched
    scripts = {
        folder / "gmm-align-compiled": _script(_KALDI.format("GMM_ALIGN_COMPILED"), aligning),
        folder / "gmm-align": _script(_KALDI.format("GMM_ALIGN"), aligning),
        folder / "gmm-decode-faster": _script(_KALDI.format("GMM_DECODE_FASTER"), decoding),
        folder / "HVite": _script(_HTK.format("htk_hvite"), []),
        folder / "HCopy": _script(_HTK.format("htk_hcopy"), []),
    }
    for path in scripts:
        if os.path.lexists(path) and not _is_shim(path):
            raise InputError(path, "is another program; give the shims a folder of their own")
    for path, script in scripts.items():
        with replacing(path) as draft:
            draft.write_bytes(os.fsencode(script))
            mode = draft.stat().st_mode
            draft.chmod(mode | (mode & 0o444) >> 2)  # whoever may read it may run it
    compile_search()
    click.echo(f'export PATH={shlex.quote(str(folder))}:"$PATH"')


def _script(code: str, options: list[str]) -> str:
    lines = [_HEADING]
    if cache := os.environ.get("MINTALIGN_CACHE"):  # a queue may not pass the variable on
        folder = shlex.quote(str(Path(cache).absolute()))
        lines.append(f'[ -n "$MINTALIGN_CACHE" ] || export MINTALIGN_CACHE={folder}\n')
    # -P: a recipe's own Python files must not shadow modules.
    lines.append(f'exec {shlex.join([sys.executable, "-P", "-c", code, *options])} "$@"\n')
    return "".join(lines)


def _is_shim(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_HEADING)) == _HEADING.encode()
