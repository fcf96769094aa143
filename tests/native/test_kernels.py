"""Compiling, storing and linking kernels, and the vector operations."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from mintalign.native import simd
from mintalign.native.kernel import inline_step, kernel
from mintalign.native.transpose import SCRATCH_ITEMS, transpose

PROGRAM = """
import sys
from mintalign.native.kernel import kernel, step

@step
def scaled(number):
    return number * {factor}

@kernel
def answer(number) -> int:
    return scaled(number)

print(answer(6), "numba" in sys.modules)
"""


def run_program(factor, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "MINTALIGN_CACHE"}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", PROGRAM.format(factor=factor)]
    return subprocess.check_output(command, env=environment, text=True).split()


def test_stored_code_is_used_until_it_is_stale_or_damaged(tmp_path):
    assert run_program(7, MINTALIGN_CACHE=tmp_path) == ["42", "True"]
    assert run_program(7, MINTALIGN_CACHE=tmp_path) == ["42", "False"]
    (stored,) = tmp_path.glob("*.o")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert run_program(7, MINTALIGN_CACHE=tmp_path) == ["42", "True"]
    assert run_program(8, MINTALIGN_CACHE=tmp_path) == ["48", "True"]


@pytest.mark.skipif(sys.platform != "linux", reason="the cache is under HOME on Linux")
def test_with_no_home_the_code_goes_to_a_private_folder(tmp_path):
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": "", "TMPDIR": tmp_path}
    assert run_program(7, **nowhere) == ["42", "True"]
    assert run_program(7, **nowhere) == ["42", "False"]
    (folder,) = tmp_path.iterdir()
    folder.chmod(0o777)  # anyone could have put code there now
    assert run_program(7, **nowhere) == ["42", "True"]


class Nested(NamedTuple):
    grid: np.ndarray
    numbers: tuple


@kernel
def describe(nested, flag) -> float:
    return nested.grid[1, 2] + nested.grid.shape[0] * nested.numbers[0] + nested.numbers[1] + flag


def test_arguments_arrive_whole():
    grid = np.arange(12, dtype=np.int16).reshape(3, 4)
    assert describe(Nested(grid, (np.int32(100), 0.5)), True) == 6 + 300 + 0.5 + 1
    with pytest.raises(TypeError, match="contiguous"):
        describe(Nested(grid[:, ::2], (1, 0.5)), True)


@inline_step
def mix(floats, ints, positions, out):
    x, n = simd.load(floats, 3), simd.load(ints, 0)
    left, right = simd.interleave(simd.floor(x), simd.nearest(x * 4))
    simd.store(out, 0, simd.where_less(left, right, simd.maximum(x, 0), simd.minimum(x, -1)))
    simd.store(out, 16, simd.convert(simd.multiply_add_pairs(n, n >> 3, n & 255) >> 8))
    simd.store(out, 32, simd.gather(floats, positions, 2))
    simd.store(out, 48, simd.splat(simd.smallest(x)) + simd.broadcast(floats, 1))


@kernel
def compiled_mix(floats, ints, positions, out) -> None:
    mix(floats, ints, positions, out)


def test_vector_operations_equal_their_numpy_definitions():
    random = np.random.default_rng(0)
    floats = random.normal(0, 3, 32).astype(np.float32)
    ints = random.integers(-(2**29), 2**29, 16, dtype=np.int32)
    positions = random.integers(32, size=18, dtype=np.uint32)
    expected, found = np.zeros((2, 64), np.float32)
    mix(floats, ints, positions, expected)
    compiled_mix(floats, ints, positions, found)
    np.testing.assert_array_equal(found, expected)


def test_transpose():
    source, target = np.arange(16 * 20.0).reshape(16, 20), np.zeros((16, 16))
    transpose(source, 2, 20, target, 0, 16, np.zeros(SCRATCH_ITEMS))
    np.testing.assert_array_equal(target, source[:, 2:18].T)
