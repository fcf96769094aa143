"""Master macro files: the HMMs of an HTK model, with every tie resolved to a number."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import repeat
from math import isfinite, nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mintalign.arrays import Floats
from mintalign.errors import InputError
from mintalign.formats.files import PathLike, read_bytes
from mintalign.formats.htk.kinds import Kind, parse_kind
from mintalign.formats.htk.mmf_scanner import END, Scanner
from mintalign.formats.htk.mmf_streams import (
    LARGEST_VALUE,
    Gaussian,
    Mixture,
    StreamTable,
    stream_table,
)

_SMALLEST_WEIGHT = 1e-5  # HTK ignores lighter components
_SUM_TOLERANCE = 0.01


# The covariance kind shows in each Gaussian, and HVite makes no use of durations.
_OPTIONS_OF_NO_EFFECT = frozenset(
    ["<DIAGC>", "<FULLC>", "<XFORMC>", "<NULLD>", "<POISSOND>", "<GAMMAD>", "<RELD>", "<GEND>"]
)
_UNSUPPORTED = {
    symbol: what
    for what, symbols in {
        "discrete models": "<DPROB> <DISCRETE>",
        "Choleski covariances": "<LLTC> <LLTCOVAR> ~c",
        "inverted variances": "<INVDIAGC>",
        "input transforms": "<INPUTXFORM> <PROJSIZE> <MMFIDMASK> ~j",
        "adaptation and semi-tied transforms": "<PARENTXFORM> <XFORMKIND> ~a ~f ~g ~y",
        "regression classes": "<RCLASS> <REGTREE> ~b ~r",
        "the definitions of HTK 1": "<USE>",
    }.items()
    for symbol in symbols.split()
}


class Hmm(NamedTuple):
    """The number of each emitting state, and the probabilities of [state, next state]."""

    states: tuple[int, ...]
    transitions: np.ndarray


@dataclass(frozen=True, eq=False)
class HmmSet:
    """`stream_weights` is [states, streams], and `hmms` is keyed by physical name."""

    kind: Kind
    streams: tuple[StreamTable, ...]
    stream_weights: Floats
    hmms: dict[str, Hmm]


def read_mmf(paths: Iterable[PathLike]) -> HmmSet:
    """Read the files of one model, in order: a macro must come before its uses."""
    reader = _Reader()
    for path in paths:
        reader.read(Scanner(read_bytes(path), path))
    return reader.finish()


class _State(NamedTuple):
    mixtures: list[Mixture]
    stream_weights: list[float]


class _Reader:
    """One method for each rule of the grammar. Each leaves the scanner on the next symbol."""

    scanner: Scanner

    def __init__(self) -> None:
        self.kind: Kind | None = None
        self.widths: tuple[int, ...] = ()
        self.vector_size = 0
        self.state_count = 0
        self.gaussians: list[Gaussian] = []
        self.states: list[_State] = []
        self.rules: dict[str, Callable[[], Any]] = {
            "~h": self.hmm,
            "~s": self.state,
            "~m": self.gaussian,
            "~t": self.transitions,
            "~i": self.inverse_covariance,
            "~x": self.transform,
            "~u": lambda: self.vector("<MEAN>"),
            "~v": lambda: self.vector("<VARIANCE>"),
            "~w": lambda: self.vector("<SWEIGHTS>"),
            "~d": lambda: self.vector("<DURATION>"),
        }
        self.macros: dict[str, dict[str, Any]] = {symbol: {} for symbol in self.rules}

    def read(self, scanner: Scanner) -> None:
        self.scanner = scanner
        while (symbol := scanner.symbol) != END:
            if symbol == "~o":
                scanner.advance()
                self.options()
                continue
            if symbol == "<BEGINHMM>":  # a file of one HMM lends it its name
                symbol, name = "~h", Path(scanner.source).stem
            elif symbol in self.rules:
                name = scanner.name()
                scanner.advance()
            else:
                raise self.unexpected("a macro such as ~h")
            if name in self.macros[symbol] and not name.startswith("varFloor"):
                raise scanner.error(f'{symbol} "{name}" is defined twice')
            self.macros[symbol][name] = self.rules[symbol]()

    def finish(self) -> HmmSet:
        if not self.macros["~h"]:
            raise InputError(self.scanner.source, "defines no HMM")
        if self.kind is None:
            raise InputError(self.scanner.source, "states no parameter kind, such as <MFCC_0_D_A>")
        streams = tuple(
            stream_table([state.mixtures[stream] for state in self.states], self.gaussians, width)
            for stream, width in enumerate(self.widths)
        )
        weights = np.array([state.stream_weights for state in self.states], np.float32)
        return HmmSet(self.kind, streams, weights, self.macros["~h"])

    def unexpected(self, wanted: str) -> InputError:
        symbol = self.scanner.symbol
        if symbol in _UNSUPPORTED:
            return self.scanner.error(f"{symbol}: {_UNSUPPORTED[symbol]} are not supported")
        return self.scanner.error(f"expected {wanted}, but found {symbol}")

    def require(self, symbol: str) -> None:
        if self.scanner.symbol != symbol:
            raise self.unexpected(symbol)

    def part(self, macro: str) -> Any:
        """A use of a macro of this type, or the same thing written out."""
        if self.scanner.symbol != macro:
            return self.rules[macro]()
        (value,) = self.look_up(macro, [self.scanner.name()])
        self.scanner.advance()
        return value

    def look_up(self, macro: str, names: Iterable[str]) -> list:
        try:
            return list(map(self.macros[macro].__getitem__, names))
        except KeyError as error:
            cause = f'{macro} "{error.args[0]}" is used before it is defined'
            raise self.scanner.error(cause) from None

    def options(self) -> None:
        scanner = self.scanner
        while (symbol := scanner.symbol).startswith("<") and symbol not in (
            "<STATE>",
            "<BEGINHMM>",
        ):
            if symbol == "<NUMSTATES>":
                self.state_count = scanner.count(least=3)
            elif symbol == "<VECSIZE>":
                self.vector_size = self.unchanged(self.vector_size, scanner.count())
            elif symbol == "<STREAMINFO>":
                widths = tuple(scanner.count() for _ in range(scanner.count()))
                self.widths = self.unchanged(self.widths, widths)
            elif symbol == "<HMMSETID>":
                scanner.name()
            elif symbol not in _OPTIONS_OF_NO_EFFECT:
                self.kind = self.unchanged(self.kind, self.parameter_kind())
            if self.widths and self.vector_size not in (0, sum(self.widths)):
                raise scanner.error("the widths in <STREAMINFO> do not add up to <VECSIZE>")
            scanner.advance()

    def parameter_kind(self) -> Kind:
        try:
            kind = parse_kind(self.scanner.symbol[1:-1])
        except ValueError:
            raise self.unexpected("an option such as <VECSIZE>") from None
        if kind.base == "DISCRETE" or "V" in kind.qualifiers:
            raise self.scanner.error(f"{self.scanner.symbol}: discrete models are not supported")
        return kind.without("CK")

    def unchanged(self, earlier: Any, value: Any) -> Any:
        if earlier and earlier != value:
            raise self.scanner.error(f"{self.scanner.symbol} contradicts an earlier option")
        return value

    def hmm(self) -> Hmm:
        scanner = self.scanner
        self.require("<BEGINHMM>")
        scanner.advance()
        self.options()
        size = self.state_count
        if not size:
            raise self.unexpected("<NUMSTATES>")
        states = {}
        while scanner.symbol == "<STATE>":
            number = scanner.count(2, size - 1)
            if number in states:
                raise scanner.error(f"<STATE> {number} is defined twice")
            scanner.advance()
            states[number] = self.part("~s")
        if len(states) < size - 2:
            raise self.unexpected(f"<STATE> {min(set(range(2, size)) - set(states))}")
        start, transitions = scanner.start, self.part("~t")
        if len(transitions) != size:
            raise scanner.error(f"an HMM of {size} states has {len(transitions)} rows", start)
        self.duration()
        self.require("<ENDHMM>")
        scanner.advance()
        return Hmm(tuple(states[number] for number in range(2, size)), transitions)

    def transitions(self) -> np.ndarray:
        self.require("<TRANSP>")
        size = self.scanner.count(least=3)
        matrix = self.scanner.numbers(size * size).reshape(size, size)
        for number, row in enumerate(matrix[:-1].tolist(), 1):
            self.check_probabilities(row, f"row {number} of <TRANSP>", self.scanner.start)
        self.scanner.advance()
        return matrix

    def check_probabilities(self, values: list[float], what: str, start: int) -> None:
        if not abs(sum(values) - 1) <= _SUM_TOLERANCE:
            raise self.scanner.error(f"{what} must add up to 1, not {sum(values):.4g}", start)
        if min(values) < 0:
            raise self.scanner.error(f"{what} must not be negative", start)

    def duration(self) -> None:
        if self.scanner.symbol in ("<DURATION>", "~d"):
            self.part("~d")

    def state(self) -> int:
        scanner = self.scanner
        if not (self.widths or self.vector_size):
            raise scanner.error("no <VECSIZE> comes before this state; is the macros file missing?")
        self.widths = self.widths or (self.vector_size,)
        stream_count = len(self.widths)
        sizes = [1] * stream_count
        if scanner.symbol == "<NUMMIXES>":
            sizes = [scanner.count() for _ in sizes]
            scanner.advance()
        weights = self.stream_weights(stream_count)
        mixtures: dict[int, Mixture] = {}
        while len(mixtures) < stream_count:
            stream = 0
            if mixtures or scanner.symbol == "<STREAM>":
                self.require("<STREAM>")
                stream = scanner.count(1, stream_count) - 1
                scanner.advance()
            mixtures[stream] = self.mixture(sizes[stream], self.widths[stream])
        self.duration()
        self.states.append(_State([mixtures[stream] for stream in range(stream_count)], weights))
        return len(self.states) - 1

    def stream_weights(self, stream_count: int) -> list[float]:
        if self.scanner.symbol not in ("<SWEIGHTS>", "~w"):
            return [1.0] * stream_count
        start, weights = self.scanner.start, self.part("~w").tolist()
        if len(weights) != stream_count or not all(0 <= w < LARGEST_VALUE for w in weights):
            cause = f"the state needs {stream_count} stream weights, none of them negative"
            raise self.scanner.error(cause, start)
        return weights

    def mixture(self, size: int, width: int) -> Mixture:
        scanner, start = self.scanner, self.scanner.start
        lightest = _SMALLEST_WEIGHT
        if scanner.symbol == "<TMIX>":
            family, lightest = scanner.name(), 0.0
            gaussians = self.look_up("~m", (f"{family}{n}" for n in range(1, size + 1)))
            weights = scanner.tied_weights(size)
            scanner.advance()
        elif scanner.symbol == "<MIXTURE>":
            gaussians, weights = self.components(size, width)
        else:
            gaussians, weights = [self.part("~m")], [1.0]
        self.check_probabilities(weights, "the weights of the mixture", start)
        if size == 1:
            return Mixture(gaussians, [1.0])
        if min(weights) > lightest:
            return Mixture(gaussians, weights)
        kept = [index for index, weight in enumerate(weights) if weight > lightest]
        return Mixture([gaussians[index] for index in kept], [weights[index] for index in kept])

    def components(self, size: int, width: int) -> Mixture:
        scanner, start = self.scanner, self.scanner.start
        numbers, mixture = self.own_components(width)
        while scanner.symbol == "<MIXTURE>":
            if self.macros["~m"] and (run := scanner.shared_components()):
                numbers += run[0]
                mixture.weights.extend(run[1])
                mixture.gaussians.extend(self.look_up("~m", run[2]))
                scanner.advance()
            else:
                numbers.append(scanner.count())
                mixture.weights.append(scanner.number())
                scanner.advance()
                mixture.gaussians.append(self.part("~m"))
        if min(numbers) < 1 or max(numbers) > size or len(set(numbers)) < len(numbers):
            raise scanner.error(f"each <MIXTURE> needs its own number from 1 to {size}", start)
        return mixture

    def own_components(self, width: int) -> tuple[list[float], Mixture]:
        """The quick way through the usual layout. What it leaves is read symbol by symbol."""
        scanner, first = self.scanner, len(self.gaussians)
        if (run := scanner.own_components(width)) is None:
            return [], Mixture([], [])
        rows, starts = run
        means, variances, gconsts = rows[:, 2 : 2 + width], rows[:, 2 + width : -1], rows[:, -1]
        self.gaussians += map(Gaussian, means, variances, gconsts, repeat(scanner), starts)
        scanner.advance()
        mixture = Mixture(list(range(first, len(self.gaussians))), rows[:, 1].tolist())
        return rows[:, 0].tolist(), mixture

    def gaussian(self) -> int:
        scanner, start = self.scanner, self.scanner.start
        mean = self.part("~u")
        if scanner.symbol in ("<INVCOVAR>", "~i"):
            spread = self.part("~i")
        else:
            spread = self.part("~x" if scanner.symbol in ("<XFORM>", "~x") else "~v")
        gconst = nan
        if scanner.symbol == "<GCONST>":
            if not isfinite(gconst := scanner.number()):
                raise scanner.error("<GCONST> is not a finite number")
            scanner.advance()
        self.gaussians.append(Gaussian(mean, spread, gconst, scanner, start))
        return len(self.gaussians) - 1

    def vector(self, keyword: str) -> np.ndarray:
        self.require(keyword)
        values = self.scanner.numbers(self.scanner.count())
        self.scanner.advance()
        return values

    def inverse_covariance(self) -> np.ndarray:
        self.require("<INVCOVAR>")
        size = self.scanner.count()
        triangle = self.scanner.numbers(size * (size + 1) // 2)
        self.scanner.advance()
        matrix = np.empty((size, size), triangle.dtype)
        rows, columns = np.triu_indices(size)
        matrix[rows, columns] = matrix[columns, rows] = triangle
        return matrix

    def transform(self) -> np.ndarray:
        """A transform that whitens the Gaussian, as the inverse covariance that it stands for."""
        self.require("<XFORM>")
        rows, columns = self.scanner.count(), self.scanner.count(most=1024)
        matrix = self.scanner.numbers(rows * columns).reshape(rows, columns)
        self.scanner.advance()
        with np.errstate(all="ignore"):
            return matrix.T @ matrix
