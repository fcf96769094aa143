"""The functions of `simd` as LLVM's portable vector instructions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from mintalign.native import simd
from mintalign.native.simd import LANES, WIDE

_INT = ir.IntType(32)
_POINTER = ir.IntType(8).as_pointer()


class VectorType(types.Type):
    def __init__(self, item: types.Type, lanes: int = LANES) -> None:
        self.item, self.lanes = item, lanes
        super().__init__(f"vector({item} x {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        item = manager.lookup(kind.item).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.lanes))


class _Call:
    """One call being compiled: its operands, and shorthands for emitting instructions."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds = signature.args
        self.result = context.get_value_type(signature.return_type)
        self.is_float = isinstance(getattr(self.kinds[0], "item", None), types.Float)

    def array_data(self, at: int = 0) -> ir.Value:
        view = self.context.make_array(self.kinds[at])
        return view(self.context, self.builder, self.values[at]).data

    def item_pointer(self, at: int = 0) -> ir.Value:
        """Into the array that is operand `at`, at the offset that follows it."""
        offset = self.context.cast(
            self.builder, self.values[at + 1], self.kinds[at + 1], types.intp
        )
        return self.builder.gep(self.array_data(at), [offset])

    def vector(self, position: int) -> ir.Value:
        """The operand at `position`; a number becomes a vector like the first operand."""
        value, kind = self.values[position], self.kinds[position]
        if isinstance(kind, VectorType):
            return value
        return self.splat(self.context.cast(self.builder, value, kind, self.kinds[0].item))

    def splat(self, number: ir.Value) -> ir.Value:
        blank = ir.Constant(self.result, ir.Undefined)
        first = self.builder.insert_element(blank, number, _INT(0))
        return self.shuffle(first, blank, [0] * self.result.count)

    def shuffle(self, left: ir.Value, right: ir.Value, lanes: Any) -> ir.Value:
        mask = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(left, right, mask)

    def less(self, left: ir.Value, right: ir.Value) -> ir.Value:
        compare = self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed
        return compare("<", left, right)

    def intrinsic(self, name: str) -> ir.Value:
        first, operands = self.kinds[0], [self.vector(i) for i in range(len(self.values))]
        name = f"llvm.{name}.v{first.lanes}{'f' if self.is_float else 'i'}{first.item.bitwidth}"
        kind = ir.FunctionType(self.result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, operands)


def _implements(function: Callable, result: Callable, first: type = VectorType) -> Callable:
    """Register a code generator for `function`; `result` maps operand types to the result's."""

    def register(generate: Callable[[_Call], Any]) -> Callable:
        def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            return result(a) if isinstance(a, first) else None

        type_callable(function)(lambda _: typer)
        lower_builtin(function, first, types.VarArg(types.Any))(
            lambda *call: generate(_Call(*call))
        )
        return generate

    return register


def _same(kind: types.Type) -> types.Type:
    return kind


def _of_items(array: types.Array) -> VectorType:
    return VectorType(array.dtype)


def _other_kind(vector: VectorType) -> VectorType:
    return VectorType(types.int32 if vector.item == types.float32 else types.float32, vector.lanes)


@_implements(simd.load_wide, lambda array: VectorType(array.dtype, WIDE), types.Array)
@_implements(simd.load, _of_items, types.Array)
def _load(call: _Call) -> ir.Value:
    pointer = call.builder.bitcast(call.item_pointer(), call.result.as_pointer())
    return call.builder.load(pointer, align=1)


@_implements(simd.store, lambda _: types.none, types.Array)
def _store(call: _Call) -> ir.Value:
    if call.kinds[2].item != call.kinds[0].dtype:
        raise TypeError(f"cannot store {call.kinds[2]} in {call.kinds[0]}")
    pointer = call.builder.bitcast(call.item_pointer(), call.values[2].type.as_pointer())
    call.builder.store(call.values[2], pointer, align=1)
    return call.context.get_dummy_value()


@_implements(simd.prefetch, lambda _: types.none, types.Array)
def _prefetch(call: _Call) -> ir.Value:
    kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(call.builder.module, kind, "llvm.prefetch.p0")
    pointer = call.builder.bitcast(call.item_pointer(), _POINTER)
    call.builder.call(function, [pointer, _INT(0), _INT(3), _INT(1)])  # to read, to keep, data
    return call.context.get_dummy_value()


@_implements(simd.broadcast, _of_items, types.Array)
def _broadcast(call: _Call) -> ir.Value:
    return call.splat(call.builder.load(call.item_pointer()))


@_implements(simd.gather, _of_items, types.Array)
def _gather(call: _Call) -> ir.Value:
    data, gathered = call.array_data(), ir.Constant(call.result, ir.Undefined)
    for lane in map(_INT, range(LANES)):
        position = call.builder.load(call.builder.gep(call.item_pointer(1), [lane]))
        offset = call.context.cast(call.builder, position, call.kinds[1].dtype, types.intp)
        item = call.builder.load(call.builder.gep(data, [offset]))
        gathered = call.builder.insert_element(gathered, item, lane)
    return gathered


@_implements(simd.splat_wide, lambda item: VectorType(types.unliteral(item), WIDE), types.Number)
@_implements(simd.splat, lambda number: VectorType(types.unliteral(number)), types.Number)
def _splat(call: _Call) -> ir.Value:
    return call.splat(call.values[0])


@_implements(simd.multiply_add_pairs, _same)
def _multiply_add_pairs(call: _Call) -> ir.Value:
    # LLVM recognises this shape as pmaddwd, or vpdpwssd where the processor has it.
    builder, halves = call.builder, 2 * call.result.count
    shorts, ints = (ir.VectorType(ir.IntType(bits), halves) for bits in (16, 32))
    left, right = (builder.sext(builder.bitcast(call.vector(i), shorts), ints) for i in (0, 1))
    products = builder.mul(left, right)
    even, odd = (call.shuffle(products, products, range(k, halves, 2)) for k in (0, 1))
    return builder.add(builder.add(even, odd), call.values[2])


@_implements(simd.minimum, _same)
def _minimum(call: _Call) -> ir.Value:
    left, right = call.vector(0), call.vector(1)
    return call.builder.select(call.less(left, right), left, right)


@_implements(simd.maximum, _same)
def _maximum(call: _Call) -> ir.Value:
    left, right = call.vector(0), call.vector(1)
    return call.builder.select(call.less(right, left), left, right)


@_implements(simd.where_less, _same)
def _where_less(call: _Call) -> ir.Value:
    left, right, then, otherwise = map(call.vector, range(4))
    return call.builder.select(call.less(left, right), then, otherwise)


@_implements(simd.smallest, lambda vector: vector.item)
def _smallest(call: _Call) -> ir.Value:
    # Halving by hand, as LLVM's own reduction pays for rules about NaN at every step.
    vector = call.values[0]
    while (half := vector.type.count // 2) > 0:
        low, high = (call.shuffle(vector, vector, range(k, k + half)) for k in (0, half))
        vector = call.builder.select(call.less(low, high), low, high)
    return call.builder.extract_element(vector, _INT(0))


@_implements(simd.convert, _other_kind)
def _convert(call: _Call) -> ir.Value:
    convert = call.builder.fptosi if call.is_float else call.builder.sitofp
    return convert(call.values[0], call.result)


@_implements(simd.reinterpret, _other_kind)
def _reinterpret(call: _Call) -> ir.Value:
    return call.builder.bitcast(call.values[0], call.result)


@_implements(simd.interleave, lambda vector: types.UniTuple(vector, 2))
def _interleave(call: _Call) -> ir.Value:
    lanes = [side * LANES + lane for lane in range(LANES) for side in (0, 1)]
    left, right = call.values
    halves = [call.shuffle(left, right, half) for half in (lanes[:LANES], lanes[LANES:])]
    return cgutils.pack_array(call.builder, halves)


@_implements(simd.lowest_bit, lambda _: types.int64, types.Integer)
def _lowest_bit(call: _Call) -> ir.Value:
    word = call.context.cast(call.builder, call.values[0], call.kinds[0], types.int64)
    return call.builder.cttz(word, cgutils.true_bit)


@_implements(simd.run, lambda _: types.none, types.BaseNamedTuple)
def _run(call: _Call) -> ir.Value:
    builder = call.builder
    address, arguments = cgutils.unpack_tuple(builder, call.values[0])
    words = call.context.make_array(call.kinds[0][1])(call.context, builder, arguments).data
    entry = builder.inttoptr(address, ir.FunctionType(_INT, [_POINTER] * 3).as_pointer())
    result, exception = (cgutils.alloca_once(builder, _POINTER) for _ in range(2))
    builder.call(entry, [builder.bitcast(p, _POINTER) for p in (result, exception, words)])
    return call.context.get_dummy_value()


def _float_intrinsic(function: Callable, name: str) -> None:
    _implements(function, _same)(lambda call: call.intrinsic(name))


def _operator(name: str, for_floats: str, for_integers: str) -> None:
    def generate(call: _Call) -> ir.Value:
        emit = getattr(call.builder, for_floats if call.is_float else for_integers)
        return emit(call.vector(0), call.vector(1))

    for function in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        _implements(function, _same)(generate)


_float_intrinsic(simd.multiply_add, "fmuladd")
_float_intrinsic(simd.square_root, "sqrt")
_float_intrinsic(simd.nearest, "rint")
_float_intrinsic(simd.floor, "floor")
_operator("add", "fadd", "add")
_operator("sub", "fsub", "sub")
_operator("mul", "fmul", "mul")
_operator("truediv", "fdiv", "sdiv")
_operator("and", "and_", "and_")
_operator("or", "or_", "or_")
_operator("lshift", "shl", "shl")
_operator("rshift", "ashr", "ashr")
