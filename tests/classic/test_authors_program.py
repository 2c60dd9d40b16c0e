"""The outputs of Rodriguez and Laio's own program."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc import DensityPeaks


@pytest.mark.parametrize("name", ["fig2c", "flame", "aggregation", "spiral", "r15"])
def test_reference_case(shared, engine, name):
    case = json.loads((shared / "reference" / "cases.json").read_text())[name]
    table = np.genfromtxt(shared / "reference" / f"{name}.csv", delimiter=",", names=True)
    model = DensityPeaks(rho_min=case["rho_min"], delta_min=case["delta_min"], backend=engine(190))
    model.fit(np.c_[table["x"], table["y"]])
    assert model.dc_ == pytest.approx(case["dc"], rel=1e-9)
    assert model.n_clusters_ == case["n_clusters"]
    assert_allclose(model.rho_, table["rho"], rtol=1e-9, atol=1e-9)
    assert_allclose(model.delta_, table["delta"], rtol=1e-9)
    assert_array_equal(model.labels_ + 1, table["cl"])
    assert_array_equal(model.halo_, table["halo"] == 0)
