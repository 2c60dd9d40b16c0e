"""Files of every released format version open whole. Run this module to add the current one."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpudpc import DensityPeaks, load
from gpudpc.estimator.storage import VERSION
from gpudpc.samples import blobs
from tests import naive

FOLDER = Path(__file__).parent / "saved"
SETTINGS = {
    "classic": {"method": "classic"},
    "graph": {"scale": "standard", "pca": 3},
    "precomputed": {"metric": "precomputed"},
}


@pytest.mark.parametrize("version", [1])
@pytest.mark.parametrize("name", SETTINGS)
def test_a_released_file_opens_whole(name, version):
    model = load(FOLDER / f"{name}-{version}.npz")
    then = model.annotations_
    for result in ("labels_", "halo_", "rho_", "delta_", "parent_", "centers_"):
        assert_array_equal(getattr(model, result), then[result])
    assert_array_equal(model.predict(then["X"]), then["labels_"])
    coarser = model.recut(n_clusters=2)
    assert_array_equal(coarser.labels_, then["coarser labels"])
    if model.method_ == "classic" or version == VERSION:
        assert_array_equal(coarser.halo_, then["coarser halo"])
    assert model.recut(n_clusters=7).n_clusters_ == 7


if __name__ == "__main__":
    for name, settings in SETTINGS.items():
        X = blobs(45, 4, clusters=3)[0]
        X = naive.distances(X).astype(np.float32) if name == "precomputed" else X
        model = DensityPeaks(3, **settings).fit(X)
        coarser = model.recut(n_clusters=2)
        results = {key: value for key, value in vars(model).items() if key.endswith("_")}
        model.annotations_ = {
            **{key: results[key] for key in ("labels_", "rho_", "delta_", "parent_", "centers_")},
            "halo_": model.halo_,
            "X": X,
            "coarser labels": coarser.labels_,
            "coarser halo": coarser.halo_,
        }
        model.save(FOLDER / f"{name}-{VERSION}.npz")
