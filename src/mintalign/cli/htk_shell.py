"""What HTK's programs share on the command line: -A, -C, -D, -S, -T and -V."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mintalign.errors import MintalignError
from mintalign.formats.htk.config import Config, read_config
from mintalign.formats.htk.lists import read_script

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)

COMMON_FLAGS = {
    "A": ("", "print the command line"),
    "C": ("FILE", "read a config; may be repeated"),
    "D": ("", "print the config"),
    "S": ("FILE", "take more file names from a script file"),
    "T": ("N", "with 1, print a line or two for each file"),
    "V": ("", "print the version"),
}

# Keys that would change the result, each with the one value that is supported, if any.
_FIXED_SETTINGS = {
    **dict.fromkeys(["NATURALREADORDER", "NATURALWRITEORDER", "V1COMPAT"], "F"),
    **dict.fromkeys(["STRIPTRIPHONES", "SAVEASVQ", "MARKSUBLAT"], "F"),
    **dict.fromkeys(["TARGETFORMAT", "SOURCELABEL", "TARGETLABEL"], "HTK"),
    **dict.fromkeys(["TRANSALT", "TRANSLEV"], "0"),
    **dict.fromkeys(["ADDSILPHONES", "LABFILEMASK", "HTKLABELTIMESCALE", "HEADERSIZE"], ""),
}


@dataclass(frozen=True)
class Program:
    """`flags` gives each letter its help and what follows it: nothing, `N`, `[FILE]`, or a word."""

    name: str
    operands: str
    flags: Mapping[str, tuple[str, str]]
    example: str

    def usage(self) -> str:
        rows = [f"  -{flag} {value:10}{text}" for flag, (value, text) in self.flags.items()]
        heading = f"USAGE: {self.name} [options] {self.operands}"
        return "\n".join([heading, "", *rows, "", f"Example: {self.example}"])


@dataclass
class Call:
    """Each flag with the values given for it, and the other arguments, a script file's last."""

    flags: dict[str, list[str]] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)
    config: Config = field(default_factory=Config)

    def __contains__(self, flag: str) -> bool:
        return flag in self.flags

    def text(self, flag: str) -> str | None:
        return self.flags[flag][-1] if flag in self.flags else None

    def number(self, flag: str, default: float, lowest: float, highest: float) -> float:
        value = float(self.text(flag) or default)
        if not lowest <= value <= highest:
            raise MintalignError(f"-{flag} must be from {lowest:g} to {highest:g}")
        return value

    @property
    def is_traced(self) -> bool:
        level = self.text("T") or self.config.values.get("TRACE", "0")
        return level.endswith(("1", "3", "5", "7", "9"))  # the lowest bit, in decimal or octal


def parse_call(program: Program, arguments: list[str]) -> Call | None:
    """Read the arguments and the files that they name. None means that there is nothing to do."""
    if not arguments or arguments[0] in ("--help", "-help"):
        print(program.usage())
        return None
    call = _split(program, arguments)
    if "A" in call:
        print(program.name, *arguments, "")
    default = [path] if (path := os.environ.get("HCONFIG")) else []
    call.config = read_config([*default, *call.flags.get("C", [])])
    if "D" in call:
        _print_config(call.config)
    if "V" in call:
        from importlib.metadata import version

        print(f"\n{program.name} of mintalign {version('mintalign')}, in place of HTK 3.4.1\n")
    for key, value in call.config.values.items():
        supported = _FIXED_SETTINGS.get(key, "" if key.endswith("FILTER") else None)
        if supported is not None and value.upper().replace("FALSE", "F") != supported:
            raise call.config.error(key, "is not supported")
    for script in call.flags.get("S", []):
        call.operands += read_script(script)
    return call if call.operands or set(call.flags) - set("ACDTV") else None


def _split(program: Program, arguments: list[str]) -> Call:
    call = Call()
    waiting = arguments[::-1]
    while waiting:
        argument = waiting.pop()
        if not _is_flag(argument):
            call.operands.append(argument)
            continue
        flag = argument[1:]
        if flag not in program.flags:
            known = " ".join(f"-{letter}" for letter in program.flags)
            raise MintalignError(f"{program.name} {argument} is not supported; it takes {known}")
        call.flags.setdefault(flag, []).append(_value(flag, program.flags[flag][0], waiting))
    return call


def _value(flag: str, form: str, waiting: list[str]) -> str:
    follows = bool(waiting) and not _is_flag(waiting[-1])
    if not form or (form.startswith("[") and not follows):
        return ""
    if not follows or (form.startswith("N") and not _NUMBER.fullmatch(waiting[-1])):
        raise MintalignError(
            f"-{flag} needs {'a number' if form[0] == 'N' else 'a value'} after it"
        )
    value = waiting.pop()
    if form == "N [N N]" and len(waiting) > 1 and all(map(_NUMBER.fullmatch, waiting[-2:])):
        del waiting[-2:]
    return value


def _is_flag(argument: str) -> bool:
    return argument.startswith("-") and not _NUMBER.fullmatch(argument)


def _print_config(config: Config) -> None:
    if not config.values:
        print("\nNo HTK Configuration Parameters Set\n")
        return
    print(f"\nHTK Configuration Parameters[{len(config.values)}]")
    print("  Module/Tool     Parameter                  Value")
    for key, value in reversed(config.values.items()):
        print(f"{'':18}{key:16}{value:>16}")
    print()
