import importlib

import pytest

from tests import emulator
from tests.engines import ENGINES, with_devices


@pytest.fixture
def interpreter():
    return importlib.import_module("tests.cuda.interpreter")


@pytest.fixture(params=["device"] if emulator.has_card() else [80, 90])
def fused(request):
    """The fused primitives: on a card, or else interpreted as they are built for each kind."""
    if request.param == "device":
        return ENGINES["cupy-fused"]()
    return request.getfixturevalue("interpreter").backend(request.param, hurry=request.param == 80)


@pytest.fixture
def cupy():
    """CuPy with devices, real or emulated."""
    with with_devices() as cupy:
        yield cupy


@pytest.fixture
def emulated():
    """CuPy on the emulator, for a test that counts traffic or alters the machine."""
    with emulator.running() as cupy:
        yield cupy


@pytest.fixture
def card(cupy):
    """CuPy with a real device."""
    if not emulator.has_card():
        pytest.skip("this test needs a real GPU")
    return cupy
