"""Vector instructions for the compiled search, in portable LLVM: any CPU gets its own for them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from gpudpc.backends.compiled import compiled
from gpudpc.backends.search.keys import ROW_MASK

# A block of the product fills the vector registers: 32 of 512 bits, or else 16 of 256.
_WIDE = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]
LANES, STRIP = (16, 8) if _WIDE else (8, 6)
BLOCK = 2 * LANES
MASK_BITS, FEW_LANES = 64, 16
_KEYS = LANES // 2
_REORDERING = {"nsz", "reassoc", "contract"}

_I16, _I32, _I64, _F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_FLOATS = ir.VectorType(_F32, LANES)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop that allocates nothing, so that its array views need no reference counts."""
    return compiled.__wrapped__(function, fastmath=_REORDERING, forceinline=True, _nrt=False)


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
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


@_instruction(types.none)
def multiply(
    builder: Any, strip: Any, block: Any, steps: Any, out: Any, stride: Any, *scales: Any
) -> None:
    """Squared distances from `STRIP` rows to `BLOCK` columns, whose words each hold two int16.

    `scales` are the squared lengths and the units of the rows, and then those of the columns.
    """
    halves, wide = (ir.VectorType(kind, 2 * LANES) for kind in (_I16, _I32))

    def add(total: Any, *words: Any) -> Any:
        # LLVM knows this pattern as x86's pmaddwd and vpdpwssd: twice float32's rate.
        product = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in words))
        even, odd = (_shuffle(builder, product, product, range(k, 2 * LANES, 2)) for k in (0, 1))
        return builder.add(total, builder.add(even, odd))

    for row, lane, total in _sums(builder, ir.VectorType(_I32, LANES), add, strip, block, steps):
        size, unit = (
            _splat(builder, _load(builder, x, _I64(row), _F32), LANES) for x in scales[:2]
        )
        sizes, units = (_load(builder, x, _I64(lane), _FLOATS) for x in scales[2:])
        factor = builder.fmul(builder.fmul(unit, _FLOATS([-2.0] * LANES)), units)
        terms = builder.sitofp(total, _FLOATS), factor, builder.fadd(size, sizes)
        value = _call(builder, f"fmuladd.v{LANES}f32", _FLOATS, *terms)
        _store(builder, value, out, builder.add(builder.mul(stride, _I64(row)), _I64(lane)))


@_instruction(types.none)
def subtract(builder: Any, strip: Any, block: Any, steps: Any, out: Any, stride: Any) -> None:
    """As `multiply`, but sums of absolute differences, and each word is a float32."""

    def add(total: Any, first: Any, second: Any) -> Any:
        gap = builder.fsub(first, second)
        return builder.fadd(total, _call(builder, f"fabs.v{LANES}f32", _FLOATS, gap))

    for row, lane, total in _sums(builder, _FLOATS, add, strip, block, steps):
        _store(builder, total, out, builder.add(builder.mul(stride, _I64(row)), _I64(lane)))


def _sums(builder: Any, kind: Any, add: Any, strip: Any, block: Any, steps: Any) -> list[Any]:
    """(row, first column, sums) of a strip, rows × steps, and a block, steps × columns."""
    places = [(row, lane) for row in range(STRIP) for lane in (0, LANES)]
    totals = {place: cgutils.alloca_once_value(builder, kind(None)) for place in places}
    with cgutils.for_range(builder, steps) as loop:
        start = builder.mul(loop.index, _I64(BLOCK))
        columns = {n: _load(builder, block, builder.add(start, _I64(n)), kind) for n in (0, LANES)}
        for (row, lane), total in totals.items():
            at = builder.add(builder.mul(steps, _I64(row)), loop.index)
            word = _splat(builder, _load(builder, strip, at, kind.element), LANES)
            builder.store(add(builder.load(total), word, columns[lane]), total)
    return [(*place, builder.load(total)) for place, total in totals.items()]


def _first_bound(lanes: int) -> Any:
    kind, counts = ir.VectorType(_F32, lanes), ir.VectorType(_I32, lanes)

    @_instruction(types.float32)
    def bound(builder: Any, values: Any, length: Any, count: Any) -> Any:
        """A value that `count` of these do not exceed, and few more: from each lane's least."""
        infinite = kind([float("inf")] * lanes)
        least = cgutils.alloca_once_value(builder, infinite)
        with cgutils.for_range_slice(builder, _I64(0), length, _I64(lanes)) as (start, _):
            some, held = _load(builder, values, start, kind), builder.load(least)
            builder.store(builder.select(builder.fcmp_ordered("<", some, held), some, held), least)
        minima, ranks = builder.load(least), cgutils.alloca_once_value(builder, counts(None))
        with cgutils.for_range(builder, _I64(lanes)) as loop:
            one = _load(builder, builder.bitcast(least, _F32.as_pointer()), loop.index, _F32)
            at_most = builder.fcmp_ordered("<=", _splat(builder, one, lanes), minima)
            builder.store(builder.add(builder.load(ranks), builder.zext(at_most, counts)), ranks)
        wanted = _splat(builder, builder.trunc(count, _I32), lanes)
        enough = builder.icmp_signed(">=", builder.load(ranks), wanted)
        chosen = builder.select(enough, minima, infinite)
        return _call(builder, f"vector.reduce.fmin.v{lanes}f32", _F32, chosen)

    return bound


bound_of_few, bound_of_many = _first_bound(FEW_LANES), _first_bound(MASK_BITS)


@_instruction(types.int64)
def passing(builder: Any, values: Any, gates: Any, start: Any, gate: Any) -> Any:
    """A bit for each of 64 float32 values from `start` that is at most `gate` or its own gate."""
    kind = ir.VectorType(_F32, MASK_BITS)
    some, own = (_load(builder, array, start, kind) for array in (values, gates))
    shared = _splat(builder, gate, MASK_BITS)
    limits = builder.select(builder.fcmp_ordered(">", own, shared), own, shared)
    return builder.bitcast(builder.fcmp_ordered("<=", some, limits), _I64)


def _insertion(once: bool) -> Any:
    kind, bits = ir.VectorType(_I64, _KEYS), ir.IntType(_KEYS)

    @_instruction(types.none)
    def insert(builder: Any, keys: Any, length: Any, key: Any) -> None:
        """Put a key in its place among `length` sorted ones, with no branch. The last drops out.

        With `once`, if the key's row is there already, the greater of its two keys drops out.
        """
        new = _splat(builder, key, _KEYS)
        earlier = cgutils.alloca_once_value(builder, kind(None))
        movable = cgutils.alloca_once_value(builder, bits(-1))
        with cgutils.for_range_slice(builder, _I64(0), length, _I64(_KEYS)) as (start, _):
            held = _load(builder, keys, start, kind)
            below = _shuffle(builder, builder.load(earlier), held, range(_KEYS - 1, 2 * _KEYS - 1))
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
            _store(builder, builder.select(changes, moved, held), keys, start)
            builder.store(held, earlier)

    return insert


insert, insert_once = _insertion(once=False), _insertion(once=True)


@_instruction(types.none)
def rank(builder: Any, keys: Any, length: Any, ranks: Any) -> None:
    """How many of these keys are less than each. Both arrays have room for whole vectors."""
    kind = ir.VectorType(_I64, FEW_LANES)
    with cgutils.for_range_slice(builder, _I64(0), length, _I64(FEW_LANES)) as (start, _):
        some, counts = _load(builder, keys, start, kind), cgutils.alloca_once(builder, kind)
        builder.store(kind(None), counts)
        with cgutils.for_range(builder, length) as loop:
            one = _splat(builder, _load(builder, keys, loop.index, _I64), FEW_LANES)
            less = builder.zext(builder.icmp_signed("<", one, some), kind)
            builder.store(builder.add(builder.load(counts), less), counts)
        _store(builder, builder.load(counts), ranks, start)


@_instruction(types.none)
def prefetch(builder: Any, array: Any, place: Any) -> None:
    """Start to bring this element of a contiguous array into the cache."""
    pointer = builder.bitcast(builder.gep(array, [place]), cgutils.voidptr_t)
    _call(builder, "prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(2), _I32(1))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def _load(builder: Any, array: Any, place: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [place]), kind.as_pointer()), align=4)


def _store(builder: Any, value: Any, array: Any, place: Any) -> None:
    pointer = builder.bitcast(builder.gep(array, [place]), value.type.as_pointer())
    builder.store(value, pointer, align=4)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
    return _shuffle(builder, one, one, [0] * lanes)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(lanes))(list(lanes)))
