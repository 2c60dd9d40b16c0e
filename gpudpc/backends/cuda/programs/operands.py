"""Rows as tensor cores take them: each float32 coordinate is the sum of two float16 halves.

An operand is a list of whole blocks of `SIDE` rows, laid out in the order in which a product reads
them. For each step of `DEPTH` features a block has its rows' high halves, then their low halves.
Two float32 vectors end it: the rows' squared lengths, and the units of their halves.
"""

import triton
import triton.language as tl

SIDE = tl.constexpr(128)
INF = tl.constexpr(float("inf"))
_CHUNK = tl.constexpr(128)


@triton.jit
def block_parts(
    operand: tl.tensor, first: tl.tensor, steps: tl.tensor, DEPTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Where the halves and the squared length of row `first` start. It may be a vector of rows."""
    halves = 2 * SIDE * DEPTH * steps
    number = tl.cast(first, tl.int64) // SIDE
    block, offset = operand + number * (halves + 4 * SIDE), first - number * SIDE
    norms = (block + halves).to(tl.pointer_type(tl.float32))
    return block + offset * DEPTH, norms + offset


@triton.jit
def _centred(
    sources: tl.tensor,
    factor: tl.tensor,
    centres: tl.tensor,
    places: tl.tensor,
    features: tl.tensor,
) -> tl.tensor:
    """In float64 until the centre is gone, so that an offset costs no digits. Padding is 0."""
    raw = tl.load(sources[:, None] + places[None, :], places[None, :] < features, 0.0)
    middle = tl.load(centres[:, None] + places[None, :], places[None, :] < features, 0.0)
    return (raw.to(tl.float64) * factor[:, None] - middle).to(tl.float32)


@triton.jit
def split_rows(
    raw: tl.tensor,
    centres: tl.tensor,
    selected: tl.tensor,
    selection: tl.tuple,
    operand: tl.tensor,
    count: tl.tensor,
    features: tl.tensor,
    steps: tl.tensor,
    scale: tl.tensor,
    unit_length: tl.tensor,
    ROWS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """If `selected`, the selection has each row's place in `raw`, and its centre's in `centres`.

    Rows that only fill the last block are infinitely long, and so are far from every row.
    """
    first, down = tl.program_id(0) * ROWS, tl.arange(0, ROWS)
    at = tl.minimum(first + down, count - 1)
    sources = raw + tl.load(selection[0] + at, at < count * selected, at).to(tl.int64) * features
    centre = centres + tl.load(selection[1] + at, at < count * selected, 0).to(tl.int64) * features
    chunk = tl.arange(0, _CHUNK)

    factor = tl.full((ROWS,), 1, tl.float64) * scale
    if unit_length:
        squares = tl.full((ROWS, _CHUNK), 0, tl.float64)
        for start in range(0, features, _CHUNK):
            places = (start + chunk)[None, :]
            given = tl.load(sources[:, None] + places, places < features, 0.0).to(tl.float64)
            squares += given * given
        length = tl.sqrt(tl.sum(squares, 1))
        factor = 1 / tl.where(length > 0, length, 1.0)

    squares = tl.full((ROWS, _CHUNK), 0, tl.float64)
    for start in range(0, features, _CHUNK):
        wide = _centred(sources, factor, centre, start + chunk, features).to(tl.float64)
        squares += wide * wide
    norm = tl.sum(squares, 1).to(tl.float32)

    # In this unit a row is from 2^14 to 2^15 long: no half overflows, and none that matters fades.
    exponent = ((tl.maximum(norm.to(tl.int32, bitcast=True) >> 23, 7) - 127) >> 1) - 14
    unit = ((127 + exponent) << 23).to(tl.float32, bitcast=True)
    inverse = ((127 - exponent) << 23).to(tl.float32, bitcast=True)
    halves, norms = block_parts(operand, first, steps, DEPTH)
    tl.store(norms + down, tl.where(first + down < count, norm, INF))
    tl.store(norms + SIDE + down, unit)
    for start in range(0, steps * DEPTH, _CHUNK):
        scaled = _centred(sources, factor, centre, start + chunk, features) * inverse[:, None]
        high = scaled.to(tl.float16)
        step = ((start + chunk) // DEPTH)[None, :]
        targets = halves + (2 * SIDE * step + down[:, None]) * DEPTH + (chunk % DEPTH)[None, :]
        tl.store(targets, high, step < steps)
        tl.store(
            targets + SIDE * DEPTH, (scaled - high.to(tl.float32)).to(tl.float16), step < steps
        )
