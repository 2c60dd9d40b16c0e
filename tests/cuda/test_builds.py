"""Every program compiles with no device, and the launcher's calls match the compiled code."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from bench.configurations import CANDIDATES
from gpudpc.backends.cuda.configuration import configuration_for

ON_TENSOR_CORES = {
    "products",
    "kernel_sums",
    "nearest",
    "masked_minimum",
    "first_foreign",
    "search_lists",
}
# By compute capability: the KiB of shared memory that a block may have, and the tensor cores' name.
CARDS = {
    80: (163, "mma"),
    86: (99, "mma"),
    89: (99, "mma"),
    90: (227, "wgmma"),
    100: (227, "tcgen05"),
    120: (99, "mma"),
}

pytestmark = pytest.mark.slow


def built(root, capability, driver, configuration=()):
    """The facts of each program, which must fit the card and match its launches."""
    if not find_spec("triton"):
        pytest.skip("Triton is not installed")
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "tests.cuda.builds",
            *map(str, (capability, driver, *configuration)),
        ],
        cwd=root,
        env={**os.environ, "TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    programs = json.loads(done.stdout)
    assert {program["name"] for program in programs} > ON_TENSOR_CORES
    for program in programs:
        assert program["assembler"] <= driver
        assert program["shared"] <= 1024 * CARDS[capability][0], program["name"]
        for launch in program["launches"]:
            assert launch["arguments"] == program["parameters"], program["name"]
            assert launch["block"] == [program["threads"]]
            assert launch["shared"] == launch["allowed"] == program["shared"]
            assert launch["grid"][0] > 0
    return programs


@pytest.mark.parametrize(("capability", "driver"), [*((each, 12) for each in CARDS), (90, 13)])
def test_programs_use_tensor_cores_and_registers_and_no_atomics(pytestconfig, capability, driver):
    programs = built(pytestconfig.rootpath, capability, driver)
    for program in programs:
        name, instructions = program["name"], set(program["instructions"])
        # Elsewhere the assembler spills a few words, however many stages there are.
        assert program["stack"] <= (0 if capability == 90 else 64), name
        assert not {"atom", "red"} & instructions, name
        if name in ON_TENSOR_CORES:
            assert CARDS[capability][1] in instructions, name
            assert "cp.async" in instructions or configuration_for(capability, name).stages == 1
    # Each version is loaded once.
    assert len(programs) < sum(len(program["launches"]) for program in programs)


@pytest.mark.parametrize("candidate", sorted(set(CANDIDATES) - {configuration_for(90)}), ids=str)
def test_each_candidate_fits_an_h100(pytestconfig, candidate):
    programs = built(pytestconfig.rootpath, 90, 13, candidate)
    assert {program["threads"] for program in programs} == {32 * candidate.warps}
