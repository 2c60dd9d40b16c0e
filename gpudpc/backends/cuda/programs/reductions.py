"""Reductions of a tile that never leaves the registers. With no atomics, they repeat exactly."""

import triton
import triton.language as tl

from gpudpc.backends.cuda.programs.operands import INF, SIDE
from gpudpc.backends.cuda.programs.product import block_values, first_least, grid_block


@triton.jit
def kernel_sums(
    tile: tl.tuple,
    gaussian: tl.tensor,
    squared: tl.tensor,
    radius: tl.tensor,
    margin: tl.tensor,
    weighted: tl.tensor,
    row_weights: tl.tensor,
    column_weights: tl.tensor,
    row_sums: tl.tensor,
    row_minima: tl.tensor,
    column_sums: tl.tensor,
    column_minima: tl.tensor,
    DEPTH: tl.constexpr,
) -> None:
    """One block's share of the results, each a table of the other side's blocks × this side."""
    n_rows, n_columns = tile[0], tile[1]
    values, top, left = grid_block(tile, DEPTH)
    down, across = top + tl.arange(0, SIDE), left + tl.arange(0, SIDE)
    row_places, column_places = left // SIDE * n_rows + down, top // SIDE * n_columns + across
    tl.store(row_minima + row_places, tl.min(values, 1), down < n_rows)
    tl.store(column_minima + column_places, tl.min(values, 0), across < n_columns)
    if gaussian:
        ratio = values * (1 / radius)
        terms = tl.exp(-tl.where(squared != 0, ratio, ratio * ratio))
    else:
        terms = tl.where(tl.abs(values - radius) < margin, INF, (values < radius).to(tl.float32))
    theirs = tl.load(column_weights + across, across < tl.where(weighted != 0, n_columns, 0), 1.0)
    tl.store(row_sums + row_places, tl.sum(terms * theirs[None, :], 1), down < n_rows)
    mine = tl.load(row_weights + down, down < tl.where(weighted != 0, n_rows, 0), 1.0)
    tl.store(column_sums + column_places, tl.sum(terms * mine[:, None], 0), across < n_columns)


@triton.jit
def masked_minimum(
    tile: tl.tuple,
    limits: tl.tensor,
    minima: tl.tensor,
    places: tl.tensor,
    runners_up: tl.tensor,
    DEPTH: tl.constexpr,
) -> None:
    """One block of rows walks the columns, as far as its largest limit."""
    n_rows, n_columns, top = tile[0], tile[1], tl.program_id(0) * SIDE
    down, across = top + tl.arange(0, SIDE), tl.arange(0, SIDE)
    limit = tl.load(limits + down, down < n_rows, 0).to(tl.int32)
    best = tl.full((SIDE,), INF, tl.float32)
    second = tl.full((SIDE,), INF, tl.float32)
    found = tl.full((SIDE,), 0, tl.int32)
    for left in range(0, tl.minimum(tl.max(limit), n_columns), SIDE):
        values = block_values(tile, top, left, SIDE, DEPTH)
        values = tl.where(across[None, :] < (limit - left)[:, None], values, INF)
        least, column = first_least(values, across)
        following = tl.min(tl.where(across[None, :] == column[:, None], INF, values), 1)
        second = tl.minimum(tl.maximum(best, least), tl.minimum(second, following))
        found = tl.where(least < best, left + column, found)
        best = tl.minimum(best, least)
    tl.store(minima + down, best, down < n_rows)
    tl.store(places + down, found, down < n_rows)
    tl.store(runners_up + down, second, down < n_rows)


@triton.jit
def first_foreign(
    tile: tl.tuple,
    radius: tl.tensor,
    row_labels: tl.tensor,
    column_labels: tl.tensor,
    firsts: tl.tensor,
    DEPTH: tl.constexpr,
) -> None:
    """One block's share of the result, a table of column blocks × rows."""
    n_rows, n_columns = tile[0], tile[1]
    values, top, left = grid_block(tile, DEPTH)
    down, across = top + tl.arange(0, SIDE), left + tl.arange(0, SIDE)
    mine = tl.load(row_labels + down, down < n_rows, 0).to(tl.int32)
    theirs = tl.load(column_labels + across, across < n_columns, 0).to(tl.int32)
    foreign = (values <= radius) & (mine[:, None] != theirs[None, :])
    first = tl.min(tl.where(foreign, tl.arange(0, SIDE)[None, :], n_columns - left), 1) + left
    tl.store(firsts + left // SIDE * n_rows + down, first, down < n_rows)
