"""How much of a classic fit a device could not take over, with PyTorch's CPU in the device's place.

Time inside a tensor operation or a tile primitive counts as the device's, and all the rest as the
host's: NumPy's work on host arrays, and the Python that plans and launches. Run it with
OMP_NUM_THREADS=1, MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=20000000000, so that freed tensors
go back to a pool, as a device's do.
"""

import time
from collections import Counter
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.tiles import Tile
from gpudpc.backends.torch import TorchLibrary
from gpudpc.benchmark.inputs import generated
from gpudpc.pairs.sweep.monitor import Monitor

CARD_TILE_ROWS = 16_384


class DeviceClock(torch.overrides.TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.seconds, self.host = 0.0, Counter()

    def __torch_function__(self, function, types, arguments=(), named=None):
        return self.timed(function, *arguments, **named or {})

    def timed(self, function, *arguments, **named):
        start, before = time.perf_counter(), self.seconds
        result = function(*arguments, **named)
        self.seconds = before + time.perf_counter() - start
        return result

    @contextmanager
    def counted(self, name, block):
        start, before = time.perf_counter(), self.seconds
        with block:
            yield
        self.host[name] += time.perf_counter() - start - (self.seconds - before)


def through_numba(primitive, tile, *arguments):
    """PyTorch's own tiles would take too long, and a card's are one call too."""
    tile = Tile(tile.precision, *map(in_numpy, (tile.rows, tile.columns, tile.own)))
    return in_torch(primitive(tile, *map(in_numpy, arguments)))


def in_numpy(value):
    return value.numpy() if isinstance(value, torch.Tensor) else value


def in_torch(value):
    nested = isinstance(value, list | tuple)
    return type(value)(map(in_torch, value)) if nested else torch.as_tensor(value)


def host_seconds(X, tile_rows, **parameters):
    clock, backend = DeviceClock(), Backend.generic(TorchLibrary("cpu"))
    backend.library.tile_rows, fused = tile_rows, choose("numpy:fused", 0, 0).kernels
    for name in ("kernel_sums", "masked_minimum", "first_foreign", "between"):
        setattr(backend.kernels, name, partial(clock.timed, through_numba, getattr(fused, name)))
    model = DensityPeaks(50, method="classic", backend=backend, memory="24GB", progress=False)
    stage = Monitor.stage
    Monitor.stage = lambda monitor, name: clock.counted(name, stage(monitor, name))
    with clock.counted("whole fit", clock):
        model.set_params(**parameters).fit(X)
    Monitor.stage = stage
    return ", ".join(f"{name} {seconds:.2f} s" for name, seconds in clock.host.items())


def by_rows():
    """A card's tiles on a million rows. In two dimensions most are skipped; it takes minutes."""
    X = np.random.default_rng(1).random((1_000_000, 2), np.float32)
    host_seconds(X[:30_000], 1024, percent=0.1)
    print(f"1M x 2: {host_seconds(X, CARD_TILE_ROWS, percent=0.1)}")


def by_tiles():
    """As many tiles as a card has for a million rows when none is skipped, but small ones."""
    X = generated(1_000_000 // 32, 32, seed=1, spread=3)
    host_seconds(X[:5000], 1024)
    print(f"1M rows' tiles: {host_seconds(X, CARD_TILE_ROWS // 32)}")


PARTS = [by_rows, by_tiles]

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
