"""Passes over neighbour lists, a block of rows at a time."""

from collections.abc import Callable

from gpudpc.backends.arrays import Array
from gpudpc.pairs.sweep.space import Space, split

_SAMPLE = 2048


def blocks_of(space: Space, shape: tuple[int, ...]) -> list[slice]:
    """Blocks of an array's rows that each take about a tile's memory."""
    rows, width = shape
    return split(0, rows, max(space.tile_rows, space.tile_rows**2 // (4 * width)))


def by_blocks(
    space: Space, shape: tuple[int, ...], work: Callable[[slice], tuple[Array, ...]], axis: int = 0
) -> tuple[Array, ...]:
    """`work`'s arrays, joined, over the blocks of an array of this shape."""
    blocks = blocks_of(space, shape)
    if len(blocks) < 2:
        return work(slice(0, shape[0]))
    found = space.threads.map(lambda _, block: work(block), blocks)
    return tuple(space.backend.xp.concat(parts, axis=axis) for parts in zip(*found, strict=True))


def sample_of(rows: Array) -> Array:
    """Evenly spaced rows: all of a small array, and of a larger one enough for a median."""
    size = rows.shape[0]
    return rows[:: 1 if size <= _SAMPLE else size // (_SAMPLE // 2), ...]
