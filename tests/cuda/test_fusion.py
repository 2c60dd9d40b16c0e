"""The trial at first use, and the way back to generic CuPy."""

import subprocess
import sys
import warnings
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.backends.choose import choose
from gpudpc.backends.cpu.library import NumpyLibrary
from gpudpc.backends.cuda import fusion, launch
from gpudpc.backends.generic import Kernels
from gpudpc.backends.tiles import Precision
from gpudpc.samples import blobs
from tests import emulator


@pytest.fixture
def library(monkeypatch, tmp_path):
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(fusion, "_launchers", {})
    library = NumpyLibrary()
    library.device = SimpleNamespace(id=0, compute_capability="90")
    library.xp = np
    monkeypatch.setattr(Kernels, "_column_numbers", lambda _, values: np.arange(values.shape[1]))
    return library


@pytest.fixture
def launcher(interpreter, monkeypatch):
    launcher = interpreter.backend().kernels.launch
    monkeypatch.setattr(fusion, "CupyLauncher", lambda capability: launcher)
    return launcher


def assert_falls_back_with_one_warning(library, reason):
    with pytest.warns(RuntimeWarning, match=f"generic CuPy on device 0.*{reason}"):
        assert not fusion.best_kernels(library).fused
    with warnings.catch_warnings(action="error"):
        assert not fusion.best_kernels(library).fused


def test_the_trial_passes_and_builds_all_that_a_fit_launches(library, launcher, interpreter):
    assert fusion.best_kernels(library).fused
    backend = interpreter.backend()
    X = blobs(90, 6, clusters=3, spread=3)[0]
    for rows, metric, method in [
        (X.astype(np.float16), "euclidean", "classic"),
        (X.astype(np.int64), "cosine", "graph"),
        (X, "manhattan", "classic"),
        (X.astype(np.float64), "manhattan", "graph"),
    ]:
        DensityPeaks(3, metric=metric, method=method, backend=backend).fit(rows).predict(X[:5])
    assert len(backend.kernels.launch.variants) > 5
    assert backend.kernels.launch.variants <= launcher.variants


def test_the_trial_does_not_hang_on_a_near_tie(interpreter):
    from gpudpc.backends.cuda.check import results

    class Shaken(Kernels):
        def values(self, tile):
            values = super().values(tile)
            return values * (1 + 1.5e-6 * rng.choice([-1, 1], values.shape))

    rng, wide = np.random.default_rng(0), Precision("product", "float64")
    exact = list(results(Kernels(NumpyLibrary()), wide))
    for _ in range(8):
        shaken = results(Shaken(NumpyLibrary()), wide)
        for (name, found), (_, wanted) in zip(shaken, exact, strict=True):
            assert np.allclose(found, wanted, rtol=4e-6, atol=0), name


def test_products_in_half_precision_are_caught(library, launcher, interpreter, monkeypatch):
    dot, calls = interpreter.builder.create_dot, iter(range(10**6))
    monkeypatch.setattr(
        interpreter.builder,
        "create_dot",
        lambda a, b, c, *rest: dot(a, b, c, *rest) if next(calls) % 3 else c,
    )
    assert_falls_back_with_one_warning(library, "values disagrees")


def test_a_launch_that_fails(library, launcher, monkeypatch):
    def refuse(*_):
        raise OSError("no kernel image")

    monkeypatch.setattr(launcher, "_run", refuse)
    assert_falls_back_with_one_warning(library, "no kernel image")


def test_running_out_of_memory_condemns_nothing(library, launcher, monkeypatch):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr(launcher, "_run", refuse)
    with pytest.raises(MemoryError):
        fusion.best_kernels(library)
    assert not fusion._launchers


def test_a_triton_that_adds_a_parameter_is_not_launched(emulated, monkeypatch):
    build = launch.Variant.build

    def with_one_more(*arguments):
        kernel = build(*arguments)
        kernel.asm["ptx"] = kernel.asm["ptx"].replace(".param ", ".param .param ", 1)
        return kernel

    monkeypatch.setattr(launch.Variant, "build", with_one_more)
    monkeypatch.setattr(fusion, "_launchers", {})
    with emulator.counting() as traffic:
        assert_falls_back_with_one_warning(choose("cupy:generic", 0, 0).library, "unknown kind")
    assert not traffic.kernels["split_rows"]


def test_an_old_card(library):
    library.device.compute_capability = "75"
    assert_falls_back_with_one_warning(library, "it has 7.5")


def test_no_triton(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    for name in [name for name in sys.modules if name.startswith("gpudpc.backends.cuda.")]:
        monkeypatch.delitem(sys.modules, name)
    assert_falls_back_with_one_warning(library, "triton")


NO_DEVICE = """
import sys
from gpudpc.backends import choose, cuda
assert not {"cupy", "triton"} & set(sys.modules)
if sys.argv[1] == "absent":
    cuda.find_spec = lambda name: None
print(choose.choose("auto", 10**12, 768).name, cuda.why_missing())
"""


@pytest.mark.parametrize(("cupy_is", "reason"), [("absent", "pip install"), ("real", "no CUDA")])
def test_no_device_means_numpy_quietly(cupy_is, reason, monkeypatch):
    if cupy_is == "real" and not find_spec("cupy"):
        pytest.skip(cuda.why_missing())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [sys.executable, "-c", NO_DEVICE, cupy_is]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("numpy")
    assert reason in done.stdout
