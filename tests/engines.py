"""Every backend that the suite cross-checks. Each skips where its library or device is missing."""

import pytest

from gpudpc.backends import cuda
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.library import Library


def named(name):
    return lambda: choose(name, 0, 0)


def strict():
    xp = pytest.importorskip("array_api_strict")
    return Backend.generic(Library("array_api_strict", xp, xp.Device("device1")))


def torch():
    pytest.importorskip("torch")
    return choose("torch", 0, 0)


def on_gpu(name):
    def make():
        if missing := cuda.why_missing():
            pytest.skip(missing)
        return choose(name, 0, 0)

    return make


def sized(make):
    def backend(tile_rows=None):
        made = make()
        made.library.tile_rows = tile_rows or made.library.tile_rows
        return made

    return backend


ENGINES = {
    "numpy-generic": sized(named("numpy:generic")),
    "numpy-fused": sized(named("numpy:fused")),
    "strict": sized(strict),
    "torch": sized(torch),
    "cupy-generic": sized(on_gpu("cupy:generic")),
    "cupy-fused": sized(on_gpu("cupy:fused")),
}
