"""From a Python function to a self-contained object file, through Numba."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import populate_array

from mintalign.native import simd_llvm  # noqa: F401 (teaches Numba the vector type)
from mintalign.native.cache import CHECK_BOUNDS, target_machine
from mintalign.native.kernel import STEPS

# Without Numba's runtime the code counts no references and needs nothing but the C library.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "boundscheck": CHECK_BOUNDS,
    "no_cfunc_wrapper": True,
}
_WORD = ir.IntType(64)
_registered: set[Callable] = set()


def compile_kernel(function: Callable, arguments: tuple, returns: type | None, name: str) -> bytes:
    """Object code that exports `name`, which takes `arguments` packed as 8-byte words."""
    for each, options in {function: {}, **STEPS}.items():
        if each not in _registered:
            register_jitable(**_OPTIONS | options)(each)
            _registered.add(each)
    unpack = _unpacker(types.Tuple([_numba_type(argument) for argument in arguments]))

    def entry(words: Any) -> Any:
        return function(*unpack(words))

    result = types.none if returns is None else types.float64 if returns is float else types.int64
    signature = result(types.CPointer(types.int64))
    dispatcher = numba.njit(signature, **_OPTIONS | {"no_cpython_wrapper": True})(entry)
    compiled = dispatcher.overloads[signature.args]
    module = llvm.parse_assembly(compiled.library.get_llvm_str())
    _export_only(module, compiled.fndesc.mangled_name, name)
    machine = target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    _refuse_runtime_calls(module, function)
    return machine.emit_object(module)


def _export_only(module: llvm.ModuleRef, entry: str, name: str) -> None:
    for symbol in itertools.chain(module.functions, module.global_variables):
        if symbol.name == entry:
            symbol.name = name
        elif not symbol.is_declaration:
            symbol.linkage = "internal"


def _refuse_runtime_calls(module: llvm.ModuleRef, function: Callable) -> None:
    for symbol in itertools.chain(module.functions, module.global_variables):
        if symbol.is_declaration and symbol.name.startswith(("numba", "NRT", "Py", "_Py")):
            raise TypeError(f"{function.__qualname__} needs {symbol.name} from Numba's runtime")


def _numba_type(value: Any) -> types.Type:
    if isinstance(value, np.ndarray):
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([_numba_type(item) for item in value], type(value))
    return numba.typeof(value.item() if isinstance(value, np.generic) else value)


def _unpacker(kind: types.Type) -> Any:
    @intrinsic
    def unpack(_: Any, words: types.Type) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list) -> ir.Value:
            pointers = (builder.gep(values[0], [_WORD(index)]) for index in itertools.count())
            return _assemble(context, builder, kind, map(builder.load, pointers))

        return kind(words), generate

    return unpack


def _word_at(builder: ir.IRBuilder, address: ir.Value, index: int) -> ir.Value:
    return builder.load(builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [_WORD(index)]))


def _assemble(context: Any, builder: ir.IRBuilder, kind: Any, words: Iterator) -> ir.Value:
    """The inverse of `kernel._flatten`."""
    if isinstance(kind, types.BaseTuple):
        members = [_assemble(context, builder, member, words) for member in kind.types]
        return context.make_tuple(builder, kind, members)
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        # NumPy's C interface fixes the fields after the object's header: data, ndim, shape.
        fields = builder.add(next(words), _WORD(object.__basicsize__))
        data = builder.inttoptr(_word_at(builder, fields, 0), array.data.type)
        shape = [_word_at(builder, _word_at(builder, fields, 2), at) for at in range(kind.ndim)]
        strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        populate_array(array, data, shape, strides, strides[-1], meminfo=None)
        return array._getvalue()
    if isinstance(kind, types.Boolean):
        return cgutils.is_not_null(builder, next(words))
    return builder.bitcast(next(words), context.get_value_type(kind))
