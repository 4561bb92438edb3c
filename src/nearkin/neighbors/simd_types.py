"""A SIMD vector type for Numba, and a way to define instructions on it.

`+`, `-`, `*`, `/`, `abs`, `min` and `max` work lane by lane. A float on the right is rounded to the
lanes' type and broadcast to all of them. A comparison gives a bit mask: an integer with one bit per
lane. LLVM maps all this onto whatever vector registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"{width} x {element}")


def _model(manager: Any, kind: Vector) -> Any:
    element = manager.lookup(kind.element).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.width))


def instruction(signature: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, result_type, *values)` callable from kernels.

    `signature` is given the arguments' types. Flat arrays arrive as pointers.
    """

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, typed: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(typed.args, values, strict=True)
            ]
            result = context.get_value_type(typed.return_type)
            return emit(builder, result, *values) or context.get_dummy_value()

        # Numba reads the number of arguments off the function.
        by_count = [
            lambda _, a: (signature(a), generate),
            lambda _, a, b: (signature(a, b), generate),
            lambda _, a, b, c: (signature(a, b, c), generate),
            lambda _, a, b, c, d: (signature(a, b, c, d), generate),
        ]
        return intrinsic(by_count[signature.__code__.co_argcount - 1])

    return declare


def broadcast(builder: Any, vector: Any, value: Any) -> Any:
    """Emit a vector with a scalar in every lane. A vector passes through."""
    if value.type == vector:
        return value
    if isinstance(value.type, ir.DoubleType) and isinstance(vector.element, ir.FloatType):
        value = builder.fptrunc(value, vector.element)
    first = builder.insert_element(vector(None), value, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, vector.count)(None))


def address(builder: Any, vector: Any, data: Any, at: Any) -> Any:
    """Emit a pointer to the vector that starts at an array's element `at`."""
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def lane_mask(builder: Any, vector: Any, bits: Any) -> Any:
    """Emit LLVM's vector of booleans for a bit mask."""
    narrow = builder.trunc(bits, ir.IntType(vector.count))
    return builder.bitcast(narrow, ir.VectorType(ir.IntType(1), vector.count))


def call(builder: Any, name: str, vector: Any, result: Any, *values: Any) -> Any:
    """Emit a call to an LLVM intrinsic. `name` has a `{}` for the vector's type."""
    kind = ir.FunctionType(result, [value.type for value in values])
    name = name.format(f"v{vector.count}{vector.element.intrinsic_name}")
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _binary(function: Any, emit: Callable[[Any, Any, Any], Any], result: Any = None) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0], broadcast(builder, values[0].type, values[1]))

    def typer(a: Any, b: Any) -> Any:
        return (
            (result or a) if isinstance(a, Vector) and b in (a, a.element, types.float64) else None
        )

    type_callable(function)(lambda context: typer)
    for right in (Vector, types.Float):
        lower_builtin(function, Vector, right)(lower)


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(a.type.count))
        return builder.zext(bits, INT64)

    return emit


def _min_or_max(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _absolute(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(builder, "llvm.fabs.{}", values[0].type, values[0].type, *values)


register_model(Vector)(_model)
lower_builtin(abs, Vector)(_absolute)
type_callable(abs)(lambda context: lambda a: a if isinstance(a, Vector) else None)
_binary(operator.add, ir.IRBuilder.fadd)
_binary(operator.sub, ir.IRBuilder.fsub)
_binary(operator.mul, ir.IRBuilder.fmul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
_binary(min, _min_or_max("<"))
_binary(max, _min_or_max(">"))
_binary(operator.lt, _comparison("<"), types.int64)
_binary(operator.le, _comparison("<="), types.int64)
_binary(operator.gt, _comparison(">"), types.int64)
_binary(operator.eq, _comparison("=="), types.int64)
_binary(operator.ne, _comparison("!="), types.int64)
