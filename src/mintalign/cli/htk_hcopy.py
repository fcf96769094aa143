"""HCopy: audio or features in, HTK feature files out."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from mintalign.cli.htk_shell import COMMON_FLAGS, Program, parse_call
from mintalign.cli.process import FAILED, run
from mintalign.errors import InputError, MintalignError

HCOPY = Program(
    "HCopy", "source [+ source ...] target ...", COMMON_FLAGS, "HCopy -C config talk.wav talk.plp"
)

log = logging.getLogger(__name__)


def hcopy(arguments: list[str]) -> int:
    call = parse_call(HCOPY, arguments)
    if call is None:
        return 0

    from mintalign.formats.htk.parameters import join_parameters, write_parameters
    from mintalign.loading.htk_features import FeatureReader

    config = call.config
    if (kind := config.kind("TARGETKIND")) and "N" in kind.qualifiers:
        raise config.error("TARGETKIND", "a file cannot hold _N; give it to HVite alone")
    reader = FeatureReader(config)
    compressed, checksum = config.flag("SAVECOMPRESSED"), config.flag("SAVEWITHCRC", True)
    status = 0
    for sources, target in list(_jobs(call.operands)):
        try:
            _protect_recording(target)
            joined = join_parameters([reader.read(source) for source in sources], target)
            write_parameters(target, joined, compressed=compressed, checksum=checksum)
        except MintalignError as error:
            if isinstance(error, InputError) and config.came_from(error.source):
                raise
            log.error("%s", error)
            status = FAILED
        else:
            if call.is_traced:
                print(" + ".join(sources), "->", target, "")
    return status


def _jobs(names: list[str]) -> Iterator[tuple[list[str], str]]:
    sources: list[str] = []
    wants_source = True
    for name in names:
        if wants_source:
            sources.append(name)
            wants_source = False
        elif name == "+":
            wants_source = True
        else:
            yield sources, name
            sources, wants_source = [], True
    if sources:
        raise InputError(sources[-1], "has no target; HCopy takes pairs of a source and a target")


def _protect_recording(target: str) -> None:
    """A plain list of recordings, taken for pairs, would otherwise overwrite every second one."""
    from mintalign.formats.htk.parameters import AUDIO_MARKS

    if Path(target).is_file():
        with Path(target).open("rb") as file:
            if file.read(4) in AUDIO_MARKS:
                raise InputError(target, "is a recording, and is not overwritten with features")


def main() -> None:
    run(lambda: hcopy(sys.argv[1:]))


if __name__ == "__main__":
    main()
