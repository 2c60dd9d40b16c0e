"""Helpers for vector code in portable LLVM, which gives each CPU its own instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from gpudpc.backends.compiled import compiled

# A block of the product fills the vector registers: 32 of 512 bits, or else 16 of 256.
_WIDE = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]
LANES, STRIP = (16, 8) if _WIDE else (8, 6)
BLOCK = 2 * LANES
LINE = 64  # bytes in a cache line
AHEAD = 8  # rows between a prefetch and its use
_REORDERING = {"nsz", "reassoc", "contract"}

I16, I32, I64, F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
FLOATS = ir.VectorType(F32, LANES)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop that allocates nothing, so that its array views need no reference counts."""
    return compiled.__wrapped__(function, fastmath=_REORDERING, forceinline=True, _nrt=False)


def instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes `emit(builder, *arguments)` callable from compiled code. Arrays become pointers."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True
                )
            ]
            return emit(builder, *values)

        def typed(_: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), build

        return intrinsic(typed)

    return decorate


@instruction(types.none)
def prefetch(builder: Any, array: Any, place: Any) -> None:
    """Start to bring this element of a contiguous array into the cache."""
    pointer = builder.bitcast(builder.gep(array, [place]), cgutils.voidptr_t)
    call(builder, "prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def load(builder: Any, array: Any, place: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [place]), kind.as_pointer()), align=4)


def store(builder: Any, value: Any, array: Any, place: Any) -> None:
    pointer = builder.bitcast(builder.gep(array, [place]), value.type.as_pointer())
    builder.store(value, pointer, align=4)


def splat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
    return shuffle(builder, one, one, [0] * lanes)


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(list(lanes)))
