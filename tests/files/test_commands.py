"""Each kind of input through `cluster` and `predict`, with a report."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from gpudpc.cli import main

LABELS = np.arange(120) % 3
X = (
    np.random.default_rng(0).normal(size=(120, 48))
    + 3 * (np.arange(48) % 3 == LABELS[:, None])
    - 1.5
)
SPARSE = scipy.sparse.csr_array(X.clip(min=0))
INPUTS = {
    "counts.npz": (lambda path: scipy.sparse.save_npz(path, SPARSE), ["--metric", "cosine"]),
    "reduced.npz": (lambda path: scipy.sparse.save_npz(path, SPARSE), ["--pca", "5"]),
    "bits.npy": (lambda path: np.save(path, np.packbits(X > 0, axis=1)), ["--metric", "hamming"]),
    "graph.npz": (
        lambda path: scipy.sparse.save_npz(path, kneighbors_graph(X, 20, mode="distance")),
        ["--distances", "matrix"],
    ),
    "colons.txt": (lambda path: np.savetxt(path, X, delimiter=":"), ["--separator", ":"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", INPUTS)
def test_cluster_and_predict(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write, options = INPUTS[name]
    write(name)
    assert main(["cluster", name, "-k", "3", "-o", "fit", *options]) == 0
    reading = options if options[0] == "--separator" else []
    assert main(["predict", "fit", name, "-o", "new", *reading]) == 0
    for folder in ("fit", "new"):
        assert adjusted_rand_score(LABELS, pd.read_csv(f"{folder}/labels.csv").label) == 1
    assert (tmp_path / "fit" / "report.html").exists()
