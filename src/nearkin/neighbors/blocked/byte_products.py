"""The processor's instruction for dot products of 8-bit integers, if it has one.

It multiplies four bytes with four others in each 32-bit lane, and adds the products to the lane's
integer sum. Kernels carry both the bytes and the sums in float32 lanes, as bit patterns, so that
they share the layout and the loops of float32 rows.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from nearkin.neighbors.simd import FEATURES
from nearkin.neighbors.simd_types import INT32, address, broadcast, call, instruction


class _Instruction(NamedTuple):
    intrinsic: str
    lanes: int
    bias: int  # what makes the first operand's bytes unsigned, where they must be


_BY_FEATURE = {
    "+avx512vnni": _Instruction("llvm.x86.avx512.vpdpbusd.512", 16, 128),
    "+avxvnni": _Instruction("llvm.x86.avx512.vpdpbusd.256", 8, 128),
    "+dotprod": _Instruction("llvm.aarch64.neon.sdot.v4i32.v16i8", 4, 0),
}
_FOUND = next((found for name, found in _BY_FEATURE.items() if name in FEATURES), None)
HAS_BYTE_PRODUCTS, BIAS = (True, _FOUND.bias) if _FOUND else (False, 0)


@instruction(lambda sums, panel, query: sums(sums, sums, types.float32))
def add_byte_products(builder: Any, vector: Any, sums: Any, panel: Any, query: Any) -> Any:
    """`add_byte_products(sums, panel, query)`, where the query's bytes have `BIAS` added."""
    if not _FOUND:  # Kernels must still compile, though they never come here.
        return sums
    whole, register = (ir.VectorType(INT32, size) for size in (vector.count, _FOUND.lanes))
    sums, panel = builder.bitcast(sums, whole), builder.bitcast(panel, whole)
    query = broadcast(builder, register, builder.bitcast(query, INT32))
    # LLVM takes x86's bytes as 32-bit lanes, or upgrades a call that gives them so.
    operand = (
        register if "x86" in _FOUND.intrinsic else ir.VectorType(ir.IntType(8), 4 * register.count)
    )
    starts, parts = range(0, whole.count, register.count), []
    for start in starts:
        lanes = register([*range(start, start + register.count)])
        before, values = (builder.shuffle_vector(each, each, lanes) for each in (sums, panel))
        factors = (builder.bitcast(each, operand) for each in (query, values))
        parts.append(call(builder, _FOUND.intrinsic, register, register, before, *factors))
    while len(parts) > 1:
        both = ir.VectorType(INT32, 2 * parts[0].type.count)
        parts = [*parts[2:], builder.shuffle_vector(*parts[:2], both([*range(both.count)]))]
    return builder.bitcast(parts[0], vector)


@instruction(lambda sums: sums(sums))
def sums_as_floats(builder: Any, vector: Any, sums: Any) -> Any:
    """`sums_as_floats(sums)` converts the integer sums to float32."""
    return builder.sitofp(builder.bitcast(sums, ir.VectorType(INT32, vector.count)), vector)


@instruction(lambda words, at, lanes: types.void(words, types.int64, lanes))
def store_bytes(builder: Any, _: Any, words: Any, at: Any, lanes: Any) -> None:
    """`store_bytes(words, at, lanes)` writes whole numbers as one byte each, from word `at` on."""
    wide, narrow = (ir.VectorType(ir.IntType(bits), lanes.type.count) for bits in (32, 8))
    packed = builder.trunc(builder.fptosi(lanes, wide), narrow)
    builder.store(packed, address(builder, narrow, words, at), align=4)
