"""The symbols, names and numbers of a master macro file, whether text or binary."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from mintalign.arrays import Doubles
from mintalign.errors import InputError
from mintalign.formats.files import PathLike
from mintalign.formats.htk.names import NAME, decode, unquote

END = "the end of the file"

_BINARY_KEYWORDS = {
    first + offset: keyword
    for first, keywords in {
        0: "BEGINHMM USE ENDHMM NUMMIXES NUMSTATES STREAMINFO VECSIZE NULLD POISSOND GAMMAD RELD "
        "GEND DIAGC FULLC XFORMC STATE TMIX MIXTURE STREAM SWEIGHTS MEAN VARIANCE INVCOVAR XFORM "
        "GCONST DURATION INVDIAGC TRANSP DPROB LLTC LLTCOVAR PROJSIZE",
        90: "XFORMKIND PARENTXFORM",
        109: "INPUTXFORM RCLASS REGTREE",
        119: "HMMSETID",
    }.items()
    for offset, keyword in enumerate(keywords.split())
}
_LARGEST_COUNT = 32767  # HTK holds every size in 16 bits

_SYMBOL = re.compile(rb"\s*(<\w{1,40}>|:.|~[A-Za-z]|\Z|)", re.DOTALL)
_NAME = re.compile(rb"\s*(%b)" % NAME.encode())
_WORD = re.compile(rb"\s*([!-~]{0,20})")
_REPEATED_WEIGHT = re.compile(rb"\s*([-+.\deE]{1,40})(?:\*(\d{1,5}))?")

# Most of a large model is runs of one of these, so a run is read in one go.
_OWN_TEXT = re.compile(rb"<MIXTURE>([^<]*)(<MEAN>)([^<]*)<VARIANCE>([^<]*)<GCONST>([^<~:]*)")
_SHARED_TEXT = rb'<MIXTURE> (\d{1,5}) (\d\.\d{1,20}e[-+]\d\d)\s+~m "([ !#-\[\]-~]+)"\s*'
_SHARED_BINARY = rb':\x11(..)(....)~m "([ !#-\[\]-~]+)"\s*'
_SHARED = {
    is_binary: (re.compile(b"(?:%b)++" % entry, re.DOTALL), re.compile(entry, re.DOTALL))
    for is_binary, entry in ((False, _SHARED_TEXT), (True, _SHARED_BINARY))
}


class Scanner:
    """Stands on one symbol, such as `<MEAN>` or `~s`, and reads what follows it.

    Each keyword tells by its own form whether its numbers are text or binary.
    """

    def __init__(self, data: bytes, source: PathLike) -> None:
        self.source = source
        self.symbol = END
        self.start = 0
        self._data = data.removeprefix(b"\xef\xbb\xbf")
        self._position = 0
        self._is_binary = False
        self._numbers: Doubles | None = None  # those after a text keyword, not yet taken
        self.advance()

    def error(self, cause: str, start: int | None = None) -> InputError:
        """An error at the current symbol, or at the one that began at `start`."""
        offset = self.start if start is None else start
        if self._data.find(b"\0", 0, offset) >= 0:
            return InputError(self.source, f"{cause} (at byte {offset})")
        return InputError(self.source, cause, self._data.count(b"\n", 0, offset) + 1)

    def advance(self) -> None:
        if self._numbers is not None:
            if len(self._numbers):
                raise self.error(f"{self.symbol} is followed by too many numbers")
            self._numbers = None
        match = _SYMBOL.match(self._data, self._position)
        assert match is not None
        self.start, self._position = match.span(1)
        written = match[1]
        if not written and self._position < len(self._data):
            raise self.error(f"expected a <keyword> or a ~macro, but found {self._next_word()}")
        self.symbol, self._is_binary = _symbol(written)

    def name(self) -> str:
        match = _NAME.match(self._data, self._position)
        if match is None:
            raise self.error(f"{self.symbol} needs a name")
        self._position = match.end()
        return unquote(decode(match[1]))

    def count(self, least: int = 1, most: int = _LARGEST_COUNT) -> int:
        value = self._take(1, ">i2").item()
        if not least <= value <= most or value % 1:
            raise self.error(f"{self.symbol} needs a number from {least} to {most}, not {value:g}")
        return int(value)

    def number(self) -> float:
        return self._take(1, ">f4").item()

    def numbers(self, count: int) -> np.ndarray:
        return self._take(count, ">f4")

    def tied_weights(self, count: int) -> list[float]:
        """The weights of `<TMIX>`, where one entry may stand for a run of equal weights."""
        weights: list[float] = []
        while len(weights) < count:
            weight, repeats = self._binary_run() if self._is_binary else self._text_run()
            weights += [weight] * repeats
        if len(weights) > count:
            raise self.error(f"<TMIX> has more than its {count} weights")
        return weights

    def own_components(self, width: int) -> tuple[Doubles, list[int]] | None:
        """A sound run of text `<MIXTURE>`s with Gaussians of their own, and where each begins.

        A row holds the number, the weight, the mean, the variances and GCONST.
        """
        texts: list[bytes] = []
        starts, end = [], self.start
        while match := _OWN_TEXT.match(self._data, end):
            texts += match.group(1, 3, 4, 5)
            starts.append(match.start(2))
            end = match.end()
        try:
            rows = np.fromstring(b" ".join(texts), sep=" ").reshape(len(starts), 2 * width + 5)
        except ValueError:
            return None
        sizes = [2, width + 3]
        if not (starts and np.isfinite(rows).all()) or (rows[:, sizes] != width).any():
            return None
        self._position = end
        return np.delete(rows, sizes, 1), starts

    def shared_components(self) -> tuple[list[int], list[float], Iterable[str]] | None:
        """The numbers, weights and `~m` names of a run of `<MIXTURE>`s as HTK lays them out."""
        run, entry = _SHARED[self._is_binary]
        match = run.match(self._data, self.start)
        if match is None:
            return None
        numbers, weights, names = zip(*entry.findall(match[0]), strict=True)
        self._position = match.end()
        decoded = map(bytes.decode, names)
        if not self._is_binary:
            return list(map(int, numbers)), list(map(float, weights)), decoded
        return (
            np.frombuffer(b"".join(numbers), ">i2").tolist(),
            np.frombuffer(b"".join(weights), ">f4").tolist(),
            decoded,
        )

    def _take(self, count: int, binary_type: str) -> np.ndarray:
        if self._is_binary:
            try:
                values = np.frombuffer(self._data, binary_type, count, self._position)
            except ValueError:
                raise self.error(f"the file ends inside {self.symbol}") from None
            self._position += values.nbytes
            return values
        numbers = self._text_numbers() if self._numbers is None else self._numbers
        if len(numbers) < count:
            raise self.error(f"{self.symbol} needs {count} numbers but has {len(numbers)}")
        self._numbers = numbers[count:]
        return numbers[:count]

    def _text_numbers(self) -> Doubles:
        data, end = self._data, len(self._data)
        for mark in b"<~:":
            if (found := data.find(mark, self._position, end)) >= 0:
                end = found
        text, self._position = data[self._position : end].strip(), end
        try:
            return np.fromstring(text, sep=" ")
        except ValueError:
            raise self.error(f"{self.symbol} is followed by something that is no number") from None

    def _text_run(self) -> tuple[float, int]:
        if match := _REPEATED_WEIGHT.match(self._data, self._position):
            self._position = match.end()
            try:
                return float(match[1]), int(match[2] or 1)
            except ValueError:
                pass
        raise self.error("<TMIX> has too few weights, or one that is no number")

    def _binary_run(self) -> tuple[float, int]:
        weight = self.number()
        return (weight + 2, self._take(1, "u1").item()) if weight < 0 else (weight, 1)

    def _next_word(self) -> str:
        if self._data.startswith((b"\xff\xfe", b"\xfe\xff")):
            return "UTF-16 text; save it as UTF-8"
        match = _WORD.match(self._data, self._position)
        return repr(match[1].decode()) if match and match[1] else "a byte that is not text"


@lru_cache(maxsize=512)
def _symbol(written: bytes) -> tuple[str, bool]:
    """The symbol's usual spelling, and whether it is binary."""
    if written.startswith(b":"):
        return f"<{_BINARY_KEYWORDS.get(written[1], f'binary keyword {written[1]}')}>", True
    text = written.decode()
    return (text.lower() if text.startswith("~") else text.upper()) or END, False
