"""Host loops that cannot be vectorised: interpreted at first, and compiled once that pays."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any

import numpy as np

# Interpreting this many entries takes about as long as loading compiled code.
_MAX_INTERPRETED = 2**17
_interpreted = 0


@cache
def compiled(loop: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """The loop as machine code, kept on disk and run without the interpreter's lock."""
    from numba import njit

    dispatcher = njit(nogil=True, error_model="numpy", **options)(loop)
    # With no folder to write to, each process compiles for itself.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


def sequential[**P](loop: Callable[P, None]) -> Callable[P, None]:
    """Decorates a loop over vectors that leaves its results in them. It must work on lists too."""

    @wraps(loop)
    def run(*vectors: Any) -> None:
        global _interpreted
        _interpreted += max(map(len, vectors))
        if _interpreted >= _MAX_INTERPRETED or "numba" in sys.modules:
            compiled(loop)(*map(_unstrided, vectors))
            return
        # The interpreter indexes lists several times faster than arrays.
        lists = [vector.tolist() for vector in vectors]
        loop(*lists)  # type: ignore[call-arg]
        for vector, values in zip(vectors, lists, strict=True):
            if vector.flags.writeable:
                vector[:] = values

    return run  # type: ignore[return-value]


def _unstrided(vector: Any) -> Any:
    """Each layout would be compiled afresh. Results go to vectors that are contiguous already."""
    return np.ascontiguousarray(vector)
