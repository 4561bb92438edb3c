"""SIMD instructions for kernels, on vectors of `WIDTH` floats or of `PANEL` float32 values.

A *lane* is one element of a vector. A set of lanes is an integer with one bit for each.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numpy.typing import NDArray

from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.simd_types import (
    INT32,
    INT64,
    Vector,
    address,
    broadcast,
    call,
    instruction,
    lane_mask,
)

Lanes = Any  # to a type checker; the values exist only inside kernels
Singles = NDArray[np.float32]
_CACHE_LINE, _HUGE_PAGE = 64, 2**21
_ASKED = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
FEATURES = (binding.get_host_cpu_features().flatten() if _ASKED is None else _ASKED).split(",")
WIDTH = 16
# Six panels fill three quarters of the registers, with AVX-512, AVX2 and NEON alike.
PANEL = 64 if "+avx512f" in FEATURES else 16
_INT = types.int64


def aligned(size: int, dtype: type) -> NDArray[Any]:
    """Return an empty array that starts on a cache line.

    A large one starts on a huge page, which NumPy asks the system for. That saves many page faults.
    """
    wanted = size * np.dtype(dtype).itemsize
    step = _HUGE_PAGE if wanted > _HUGE_PAGE // 2 else _CACHE_LINE
    memory = np.empty(wanted + 2 * step, np.uint8)
    return memory[_bytes_to_alignment(memory, step) :][:wanted].view(dtype)


@lean_kernel
def _bytes_to_alignment(values: NDArray[np.uint8], step: int) -> int:
    # Python is slow to give an array's address.
    return -np.int64(values.ctypes.data) % step  # type: ignore[return-value]


@instruction(lambda value: Vector(value, WIDTH)(value))
def spread(builder: Any, vector: Any, value: Any) -> Any:
    """`spread(number)` broadcasts a number to `WIDTH` lanes."""
    return broadcast(builder, vector, value)


@instruction(lambda _: Vector(types.float32, PANEL)(types.float32))
def spread_panel(builder: Any, vector: Any, value: Any) -> Any:
    """`spread_panel(number)` broadcasts a number to `PANEL` lanes."""
    return broadcast(builder, vector, value)


@instruction(lambda array, at: Vector(array.dtype, WIDTH)(array, _INT))
def load(builder: Any, vector: Any, data: Any, at: Any) -> Any:
    """`load(array, at)` reads `WIDTH` values from `at` on, all of which must exist."""
    return builder.load(address(builder, vector, data, at), align=4)


@instruction(lambda array, at: Vector(array.dtype, PANEL)(array, _INT))
def load_panel(builder: Any, vector: Any, data: Any, at: Any) -> Any:
    """`load_panel(array, at)` reads `PANEL` values from `at` on, all of which must exist."""
    return builder.load(address(builder, vector, data, at), align=4)


@instruction(lambda array, at, bits: Vector(array.dtype, WIDTH)(array, _INT, _INT))
def load_some(builder: Any, vector: Any, data: Any, at: Any, bits: Any) -> Any:
    """`load_some(array, at, bits)` is a masked load. The lanes outside `bits` are 0."""
    values = address(builder, vector, data, at), INT32(4), lane_mask(builder, vector, bits)
    return call(builder, "llvm.masked.load.{}.p0", vector, vector, *values, vector(None))


@instruction(lambda array, places, at, bits: Vector(array.dtype, WIDTH)(array, places, _INT, _INT))
def gather(builder: Any, vector: Any, data: Any, places: Any, at: Any, bits: Any) -> Any:
    """`gather(array, places, at, bits)` is `load_some(array[places], at, bits)`."""
    lanes, mask = vector(None), lane_mask(builder, vector, bits)
    for lane in range(WIDTH):
        is_set = builder.extract_element(mask, INT32(lane))
        place = builder.add(at, builder.select(is_set, INT64(lane), INT64(0)))
        value = builder.load(builder.gep(data, [builder.load(builder.gep(places, [place]))]))
        lanes = builder.insert_element(lanes, value, INT32(lane))
    return builder.select(mask, lanes, vector(None))


@instruction(lambda array, at, lanes: types.void(array, _INT, lanes))
def store(builder: Any, _: Any, data: Any, at: Any, lanes: Any) -> None:
    """`store(array, at, lanes)` writes all the lanes."""
    builder.store(lanes, address(builder, lanes.type, data, at), align=4)


@instruction(lambda array, at, bits, lanes: types.void(array, _INT, _INT, lanes))
def store_some(builder: Any, _: Any, data: Any, at: Any, bits: Any, lanes: Any) -> None:
    """`store_some(array, at, bits, lanes)` is a masked store of the lanes in `bits`."""
    vector = lanes.type
    values = lanes, address(builder, vector, data, at), INT32(4), lane_mask(builder, vector, bits)
    call(builder, "llvm.masked.store.{}.p0", vector, ir.VoidType(), *values)


@instruction(lambda bits, inside, outside: inside(_INT, inside, outside))
def choose(builder: Any, vector: Any, bits: Any, inside: Any, outside: Any) -> Any:
    """`choose(bits, a, b)` takes `a` in the lanes in `bits`, and else `b`, which may be a float."""
    mask = lane_mask(builder, vector, bits)
    return builder.select(mask, inside, broadcast(builder, vector, outside))


@instruction(lambda sums, lanes, factor: sums(sums, sums, factor))
def add_product(builder: Any, vector: Any, sums: Any, lanes: Any, factor: Any) -> Any:
    """`add_product(sums, lanes, factor)` is a multiply-add, fused where the processor can."""
    factors = broadcast(builder, vector, factor)
    return call(builder, "llvm.fmuladd.{}", vector, vector, lanes, factors, sums)


@instruction(lambda lanes: Vector(types.float32, lanes.width)(lanes))
def single(builder: Any, vector: Any, lanes: Any) -> Any:
    """`single(lanes)` rounds float64 to float32."""
    return builder.fptrunc(lanes, vector)


@instruction(lambda lanes: lanes(lanes))
def rounded(builder: Any, vector: Any, lanes: Any) -> Any:
    """`rounded(lanes)` gives the nearest whole numbers."""
    return call(builder, "llvm.rint.{}", vector, vector, lanes)


@instruction(lambda before, lanes: lanes(lanes, lanes))
def slid(builder: Any, vector: Any, before: Any, lanes: Any) -> Any:
    """`slid(before, lanes)` moves each lane up by one, and puts the last of `before` first."""
    return _lanes_from(builder, before, lanes, vector.count - 1, vector.count)


def _lanes_from(builder: Any, low: Any, high: Any, first: int, count: int) -> Any:
    places = ir.VectorType(INT32, count)([*range(first, first + count)])
    return builder.shuffle_vector(low, high, places)


def _pairwise(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := lanes.type.count // 2) >= 1:
        lanes = combine(*(_lanes_from(builder, lanes, lanes, at, half) for at in (0, half)))
    return builder.extract_element(lanes, INT32(0))


@instruction(lambda lanes: lanes.element(lanes))
def greatest(builder: Any, _: Any, lanes: Any) -> Any:
    """`greatest(lanes)` is the maximum of the lanes that are not NaN."""

    def greater(a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)

    return _pairwise(builder, greater(lanes, lanes.type([-np.inf] * lanes.type.count)), greater)


@instruction(lambda lanes: lanes.element(lanes))
def sum_of(builder: Any, _: Any, lanes: Any) -> Any:
    """`sum_of(lanes)` is the pairwise sum of the lanes."""
    return _pairwise(builder, lanes, builder.fadd)


@instruction(lambda bits: _INT(_INT))
def lowest_lane(builder: Any, _: Any, bits: Any) -> Any:
    """`lowest_lane(bits)` is the position of the lowest bit that is set."""
    return builder.cttz(bits, ir.IntType(1)(1))


@instruction(lambda bits: _INT(_INT))
def count_lanes(builder: Any, _: Any, bits: Any) -> Any:
    """`count_lanes(bits)` is the number of bits that are set."""
    return builder.ctpop(bits)


@inline
def first_lanes(count: int) -> int:
    """Return the bit mask of the first `count` lanes, or of all lanes if there are fewer."""
    return (1 << min(count, WIDTH)) - 1
