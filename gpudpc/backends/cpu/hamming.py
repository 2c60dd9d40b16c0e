"""Tiles of Hamming distances, by counting bits in 64-bit words."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from gpudpc.backends.arrays import Array
from gpudpc.backends.compiled import compiled


def _population_count(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), build


_set_bits: Any = intrinsic(_population_count)


@compiled
def differing_bits(rows: Array, by_word: Array, unit: float, out: Array) -> None:
    """Fill `out` with `unit` times each pair's count; `by_word` is the columns, transposed."""
    counts = np.empty(out.shape[1], np.uint64)
    for i in range(len(rows)):
        counts[:] = 0
        for word in range(rows.shape[1]):
            ours, theirs = rows[i, word], by_word[word]
            for j in range(len(counts)):
                counts[j] += _set_bits(ours ^ theirs[j])
        values = out[i]
        for j in range(len(counts)):
            values[j] = np.float32(np.int32(counts[j])) * unit
