"""The memory budget, and the size of tile that keeps within it."""

import math

from gpudpc.backends.host import free_host_memory
from gpudpc.errors import InputError
from gpudpc.sizes import format_memory

_MIN_TILE_ROWS = 8
# What one thread may hold at once, in float64: temporaries of a tile, and of its two blocks.
# The blocks take twice this for a moment in the generic code, which the budget's other half allows.
_BYTES_PER_PAIR = 40
_BYTES_PER_COORDINATE = 32
# What a fit holds on the host at its peak, however small the budget.
_BYTES_PER_ROW = 200
_BYTES_PER_NEIGHBOR = 40  # with the graph method's weights, components and contracted graph
_NEVER_REFUSED = 16 << 20


def tile_rows(budget: int, preferred: int, features: int, threads: int) -> int:
    """The side of the largest tile, up to `preferred`, that takes half the budget at most."""
    linear = _BYTES_PER_COORDINATE * features
    share = budget / 2 / threads
    side = (math.sqrt(linear**2 + 4 * _BYTES_PER_PAIR * share) - linear) / (2 * _BYTES_PER_PAIR)
    if side < min(_MIN_TILE_ROWS, preferred):
        needed = 2 * threads * _MIN_TILE_ROWS * (_BYTES_PER_PAIR * _MIN_TILE_ROWS + linear)
        raise InputError(
            f"memory of {format_memory(budget)} is too little: "
            f"this job needs at least {format_memory(1.01 * needed)}"
        )
    return min(preferred, int(side))


def row_memory(rows: int, neighbors: int) -> int:
    """The bytes of a fit's arrays with an entry for every row, which cannot be streamed."""
    return rows * (_BYTES_PER_ROW + _BYTES_PER_NEIGHBOR * min(neighbors, rows - 1))


def check_room(rows: int, neighbors: int) -> None:
    """Refuse a fit whose `row_memory` the host does not have."""
    needed = row_memory(rows, neighbors)
    if needed > _NEVER_REFUSED and needed > (free := free_host_memory()):
        what = "results and neighbour lists" if neighbors else "results"
        raise InputError(
            f"this job needs about {format_memory(needed)} of memory for the {what} of "
            f"{rows:,} rows, and {format_memory(free)} is free"
        )


def is_out_of_memory(error: BaseException) -> bool:
    """CuPy's error is a MemoryError; PyTorch's has only a name in common with it."""
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
