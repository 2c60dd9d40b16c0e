"""Scalar operations in a form that LLVM turns into vector instructions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from gpudpc.backends.compiled import compiled

# Every licence to reorder, but infinity keeps its meaning.
FAST = {"nnan", "nsz", "reassoc", "contract", "arcp"}


def loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on first use, with its arithmetic in any order."""
    # Numba takes these options only as a set, which `compiled` could not remember.
    return compiled.__wrapped__(function, fastmath=FAST)


def _instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    """An LLVM instruction for compiled code to call. Its first parameter is Numba's own."""
    return intrinsic(function)


@_instruction
def lesser(_: Any, first: Any, second: Any) -> Any:
    """The smaller of two floats of one type; unlike `min`, it vectorises as a reduction."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        function = builder.module.declare_intrinsic(
            "llvm.minnum", [kind], ir.FunctionType(kind, [kind, kind])
        )
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return first(first, first), build


@_instruction
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.int64), build


def decay(exponent: float) -> float:
    """exp(-exponent), to 3e-6 in float32 and 3e-13 in float64."""
    return math.exp(-exponent)


@overload(decay, jit_options={"fastmath": {"nnan", "nsz", "contract"}})
def _compiled_decay(exponent: Any) -> Any:
    narrow = exponent == types.float32
    real: Any = np.float32 if narrow else np.float64
    whole: Any = np.int32 if narrow else np.int64
    digits, bias = np.finfo(real).nmant, np.finfo(real).maxexp - 1
    # Past the limit the result would be subnormal, which is slow.
    limit, log2_e = real((bias - 10) * math.log(2)), real(math.log2(math.e))
    # Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    rounder = real(1.5 * 2.0**digits + bias)
    degrees = range(5 if narrow else 10, -1, -1)
    series = tuple(real(math.log(2) ** n / math.factorial(n)) for n in degrees)

    def series_of(exponent: Any) -> Any:
        power = -lesser(exponent, limit) * log2_e
        shifted = real(power + rounder)
        fraction = power - (shifted - rounder)
        value = real(0)
        for term in series:
            value = value * fraction + term
        two_to_whole = whole(shifted.view(whole) << digits).view(real)
        return value * two_to_whole if exponent < limit else real(0)

    return series_of
