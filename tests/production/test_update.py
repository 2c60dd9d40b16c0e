"""update, and the ids that it keeps."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from gpudpc import DensityPeaks, load
from gpudpc.errors import InputError
from gpudpc.estimator.storage import archive
from gpudpc.peaks.clusters import Partition
from gpudpc.peaks.lineage import Lineage
from gpudpc.samples import blobs

X, y = blobs(500, 8, clusters=5, spread=0.5)


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_ids_last_and_a_new_topic_gets_its_own(method, tmp_path):
    known = X[y > 0]
    model = DensityPeaks(method=method).fit(known[:300])
    model.update(known[300:]).save(tmp_path / "model")
    second = load(tmp_path / "model")
    assert second.changes_["change"].tolist() == ["kept"] * 4
    third = second.update(X[y == 0])
    assert_array_equal(third.labels_, np.r_[model.predict(known), [4] * 100])
    assert third.changes_["change"].tolist() == ["kept"] * 4 + ["new"]
    assert_array_equal(third.predict(np.r_[known, X[y == 0]]), third.labels_)
    assert len(model.labels_) == 300
    assert not hasattr(model, "changes_")


def test_every_backend_adds_copies_and_new_rows(engine):
    model = DensityPeaks(backend=engine(None)).fit(X[:150])
    new = np.r_[X[150:170], X[:5]]
    assert_array_equal(model.update(new).labels_, np.r_[model.labels_, model.predict(new)])


@pytest.mark.parametrize("size", [2, 3, 12])
@pytest.mark.parametrize("rows", [X, np.ones((30, 2))])
def test_tiny_models(rows, size):
    later = (
        DensityPeaks().fit(rows[:size]).update(rows[size : size + 1]).update(X[:9, : rows.shape[1]])
    )
    assert_array_equal(later.labels_[later.centers_], np.unique(later.labels_))


@pytest.mark.parametrize(
    ("rows", "settings"),
    [(csr_array(X), {}), (X, {"scale": "standard", "pca": 5}), (X > 0, {"metric": "hamming"})],
)
def test_other_inputs(rows, settings):
    model = DensityPeaks(**settings).fit(rows[:280])
    later = model.update(rows[280:300])
    assert np.mean(later.labels_[:280] == model.labels_) > 0.95
    assert_array_equal(later.predict(rows[:300]), later.labels_)


def test_rows_that_fill_a_gap_merge_two_clusters_and_retire_an_id():
    rows = np.random.default_rng(0).normal(size=(1200, 2))
    gap = np.abs(rows[:, 0]) < 0.7
    far = rows[:200] + 100
    model = DensityPeaks().fit(np.r_[rows[~gap], far])
    later = model.update(rows[gap])
    assert (model.n_clusters_, later.n_clusters_) == (3, 2)
    assert sorted(later.changes_["change"]) == ["kept", "kept", "merged"]
    assert later.update(-far).labels_[-1] == 3


def test_changes_name_splits_merges_and_losses():
    before = np.repeat([0, 1, 2, 3], [10, 8, 4, 3])
    labels = np.repeat([2, 0, 1, 2, 1, 3], [7, 3, 12, 1, 1, 6])
    later = Partition(labels, np.array([7, 10, 0, 26]), np.ones(30))
    lineage, ordered = Lineage(np.array([0, 2, 3, 5]), 7, 25, 25).followed_by(before, later)
    found = list(
        zip(*(lineage.changes[name] for name in ("cluster", "change", "other")), strict=True)
    )
    assert found[:3] == [(0, "kept", -1), (2, "kept", -1), (3, "merged", 2)]
    assert found[3:] == [(5, "gone", -1), (7, "split", 0), (8, "new", -1)]
    assert lineage.ids[ordered.labels[ordered.centers]].tolist() == [0, 2, 7, 8]


def test_bad_rows_change_nothing():
    model = DensityPeaks().fit(X[:200])
    for rows, message in [
        (X[:3, :5], "5 features"),
        (np.r_[X[:2], X[:1] * np.nan], "row 2 .* NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            model.update(rows)
    assert_array_equal(model.predict(X[:200]), model.labels_)


def test_an_interrupt_leaves_the_model_and_its_file_whole(monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = DensityPeaks().fit(X[:400])
    model.save(path := tmp_path / "model")
    whole, later = path.read_bytes(), model.update(X[400:])
    with monkeypatch.context() as patch:
        patch.setattr(Lineage, "followed_by", interrupt)
        patch.setattr(archive, "_write_array", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.update(-X[400:])
        with pytest.raises(KeyboardInterrupt):
            later.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (whole, [path])
    assert_array_equal(model.update(X[400:]).rho_, later.rho_)
