"""The errors that users can cause. Each message is one line that names the cause."""

from os import PathLike


class MintalignError(Exception):
    """The root of every error that bad input or options can raise."""


class InputError(MintalignError):
    """A file that cannot be used, shown as `file:line: cause`."""

    def __init__(self, source: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(source, cause, line)
        self.source = source
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}:{self.line}"
        return f"{place}: {self.cause}"


class NoPathError(MintalignError):
    """No path through the graph takes exactly the frames given."""
