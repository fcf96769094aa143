"""Machine code on disk: where it is kept, when it is stale, and how it is linked."""

import functools
import logging
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from hashlib import blake2b
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from mintalign.native.kernel import STEPS

CHECK_BOUNDS = bool(os.environ.get("MINTALIGN_CHECK_BOUNDS"))
_DIGEST_BYTES = 16

log = logging.getLogger(__name__)


def link(function: Callable, signature: tuple, arguments: tuple, returns: type | None) -> int:
    """The address of `function`'s machine code, compiled first if no process has yet."""
    parts = [*_toolchain(), repr(returns), *_sources(function, set())]
    parts += [repr(getattr(kind, "_fields", kind)) for kind in signature]
    name = f"{function.__name__}_{_digest(' '.join(parts).encode()).hex()}"
    if not _engine().get_function_address(name):
        path = cache_folder() / f"{name}.o"
        code = _read(path) or _compile_once(path, function, arguments, returns)
        _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
        _engine().finalize_object()
    return _engine().get_function_address(name)


@functools.cache
def cache_folder() -> Path:
    """$MINTALIGN_CACHE, else the user's cache folder, else a private temporary one."""
    if chosen := os.environ.get("MINTALIGN_CACHE"):
        preferred = Path(chosen)
    else:
        from platformdirs import user_cache_path

        preferred = user_cache_path("mintalign")
    try:
        preferred.mkdir(parents=True, exist_ok=True)
    except OSError:
        return _private_folder()
    return preferred if os.access(preferred, os.W_OK) else _private_folder()


def _private_folder() -> Path:
    user = os.getuid() if hasattr(os, "getuid") else 0
    folder = Path(tempfile.gettempdir(), f"mintalign-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    # Whoever can write here can run code as this user.
    if stat.S_ISDIR(status.st_mode) and status.st_uid == user and not status.st_mode & 0o022:
        return folder
    return Path(tempfile.mkdtemp(prefix="mintalign-"))


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu, features, opt=3, reloc="static" if "x86" in target.name else "default", jit=True
    )


@functools.cache
def processor() -> tuple[str, str]:
    """LLVM's name and features for this processor, or those that Numba's variables ask for."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def _read(path: Path) -> bytes | None:
    """The code in `path`, unless it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return None
    digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return code if digest == _digest(code) else None


def _compile_once(path: Path, function: Callable, arguments: tuple, returns: type | None) -> bytes:
    from filelock import FileLock

    with FileLock(path.with_suffix(".lock")):
        if code := _read(path):  # another process compiled it while this one waited
            return code
        _announce()
        from mintalign.native.compiler import compile_kernel

        code = compile_kernel(function, arguments, returns, path.stem)
        path.write_bytes(_digest(code) + code)
    return code


@functools.cache
def _announce() -> None:
    log.info("Compiling for this processor. That happens once and takes up to 30 seconds.")


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


@functools.cache
def _toolchain() -> tuple[str, ...]:
    """Everything besides a kernel's own source that its machine code depends on."""
    sources = ("kernel.py", "compiler.py", "simd_llvm.py")
    own = b"".join(Path(__file__).with_name(name).read_bytes() for name in sources)
    python = f"{sys.implementation.cache_tag} {object.__basicsize__}"
    return (*processor(), python, llvmlite.__version__, str(CHECK_BOUNDS), _digest(own).hex())


def _sources(value: Any, seen: set[Callable]) -> Iterator[str]:
    """Text that changes whenever `value`, or a step or constant that it uses, changes."""
    if hasattr(value, "__code__"):
        if value not in seen:
            seen.add(value)
            yield repr((value.__defaults__, STEPS.get(value)))
            yield from _code_sources(value.__code__, value.__globals__, seen)
    elif isinstance(value, np.ndarray):
        yield value.tobytes().hex()
    elif isinstance(value, int | float | tuple | type | np.generic):
        yield repr(getattr(value, "_fields", value) if isinstance(value, type) else value)


def _code_sources(code: CodeType, scope: dict[str, Any], seen: set[Callable]) -> Iterator[str]:
    yield repr((code.co_code, code.co_names))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_sources(constant, scope, seen)
        else:
            yield repr(constant)
    for name in code.co_names:
        value = scope.get(name)
        if isinstance(value, ModuleType) and value.__name__.startswith("mintalign."):
            for member in code.co_names:
                yield from _sources(vars(value).get(member), seen)
        else:
            yield from _sources(value, seen)
