"""One block of squared distances, from tensor cores into registers. Every reduction starts here.

A tile is a tuple: the counts of rows and columns, their two operands, each row's own column (or
-1), and how many steps of `DEPTH` features a row has.
"""

import triton
import triton.language as tl

from gpudpc.backends.cuda.programs.operands import INF, SIDE, block_parts


@triton.jit
def squared_distances(
    rows: tl.tuple, columns: tl.tuple, steps: tl.tensor, DEPTH: tl.constexpr
) -> tl.tensor:
    """A side has where its halves and its squared lengths start, and its rows' offsets there.

    Rows of one block share a start, which saves registers. Other rows each have their own.
    """
    x, x_norms, down = rows
    y, y_norms, across = columns
    deep = tl.arange(0, DEPTH)
    xs = x + (down[:, None] * DEPTH + deep[None, :])
    ys = y + (across[None, :] * DEPTH + deep[:, None])
    total = tl.full((down.shape[0], across.shape[0]), 0, tl.float32)
    for _ in range(steps):
        x_high, x_low = tl.load(xs), tl.load(xs + SIDE * DEPTH)
        y_high, y_low = tl.load(ys), tl.load(ys + SIDE * DEPTH)
        # Tensor cores round toward zero, and along a whole row that bias would pass the error
        # bound. So they sum one step, small terms first, and ordinary addition sums the steps.
        part = tl.dot(x_low, y_high)
        part = tl.dot(x_high, y_low, part)
        part = tl.dot(x_high, y_high, part)
        total += part
        xs += 2 * SIDE * DEPTH
        ys += 2 * SIDE * DEPTH
    x_unit, y_unit = tl.load(x_norms + SIDE + down), tl.load(y_norms + SIDE + across)
    norms = tl.load(x_norms + down)[:, None] + tl.load(y_norms + across)[None, :]
    return tl.fma(total * (-2 * x_unit)[:, None], y_unit[None, :], norms)


@triton.jit
def block_values(
    tile: tl.tuple, top: tl.tensor, left: tl.tensor, WIDE: tl.constexpr, DEPTH: tl.constexpr
) -> tl.tensor:
    """`SIDE` rows from `top` by `WIDE` columns from `left`; infinity for own and absent ones."""
    n_rows, _n_columns, rows, columns, own, steps = tile
    x, x_norms = block_parts(rows, top, steps, DEPTH)
    y, y_norms = block_parts(columns, left, steps, DEPTH)
    down, across = tl.arange(0, SIDE), tl.arange(0, WIDE)
    values = squared_distances((x, x_norms, down), (y, y_norms, across), steps, DEPTH)
    itself = tl.load(own + top + down, top + down < n_rows, -1).to(tl.int32) - left
    return tl.where(across[None, :] == itself[:, None], INF, values)


@triton.jit
def grid_block(tile: tl.tuple, DEPTH: tl.constexpr) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """This program's block, with its top and left. Blocks that run together share cached rows."""
    high, wide = tl.cdiv(tile[0], SIDE), tl.cdiv(tile[1], SIDE)
    row, column = tl.swizzle2d(tl.program_id(0) // wide, tl.program_id(0) % wide, high, wide, 8)
    top, left = row * SIDE, column * SIDE
    return block_values(tile, top, left, SIDE, DEPTH), top, left


@triton.jit
def first_least(values: tl.tensor, numbers: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Each row's least value, and the lowest of the columns' `numbers` at which it stands."""
    least = tl.min(values, 1)
    return least, tl.min(tl.where(values == least[:, None], numbers[None, :], 2**31 - 1), 1)
