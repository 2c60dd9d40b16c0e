"""Every backend that the suite cross-checks. With no GPU, CuPy runs on the emulator."""

from collections import Counter
from contextlib import nullcontext

import pytest

from gpudpc.backends import cuda
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.library import Library
from tests import emulator

# Engines that are slow with no GPU take one in so many of each test's cases. Each step is a
# prime, so that the cases taken differ in every parameter.
_STEPS = {"triton-interpreter": 5, "cupy-generic": 7, "cupy-fused": None}


def named(name):
    return lambda: choose(name, 0, 0)


def strict():
    xp = pytest.importorskip("array_api_strict")
    return Backend.generic(Library("array_api_strict", xp, xp.Device("device1")))


def torch():
    pytest.importorskip("torch")
    return choose("torch", 0, 0)


def with_devices():
    """A block in which CuPy has devices: this machine's, or else the emulator's."""
    if not emulator.has_card():
        return emulator.running()
    if missing := cuda.why_missing():
        pytest.skip(missing)
    return nullcontext(pytest.importorskip("cupy"))


def on_gpu(name):
    def make():
        if name.endswith("fused"):
            pytest.importorskip("triton")
        with with_devices():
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
    """Only NumPy's cases are quick. Emulated ones are thinned, but for `-k triton` or `-k cupy`."""
    if emulator.has_card():
        return
    cases, dropped = Counter(), set()
    for item in items:
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        engine = parameters.get("engine", "")
        on_device = item.path.parent.name == "cuda" or {"cupy", "emulated"} & set(item.fixturenames)
        if on_device or (engine and not engine.startswith("numpy")):
            item.add_marker(pytest.mark.slow)
        if engine in _STEPS and engine.partition("-")[0] not in config.getoption("keyword"):
            step = _STEPS[engine]
            # Streaming takes thousands of tiles, and tests nothing of the kernels.
            if (
                not step
                or cases[item.function, engine] % step
                or item.path.parent.name == "streaming"
            ):
                dropped.add(item)
            cases[item.function, engine] += 1
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
