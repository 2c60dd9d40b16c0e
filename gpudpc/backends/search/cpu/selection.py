"""Vector code that picks the least values and keeps keys in order, with no branches."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gpudpc.backends.search.cpu.vectors import (
    F32,
    I32,
    I64,
    LANES,
    call,
    instruction,
    load,
    shuffle,
    splat,
    store,
)
from gpudpc.backends.search.keys import ROW_MASK

MASK_BITS, FEW_LANES = 64, 16
_KEYS = LANES // 2


def _first_bound(lanes: int) -> Any:
    kind, counts = ir.VectorType(F32, lanes), ir.VectorType(I32, lanes)

    @instruction(types.float32)
    def bound(builder: Any, values: Any, length: Any, count: Any) -> Any:
        """A value that `count` of these do not exceed, and few more: from each lane's least."""
        infinite = kind([float("inf")] * lanes)
        least = cgutils.alloca_once_value(builder, infinite)
        with cgutils.for_range_slice(builder, I64(0), length, I64(lanes)) as (start, _):
            some, held = load(builder, values, start, kind), builder.load(least)
            builder.store(builder.select(builder.fcmp_ordered("<", some, held), some, held), least)
        minima, ranks = builder.load(least), cgutils.alloca_once_value(builder, counts(None))
        with cgutils.for_range(builder, I64(lanes)) as loop:
            one = load(builder, builder.bitcast(least, F32.as_pointer()), loop.index, F32)
            at_most = builder.fcmp_ordered("<=", splat(builder, one, lanes), minima)
            builder.store(builder.add(builder.load(ranks), builder.zext(at_most, counts)), ranks)
        wanted = splat(builder, builder.trunc(count, I32), lanes)
        enough = builder.icmp_signed(">=", builder.load(ranks), wanted)
        chosen = builder.select(enough, minima, infinite)
        return call(builder, f"vector.reduce.fmin.v{lanes}f32", F32, chosen)

    return bound


bound_of_few, bound_of_many = _first_bound(FEW_LANES), _first_bound(MASK_BITS)


@instruction(types.int64)
def passing(builder: Any, values: Any, gates: Any, start: Any, gate: Any) -> Any:
    """A bit for each of 64 float32 values from `start` that is at most `gate` or its own gate."""
    kind = ir.VectorType(F32, MASK_BITS)
    some, own = (load(builder, array, start, kind) for array in (values, gates))
    shared = splat(builder, gate, MASK_BITS)
    limits = builder.select(builder.fcmp_ordered(">", own, shared), own, shared)
    return builder.bitcast(builder.fcmp_ordered("<=", some, limits), I64)


def _insertion(once: bool) -> Any:
    kind, bits = ir.VectorType(I64, _KEYS), ir.IntType(_KEYS)

    @instruction(types.none)
    def insert(builder: Any, keys: Any, length: Any, key: Any) -> None:
        """Put a key in its place among `length` sorted ones, with no branch. The last drops out.

        With `once`, if the key's row is there already, the greater of its two keys drops out.
        """
        new = splat(builder, key, _KEYS)
        earlier = cgutils.alloca_once_value(builder, kind(None))
        movable = cgutils.alloca_once_value(builder, bits(-1))
        with cgutils.for_range_slice(builder, I64(0), length, I64(_KEYS)) as (start, _):
            held = load(builder, keys, start, kind)
            below = shuffle(builder, builder.load(earlier), held, range(_KEYS - 1, 2 * _KEYS - 1))
            moved = builder.select(builder.icmp_signed(">", below, new), below, new)
            changes = builder.icmp_signed(">", held, new)
            if once:
                rows = builder.and_(builder.xor(held, new), kind([ROW_MASK] * _KEYS))
                same = builder.bitcast(builder.icmp_signed("==", rows, kind(None)), bits)
                up_to = builder.and_(
                    builder.xor(same, builder.sub(same, bits(1))), builder.load(movable)
                )
                changes = builder.and_(changes, builder.bitcast(up_to, changes.type))
                passed = builder.icmp_unsigned("!=", same, bits(0))
                builder.store(builder.select(passed, bits(0), up_to), movable)
            store(builder, builder.select(changes, moved, held), keys, start)
            builder.store(held, earlier)

    return insert


insert, insert_once = _insertion(once=False), _insertion(once=True)


@instruction(types.none)
def rank(builder: Any, keys: Any, length: Any, ranks: Any) -> None:
    """How many of these keys are less than each. Both arrays have room for whole vectors."""
    kind = ir.VectorType(I64, FEW_LANES)
    with cgutils.for_range_slice(builder, I64(0), length, I64(FEW_LANES)) as (start, _):
        some, counts = load(builder, keys, start, kind), cgutils.alloca_once(builder, kind)
        builder.store(kind(None), counts)
        with cgutils.for_range(builder, length) as loop:
            one = splat(builder, load(builder, keys, loop.index, I64), FEW_LANES)
            less = builder.zext(builder.icmp_signed("<", one, some), kind)
            builder.store(builder.add(builder.load(counts), less), counts)
        store(builder, builder.load(counts), ranks, start)
