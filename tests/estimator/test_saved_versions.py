"""Files of every released format version open whole.

To add a version's files, run this module as a script with that release on the path.
"""

import inspect
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from gpudpc import DensityPeaks, load
from gpudpc.errors import InputError
from gpudpc.estimator.storage import VERSION
from gpudpc.estimator.storage.schema import KINDS
from gpudpc.files import annotations
from gpudpc.samples import blobs

FOLDER = Path(__file__).parent / "saved"
RESULTS = ("labels_", "halo_", "strength_", "rho_", "delta_", "parent_", "centers_")
SETTINGS = {
    "classic": {"method": "classic"},
    "classic-no-rows": {"kernel": "knn", "label_halo": True},
    "graph": {"scale": "standard", "pca": 3, "n_neighbors": 8},
    "graph-no-rows": {"metric": "cosine", "n_neighbors": 8},
    "precomputed": {"metric": "precomputed"},
    "command": None,
}
every_version = pytest.mark.parametrize("version", range(1, VERSION + 1))


def opened(name, version):
    """The model with its rows, and what it gave when it was saved."""
    path = FOLDER / f"{name}-{version}.npz"
    then = load(path).annotations_
    return load(path, rows=then["X"] if name.endswith("no-rows") else None), then


@every_version
@pytest.mark.parametrize("name", SETTINGS)
def test_a_released_file_opens_whole(name, version, tmp_path):
    model, then = opened(name, version)
    model.save(tmp_path / "again", rows=True)
    for each in (model, load(tmp_path / "again")):
        for result in RESULTS:
            assert_array_equal(getattr(each, result), then[result])
        assert_array_equal(each.predict(then["X"]), then["labels_"])
    coarser = model.recut(n_clusters=2)
    assert_array_equal(coarser.labels_, then["coarser labels"])
    if model.method_ == "classic":
        assert_array_equal(coarser.halo_, then["coarser halo"])
    assert model.recut(n_clusters=7).n_clusters_ == 7


@every_version
@pytest.mark.parametrize("name", [name for name in SETTINGS if name != "precomputed"])
def test_a_released_model_takes_new_rows_and_compacts(name, version):
    model, then = opened(name, version)
    later = model.update(then["X"][:4] + 0.01)
    assert_array_equal(later.assignment_, np.r_[model.assignment_, model.assignment_[:4]])
    assert model.compact().n_clusters_ == 3


@every_version
@pytest.mark.parametrize("method", ["classic", "graph"])
def test_a_file_without_rows_has_its_labels_and_asks_for_the_rows(method, version):
    model = load(FOLDER / f"{method}-no-rows-{version}.npz")
    assert_array_equal(model.labels_, model.annotations_["labels_"])
    with pytest.raises(InputError, match="rows=X"):
        model.predict(model.annotations_["X"])


@every_version
def test_the_commands_file_keeps_its_columns(version):
    model, _ = opened("command", version)
    assert annotations.ids_of(model).to_pylist() == [f"row-{row}" for row in range(45)]
    assert annotations.carried_of(model)["note"][7].as_py() == "note 7"
    assert annotations.features_of(model) == list("abcd")


def test_an_old_precomputed_model_stays_classic_when_fitted_again():
    model, then = opened("precomputed", 1)
    assert_array_equal(model.fit(then["X"]).labels_, then["labels_"])
    assert model.method_ == "classic"


def test_a_released_compact_model_opens():
    _, then = opened("graph", 2)
    assert_array_equal(load(FOLDER / "compact-2.npz").predict(then["X"]), then["labels_"])


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_the_schema_names_each_class_where_it_is_defined(kind):
    cls = resolve_name(kind.cls)
    assert f"{cls.__module__}:{cls.__name__}" == kind.cls
    inspect.signature(cls).bind(**dict.fromkeys(kind.fields.values()))


def by_the_command(X, path):
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"row-{n},note {n},{','.join(map(repr, row))}" for n, row in enumerate(X.tolist())]
        Path(folder, "rows.csv").write_text("\n".join(["id,note,a,b,c,d", *lines]))
        line = "-m gpudpc cluster rows.csv -k 3 --n-neighbors 8 --no-report -o out"
        subprocess.run([sys.executable, *line.split()], cwd=folder, check=True)
        return load(shutil.copy(Path(folder, "out", "model.npz"), path))


def write_files():
    for name, settings in SETTINGS.items():
        X, path = blobs(45, 4, clusters=3, spread=0.5)[0], FOLDER / f"{name}-{VERSION}.npz"
        X = cdist(X, X).astype(np.float32) if name == "precomputed" else X
        model = DensityPeaks(3, **settings).fit(X) if settings else by_the_command(X, path)
        coarser = model.recut(n_clusters=2)
        model.annotations_ |= {
            **{key: getattr(model, key) for key in RESULTS},
            "X": X,
            "coarser labels": coarser.labels_,
            "coarser halo": coarser.halo_,
        }
        model.save(path, rows=not name.endswith("no-rows"))
        if name == "graph" and VERSION > 1:
            model.compact().save(FOLDER / f"compact-{VERSION}.npz")


if __name__ == "__main__":
    write_files()
