"""What numba's loops lack: 256-bit vectors as values, bit counts and prefetching.

These are LLVM's portable operations, so each CPU gets its own instructions: one AVX2 register or two
NEON ones for a vector, and AVX-512's three-input logic where it exists. numba's cache does not notice a
change to this file, so delete the `.nbi` files in `__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4  # of 64 bits
LINE_WORDS = 8  # in a cache line
Lanes = Any  # exists only inside compiled code

F = TypeVar("F", bound=Callable[..., Any])

_WORD, _INT = ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_WORD, LANES)


def compiled(function: F) -> F:
    return cast(F, njit(nogil=True, cache=True)(function))


def inlined(function: F) -> F:
    """LLVM does the inlining: numba's own compiles several times slower."""
    return cast(F, njit(forceinline=True, _nrt=False, no_cpython_wrapper=True)(function))


def has_vector_popcount() -> bool:
    """Whether the CPU that numba compiles for counts the bits of a whole vector in one instruction."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512vpopcntdq" in features or triple.startswith(("aarch64", "arm64"))


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(function, _LANES, _LANES)(
        lambda _c, builder, _s, args: getattr(builder, instruction)(*args)
    )


_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.add, "add")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(builder, *values)`. None stands for an array, given as its address."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data if wanted is None else value
                for wanted, kind, value in zip(parameters, signature.args, arguments, strict=True)
            ]
            value = emit(builder, *values)
            return context.get_dummy_value() if result == types.void else value

        def typed(*given: Any) -> Any:
            kinds = [
                kind if wanted is None else wanted for wanted, kind in zip(parameters, given, strict=True)
            ]
            contiguous = all(kind.layout == "C" for kind in kinds if isinstance(kind, types.Array))
            return (result(*kinds), generate) if contiguous else None

        # numba reads the number of arguments from the signature.
        return intrinsic(
            {
                1: lambda _, a: typed(a),
                2: lambda _, a, b: typed(a, b),
                3: lambda _, a, b, c: typed(a, b, c),
                4: lambda _, a, b, c, d: typed(a, b, c, d),
            }[len(parameters)]
        )

    return define


def _address(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index], inbounds=True), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_operation(_LANES, None, types.intp)
def load(builder: Any, data: Any, index: Any) -> Any:
    """`load(array, index)`: the 32 bytes from an element on, as if the array were flat."""
    return builder.load(_address(builder, data, index, _VECTOR), align=1)


@_operation(types.void, None, types.intp, _LANES)
def store(builder: Any, data: Any, index: Any, value: Any) -> None:
    builder.store(value, _address(builder, data, index, _VECTOR), align=1)


@_operation(types.void, None, types.intp)
def prefetch(builder: Any, data: Any, index: Any) -> None:
    """Start to fetch an element's cache line. The index may lie outside the array."""
    address = builder.bitcast(builder.gep(data, [index]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))


def _repeated(builder: Any, value: Any, times: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, times)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, times)(None))


@_operation(_LANES, types.uint64)
def spread(builder: Any, word: Any) -> Any:
    return _repeated(builder, word, LANES)


@_operation(types.UniTuple(_LANES, LANES), *[_LANES] * LANES)
def transposed(builder: Any, *vectors: Any) -> Any:
    """Lane `j` of the result's vector `i` is lane `i` of vector `j`."""

    def picked(first: Any, second: Any, *places: int) -> Any:
        return builder.shuffle_vector(first, second, ir.VectorType(_INT, LANES)(list(places)))

    even, odd = ([picked(*vectors[at : at + 2], i, i + 4, i + 2, i + 6) for at in (0, 2)] for i in (0, 1))
    return cgutils.pack_array(
        builder, [picked(*pair, i, i + 1, i + 4, i + 5) for i in (0, 2) for pair in (even, odd)]
    )


@_operation(types.uint64, _LANES, types.intp)
def lane(builder: Any, vector: Any, index: Any) -> Any:
    return builder.extract_element(vector, index)


@_operation(types.int64, _LANES)
def total(builder: Any, vector: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.add.v4i64", _WORD, vector)


@_operation(_LANES, _LANES)
def popcounts(builder: Any, vector: Any) -> Any:
    return _call(builder, "llvm.ctpop.v4i64", _VECTOR, vector)


@_operation(types.int64, types.uint64)
def popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_operation(types.int64, types.uint64)
def lowest_bit(builder: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


@_operation(types.uint64, None, types.intp, types.uint16, types.uint16)
def within(builder: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    """One bit for each of the 64 uint16 values from `index` on: whether it lies from `low` to `high`."""
    values = builder.load(_address(builder, data, index, ir.VectorType(low.type, 64)), align=1)
    above, span = builder.sub(values, _repeated(builder, low, 64)), builder.sub(high, low)
    return builder.bitcast(builder.icmp_unsigned("<=", above, _repeated(builder, span, 64)), _WORD)


# The same 256 bits as eight 32-bit integers.

_INTS = ir.VectorType(_INT, 2 * LANES)


def _as_ints(instruction: str) -> Any:
    def emit(builder: Any, *vectors: Any) -> Any:
        ints = [builder.bitcast(vector, _INTS) for vector in vectors]
        return builder.bitcast(getattr(builder, instruction)(*ints), _VECTOR)

    return _operation(_LANES, _LANES, _LANES)(emit)


add_ints, subtract_ints, multiply_ints = map(_as_ints, ("add", "sub", "mul"))


@inlined
def add_three(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """A carry-save adder: the high and the low bit of a + b + c, at each of the 256 places."""
    odd = b ^ c
    return (b & c) | (odd & a), odd ^ a


def three_stages(butterfly: Callable[[Lanes, Lanes, int], tuple[Lanes, Lanes]]) -> Callable[..., None]:
    """`stages(cells, start, size, gap)` runs a butterfly network's stages of gap, 2 * gap and 4 * gap.

    It works on `size` vectors of a uint64 array from vector `start` on, eight at a time in registers.
    """

    @inlined
    def stages(cells: Any, start: int, size: int, gap: int) -> None:
        step = LANES * gap
        for group in range(start, start + size, 8 * gap):
            for at in range(LANES * group, LANES * (group + gap), LANES):
                a, b = butterfly(load(cells, at), load(cells, at + step), gap)
                c, d = butterfly(load(cells, at + 2 * step), load(cells, at + 3 * step), gap)
                e, f = butterfly(load(cells, at + 4 * step), load(cells, at + 5 * step), gap)
                g, h = butterfly(load(cells, at + 6 * step), load(cells, at + 7 * step), gap)
                (a, c), (b, d) = butterfly(a, c, 2 * gap), butterfly(b, d, 2 * gap)
                (e, g), (f, h) = butterfly(e, g, 2 * gap), butterfly(f, h, 2 * gap)
                (a, e), (b, f) = butterfly(a, e, 4 * gap), butterfly(b, f, 4 * gap)
                (c, g), (d, h) = butterfly(c, g, 4 * gap), butterfly(d, h, 4 * gap)
                store(cells, at, a)
                store(cells, at + step, b)
                store(cells, at + 2 * step, c)
                store(cells, at + 3 * step, d)
                store(cells, at + 4 * step, e)
                store(cells, at + 5 * step, f)
                store(cells, at + 6 * step, g)
                store(cells, at + 7 * step, h)

    return stages


@compiled
def aligned_vectors(count: int) -> Any:
    """Zeroed words for `count` vectors. numba aligns to 32 bytes, so none straddles two cache lines."""
    return np.zeros(LANES * count, np.uint64)
