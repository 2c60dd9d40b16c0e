"""The blocks that a worker read last, since the next tasks mostly want the same rows."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints


class _Block(NamedTuple):
    matrix: str
    first: int
    last: int
    rows: Ints
    values: NDArray[Any]


class RecentRows:
    def __init__(self, most_rows: int, most_bytes: int, most_blocks: int) -> None:
        self._most_rows, self._most_bytes, self._most_blocks = most_rows, most_bytes, most_blocks
        self._blocks: list[_Block] = []  # the latest first
        self._lock = threading.Lock()

    def get(self, matrix: str, rows: Ints, read: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """These rows, which are in increasing order: out of one recent block, or else read."""
        first, last = int(rows[0]), int(rows[-1])
        for block in self._blocks:
            if block.matrix == matrix and block.first <= first and last <= block.last:
                if np.array_equal(rows, block.rows):
                    return self._keep(block).values
                # One row rules out most blocks.
                middle = rows[len(rows) // 2]
                if block.rows[block.rows.searchsorted(middle)] == middle:
                    places = block.rows.searchsorted(rows)
                    if np.array_equal(block.rows[places], rows):
                        return self._keep(block).values[places]
        return self._keep(_Block(matrix, first, last, rows, read())).values

    def _keep(self, latest: _Block) -> _Block:
        with self._lock:
            blocks = [latest, *(block for block in self._blocks if block is not latest)]
            rows = np.cumsum([len(block.rows) for block in blocks[: self._most_blocks]])
            most = min(self._most_rows, self._most_bytes // latest.values[0].nbytes)
            self._blocks = blocks[: rows.searchsorted(most, side="right")]
        return latest
