"""The one way to read a user's file and to write one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from mintalign.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """The text with no byte-order mark, and every line ending as `\\n`."""
    try:
        text = Path(path).read_text(encoding).removeprefix("\ufeff")
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    except LookupError as error:
        raise InputError(path, f"cannot be read in the unknown encoding {encoding}") from error
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 with no mark decodes as UTF-8 without complaint
        cause = f"is not {encoding} text; save it as UTF-8, or name its encoding with --encoding"
        raise InputError(path, cause)
    return text


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` only once it is whole."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe
            yield Path(path)
            return
        final = Path(os.path.realpath(path)) if Path(path).is_symlink() else Path(path)
        draft = final.with_name(f".{os.urandom(6).hex()}.part")
        with suppress(FileExistsError):  # writing then says that it is not a directory
            final.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror or error}") from error
