"""Sixteen float64 values that kernels treat as one, compiled to the machine's vector instructions.

`+`, `-`, `*`, `abs`, `min` and `max` work lane by lane, and a plain number on the right stands for
all lanes. A comparison gives an integer with one bit per lane. LLVM maps all this onto whatever
vectors the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nearkin.kernels.compiler import inline

WIDTH = 16
Lanes = Any  # to a type checker; the values exist only inside kernels

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_BITS, _INT32, _INT64 = ir.IntType(WIDTH), ir.IntType(32), ir.IntType(64)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from kernels. Flat arrays arrive as pointers."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *values) or context.get_dummy_value()

        typed = result(*arguments), generate
        # Numba reads the number of arguments off the function.
        by_count = [
            lambda _, a: typed,
            lambda _, a, b: typed,
            lambda _, a, b, c: typed,
            lambda _, a, b, c, d: typed,
        ]
        return intrinsic(by_count[len(arguments) - 1])

    return declare


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, WIDTH)(None))


def _address(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _flags(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, _BITS), _FLAGS)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


_FLAT = types.float64[::1]
_FLAT_SOURCE = _FLAT.copy(readonly=True)


@_instruction(_LANES, types.float64)
def spread(builder: Any, value: Any) -> Any:
    """`spread(number)`: that number in every lane."""
    return _spread(builder, value)


@_instruction(_LANES, _FLAT_SOURCE, types.int64)
def load(builder: Any, data: Any, at: Any) -> Any:
    """`load(array, at)`: the WIDTH values from `at` on, all of which must exist."""
    return builder.load(_address(builder, data, at), align=8, typ=_VECTOR)


@_instruction(_LANES, _FLAT_SOURCE, types.int64, types.int64)
def load_some(builder: Any, data: Any, at: Any, bits: Any) -> Any:
    """`load_some(array, at, bits)`: reads only the lanes in `bits`; the others are 0."""
    values = _address(builder, data, at), _INT32(8), _flags(builder, bits), _VECTOR(None)
    return _call(builder, f"llvm.masked.load.v{WIDTH}f64.p0", _VECTOR, *values)


@_instruction(types.void, _FLAT, types.int64, _LANES)
def store(builder: Any, data: Any, at: Any, lanes: Any) -> None:
    """`store(array, at, lanes)`: writes WIDTH values."""
    builder.store(lanes, _address(builder, data, at), align=8)


@_instruction(types.void, _FLAT, types.int64, types.int64, _LANES)
def store_some(builder: Any, data: Any, at: Any, bits: Any, lanes: Any) -> None:
    """`store_some(array, at, bits, lanes)`: writes only the lanes in `bits`."""
    values = lanes, _address(builder, data, at), _INT32(8), _flags(builder, bits)
    _call(builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), *values)


@_instruction(_LANES, types.int64, _LANES, _LANES)
def choose(builder: Any, bits: Any, inside: Any, outside: Any) -> Any:
    """`choose(bits, a, b)`: `a` in the lanes in `bits`, `b` in the others."""
    return builder.select(_flags(builder, bits), inside, outside)


@_instruction(types.int64, types.int64)
def lowest_lane(builder: Any, bits: Any) -> Any:
    """`lowest_lane(bits)`: the position of the lowest bit that is set."""
    return builder.cttz(bits, ir.IntType(1)(1))


@_instruction(types.int64, types.int64)
def count_lanes(builder: Any, bits: Any) -> Any:
    """`count_lanes(bits)`: how many bits are set."""
    return builder.ctpop(bits)


@inline
def first_lanes(count: int) -> int:
    return (1 << min(count, WIDTH)) - 1


def _binary(function: Any, result: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0], _spread(builder, values[1]))

    def typer(a: Any, b: Any) -> Any:
        return result if a == _LANES and b in (_LANES, types.float64) else None

    type_callable(function)(lambda context: typer)
    for right in (_LanesType, types.float64):
        lower_builtin(function, _LanesType, right)(lower)


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda ir_, a, b: ir_.zext(ir_.bitcast(ir_.fcmp_ordered(sign, a, b), _BITS), _INT64)


def _extreme(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(sign, a, b), a, b)


_binary(operator.add, _LANES, ir.IRBuilder.fadd)
_binary(operator.sub, _LANES, ir.IRBuilder.fsub)
_binary(operator.mul, _LANES, ir.IRBuilder.fmul)
_binary(min, _LANES, _extreme("<"))
_binary(max, _LANES, _extreme(">"))
_binary(operator.lt, types.int64, _comparison("<"))
_binary(operator.le, types.int64, _comparison("<="))
_binary(operator.gt, types.int64, _comparison(">"))
_binary(operator.eq, types.int64, _comparison("=="))
_binary(operator.ne, types.int64, _comparison("!="))
type_callable(abs)(lambda context: lambda a: a if a == _LANES else None)
lower_builtin(abs, _LanesType)(
    lambda context, builder, _, values: _call(builder, f"llvm.fabs.v{WIDTH}f64", _VECTOR, *values)
)
