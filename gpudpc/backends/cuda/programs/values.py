"""Whole tiles in device memory, for the primitives and the forms that are not fused."""

import triton
import triton.language as tl

from gpudpc.backends.cuda.programs.operands import SIDE
from gpudpc.backends.cuda.programs.product import grid_block

DIFFERENCE_SIDE = tl.constexpr(64)


@triton.jit
def _store_block(
    out: tl.tensor,
    values: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    n_rows: tl.tensor,
    n_columns: tl.tensor,
) -> None:
    inside = (down < n_rows)[:, None] & (across < n_columns)[None, :]
    tl.store(out + down.to(tl.int64)[:, None] * n_columns + across[None, :], values, inside)


@triton.jit
def products(tile: tl.tuple, out: tl.tensor, DEPTH: tl.constexpr) -> None:
    values, top, left = grid_block(tile, DEPTH)
    down, across = top + tl.arange(0, SIDE), left + tl.arange(0, SIDE)
    _store_block(out, values, down, across, tile[0], tile[1])


@triton.jit
def differences(
    rows: tl.tensor,
    columns: tl.tensor,
    n_rows: tl.tensor,
    n_columns: tl.tensor,
    features: tl.tensor,
    squares: tl.tensor,
    out: tl.tensor,
) -> None:
    """Summed differences, in the generic code's order. The operands are features × rows."""
    wide = tl.cdiv(n_columns, DIFFERENCE_SIDE)
    down = tl.program_id(0) // wide * DIFFERENCE_SIDE + tl.arange(0, DIFFERENCE_SIDE)
    across = tl.program_id(0) % wide * DIFFERENCE_SIDE + tl.arange(0, DIFFERENCE_SIDE)
    xs, ys = rows + tl.minimum(down, n_rows - 1), columns + tl.minimum(across, n_columns - 1)
    total = tl.full((DIFFERENCE_SIDE, DIFFERENCE_SIDE), 0, out.dtype.element_ty)
    for _ in range(features):
        gap = tl.abs(tl.load(xs)[:, None] - tl.load(ys)[None, :])
        total += tl.where(squares != 0, gap * gap, gap)
        xs += n_rows
        ys += n_columns
    _store_block(out, total, down, across, n_rows, n_columns)
