"""The fused top-k: a block of rows walks the columns, and keeps its lists in registers."""

import triton
import triton.language as tl

from gpudpc.backends.cuda.programs.operands import INF, SIDE
from gpudpc.backends.cuda.programs.product import block_values, first_least


@triton.jit
def _insert(
    lists: tl.tensor, places: tl.tensor, values: tl.tensor, left: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Each row's least value replaces the worst in its list, until no row gains by that."""
    slots, across = tl.arange(0, lists.shape[1]), tl.arange(0, values.shape[1])
    gains = 1
    while gains > 0:
        least, column = first_least(values, across)
        negated, slot = first_least(-lists, slots)
        better = least < -negated
        replaced = slots[None, :] == tl.where(better, slot, -1)[:, None]
        lists = tl.where(replaced, least[:, None], lists)
        places = tl.where(replaced, (left + column)[:, None], places)
        values = tl.where(across[None, :] == column[:, None], INF, values)
        gains = tl.max(better.to(tl.int32))
    return lists, places


@triton.jit
def nearest(
    tile: tl.tuple,
    count: tl.tensor,
    row_bounds: tl.tensor,
    column_bounds: tl.tensor,
    wanted: tl.tensor,
    wanted_by_columns: tl.tensor,
    out_values: tl.tensor,
    out_places: tl.tensor,
    DEPTH: tl.constexpr,
    ROOM: tl.constexpr,
    WIDE: tl.constexpr,
) -> None:
    """The rows' lists, from the blocks that `wanted`, a table of row × column blocks, marks.

    `wanted_by_columns`, that table for the transposed tile, gets a mark for each value under a
    column's bound. Columns get their lists from a second launch, which computes only those.
    """
    n_rows, n_columns, row_block = tile[0], tile[1], tl.program_id(0)
    top = row_block * SIDE
    down = top + tl.arange(0, SIDE)
    bound = tl.load(row_bounds + down, down < n_rows, 0.0)
    slots = tl.arange(0, ROOM)[None, :]
    places = tl.full((SIDE, ROOM), 0, tl.int32)
    # Nothing replaces minus infinity, so spare slots stay out of use.
    lists = tl.where(slots < count, tl.full((SIDE, ROOM), INF, tl.float32), -INF)
    column_blocks = tl.cdiv(n_columns, SIDE)
    for left in range(0, n_columns, WIDE):
        block = left // SIDE
        if tl.load(wanted + row_block * column_blocks + block):
            values = block_values(tile, top, left, WIDE, DEPTH)
            across = tl.arange(0, WIDE)
            theirs = tl.load(column_bounds + left + across, across < n_columns - left, 0.0)
            useful = tl.max(tl.max((values <= theirs[None, :]).to(tl.int32), 1))
            tl.store(wanted_by_columns + block * tl.num_programs(0) + row_block, 1, useful > 0)
            values = tl.where(values <= bound[:, None], values, INF)
            lists, places = _insert(lists, places, values, left)
    inside = (down < n_rows)[:, None] & (slots < count)
    tl.store(out_values + down[:, None] * count + slots, lists, inside)
    tl.store(out_places + down[:, None] * count + slots, places, inside)
