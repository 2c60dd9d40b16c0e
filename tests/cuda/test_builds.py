"""Every program compiles with no device, and the launcher's calls match the compiled code."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from gpudpc.backends.cuda.configuration import configuration_for

ON_TENSOR_CORES = {"products", "kernel_sums", "nearest", "masked_minimum", "first_foreign"}
# By compute capability: the KiB of shared memory that a block may have, and the tensor cores' name.
CARDS = {
    80: (163, "mma"),
    86: (99, "mma"),
    89: (99, "mma"),
    90: (227, "wgmma"),
    100: (227, "tcgen05"),
    120: (99, "mma"),
}
# A capability and a driver's major version.
TARGETS = [*((capability, 12) for capability in CARDS), (90, 13)]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=TARGETS, ids="sm_{0[0]}-cuda{0[1]}".format)
def built(request):
    if not find_spec("triton"):
        pytest.skip("Triton is not installed")
    done = subprocess.run(
        [sys.executable, "-m", "tests.cuda.builds", *map(str, request.param)],
        cwd=request.config.rootpath,
        env={**os.environ, "TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return *request.param, json.loads(done.stdout)


def test_products_use_tensor_cores_and_asynchronous_copies(built):
    capability, _, programs = built
    assert {program["name"] for program in programs} > ON_TENSOR_CORES
    for program in programs:
        if program["name"] in ON_TENSOR_CORES:
            loads_ahead = configuration_for(capability, program["name"]).stages > 1
            wanted = {CARDS[capability][1], *["cp.async"] * loads_ahead}
            assert wanted <= set(program["instructions"]), program["name"]


def test_nothing_spills_and_nothing_is_atomic(built):
    capability, _, programs = built
    for program in programs:
        assert program["stack"] == 0, program["name"]
        assert program["shared"] <= 1024 * CARDS[capability][0], program["name"]
        assert not {"atom", "red"} & set(program["instructions"]), program["name"]


def test_the_assembler_is_no_later_than_the_driver(built):
    _, driver, programs = built
    assert max(program["assembler"] for program in programs) <= driver


def test_launches_match_the_compiled_code(built):
    for program in built[2]:
        for launch in program["launches"]:
            assert launch["arguments"] == program["parameters"], program["name"]
            assert launch["block"] == [program["threads"]]
            assert launch["shared"] == launch["allowed"] == program["shared"]
            assert launch["grid"][0] > 0


def test_each_version_is_loaded_once(built):
    assert len(built[2]) <= 10 < sum(len(program["launches"]) for program in built[2])
