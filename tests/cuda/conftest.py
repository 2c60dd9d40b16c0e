import importlib

import pytest

from gpudpc.backends import cuda
from tests.engines import ENGINES


@pytest.fixture
def interpreter():
    return importlib.import_module("tests.cuda.interpreter")


@pytest.fixture(params=[80, 90, "device"])
def fused(request):
    """The fused primitives: interpreted as they are built for each kind of card, or on a card."""
    if request.param == "device":
        return ENGINES["cupy-fused"]()
    return request.getfixturevalue("interpreter").backend(request.param, hurry=request.param == 80)


@pytest.fixture
def cupy():
    """CuPy with a device."""
    if missing := cuda.why_missing():
        pytest.skip(missing)
    return importlib.import_module("cupy")
