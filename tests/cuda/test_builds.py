"""Every program compiles with no device, and the launcher's calls match the compiled code."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

ON_TENSOR_CORES = {"products", "kernel_sums", "nearest", "masked_minimum", "first_foreign"}
# Code for 8.0 has the layout that 8.6 and 8.9 get, which have the least shared memory.
SHARED_MEMORY = {80: 99 * 1024, 90: 227 * 1024}


@pytest.fixture(scope="module", params=[80, 90])
def built(request):
    if not find_spec("triton"):
        pytest.skip("Triton is not installed")
    done = subprocess.run(
        [sys.executable, "-m", "tests.cuda.builds", str(request.param)],
        cwd=request.config.rootpath,
        env={**os.environ, "TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return request.param, json.loads(done.stdout)


def test_products_use_tensor_cores_and_asynchronous_copies(built):
    capability, programs = built
    assert {program["name"] for program in programs} > ON_TENSOR_CORES
    for program in programs:
        if program["name"] in ON_TENSOR_CORES:
            wanted = {"cp.async", "wgmma" if capability == 90 else "mma"}
            assert wanted <= set(program["instructions"]), program["name"]


def test_nothing_spills_and_nothing_is_atomic(built):
    capability, programs = built
    for program in programs:
        assert program["stack"] == 0, program["name"]
        assert program["shared"] <= SHARED_MEMORY[capability], program["name"]
        assert not {"atom", "red"} & set(program["instructions"]), program["name"]


def test_launches_match_the_compiled_code(built):
    for program in built[1]:
        for launch in program["launches"]:
            assert launch["arguments"] == program["parameters"], program["name"]
            assert launch["block"] == [program["threads"]]
            assert launch["shared"] == launch["allowed"] == program["shared"]
            assert launch["grid"][0] > 0


def test_each_version_is_loaded_once(built):
    assert len(built[1]) <= 10 < sum(len(program["launches"]) for program in built[1])
