"""Every backend that the suite cross-checks. Each skips where its library or device is missing."""

from collections import Counter

import pytest

from gpudpc.backends import cuda
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.library import Library

_INTERPRETED_STEP = 5  # a prime, so that the cases taken differ in every parameter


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
        if name.endswith("fused"):
            pytest.importorskip("triton")
        made = choose(name, 0, 0)
        assert made.kernels.fused == name.endswith("fused"), "the fused kernels failed their trial"
        return made

    return make


def interpreted():
    from tests.cuda import interpreter

    return interpreter.backend()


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
    "triton-interpreter": sized(interpreted),
    "cupy-generic": sized(on_gpu("cupy:generic")),
    "cupy-fused": sized(on_gpu("cupy:fused")),
}


def thin_interpreted(config, items):
    """The interpreter is slow, so it takes a share of each test's cases. `-k triton` takes all."""
    if "triton" in config.getoption("keyword"):
        return
    cases, dropped = Counter(), set()
    for item in items:
        if "triton-interpreter" in item.name:
            # Streaming takes thousands of tiles, and tests nothing of the kernels.
            if cases[item.function] % _INTERPRETED_STEP or item.path.parent.name == "streaming":
                dropped.add(item)
            cases[item.function] += 1
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
