import json

import numpy as np
import pytest

from gpudpc.benchmark.timing import peak_memory, resident_memory
from gpudpc.cli import main
from gpudpc.samples import blobs


@pytest.mark.slow
def test_backends_are_timed_and_compared(tmp_path, capsys):
    cases = ["--rows", "600", "--features", "8", "--dtypes", "int8", "--methods", "classic"]
    backends = ["--backends", "numpy:generic,numpy:fused"]
    assert main(["bench", *cases, *backends, "-o", str(tmp_path)]) == 0
    results = json.loads((tmp_path / "bench.json").read_text())
    generic, fused = results["runs"]
    assert (fused["backend"], fused["rows"], fused["dtype"]) == ("numpy:fused", 600, "int8")
    assert generic["rho_error"] == 0 < fused["rho_error"] < 1e-4
    assert fused["label_agreement"] == 1
    assert {"dc", "rho", "delta", "halo"} <= set(fused["stages"])
    assert results["machine"]["packages"]["numpy"] == np.__version__
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")
    assert "numpy:fused" in capsys.readouterr().out


@pytest.mark.slow
def test_a_users_file(tmp_path, capsys):
    np.save(tmp_path / "X.npy", blobs(300, 7)[0].astype(np.float16))
    assert (
        main(["bench", str(tmp_path / "X.npy"), "--backends", "numpy", "--methods", "graph"]) == 0
    )
    assert capsys.readouterr().out.splitlines()[-1].split()[:4] == ["graph", "300", "7", "float16"]


def test_an_unknown_backend(capsys):
    assert main(["bench", "--backends", "fast"]) == 2
    assert "backend must be" in capsys.readouterr().err


def test_peak_memory_sees_what_a_call_holds():
    before = resident_memory()
    peak, held = peak_memory(lambda: np.ones(10**7), resident_memory)
    assert peak - before == pytest.approx(held.nbytes, rel=0.5)
