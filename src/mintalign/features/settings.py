"""Typed and checked access to a front end's settings, which arrive as strings."""

from collections.abc import Collection, Mapping

from mintalign.errors import InputError
from mintalign.formats.files import PathLike

_TRUE, _FALSE = ("true", "t", "1", ""), ("false", "f", "0")


class Settings:
    """`prefix` and `equals` are what the file writes around a name, for messages."""

    def __init__(
        self, values: Mapping[str, str], source: PathLike, prefix: str = "", equals: str = "="
    ) -> None:
        self.source = source
        self._values, self._prefix, self._equals = values, prefix, equals
        self._asked: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, name: str, default: str) -> str:
        self._asked.add(name)
        return str(self._values.get(name, default)).strip()

    def choice(self, name: str, default: str, choices: Collection[str]) -> str:
        if (value := self.text(name, default)) not in choices:
            raise self.error(name, f"must be one of {', '.join(choices)}")
        return value

    def flag(self, name: str, default: bool) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in _TRUE + _FALSE:
            raise self.error(name, "must be true or false")
        return value in _TRUE

    def number(self, name: str, default: float, lowest: float, highest: float) -> float:
        try:
            value = float(self.text(name, str(default)))
        except ValueError:
            raise self.error(name, "must be a number") from None
        if not lowest <= value <= highest:
            raise self.error(name, f"must be from {lowest:g} to {highest:g}", value)
        return value

    def integer(self, name: str, default: int, lowest: int, highest: int) -> int:
        value = self.number(name, default, lowest, highest)
        if not value.is_integer():
            raise self.error(name, "must be a whole number")
        return int(value)

    def error(self, name: str, cause: str, default: object = None) -> InputError:
        value = self._values.get(name, default)
        setting = self._prefix + name + ("" if value is None else f"{self._equals}{value!s:.40}")
        return InputError(self.source, f"{setting} {cause}")

    def refuse_the_rest(self, harmless: Collection[str] = ()) -> None:
        """Stop at any setting that nothing has asked for."""
        for name in self._values:
            if name not in self._asked and name not in harmless:
                raise self.error(name, "is not supported")
