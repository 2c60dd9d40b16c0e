"""Tables in memory give the features that the same table gives as a file."""

import base64
import json

import anndata
import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.files import in_memory, read

X = np.random.default_rng(0).integers(-99, 99, (30, 4)) / 8
WORDS = ["a", "b", "c"] * 10
TOKENS = [7, 3, 12] * 10
FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
    "hugging face": datasets.Dataset.from_dict,
}
VECTORS = {
    "lists": X.tolist(),
    "arrays": list(X),
    "nested": X[:, None].tolist(),
    "numbers in quotes": X.astype(str).tolist(),
    "JSON": list(map(json.dumps, X.tolist())),
    "NumPy's text": list(map(str, X)),
    "JSON in bytes": [json.dumps(row).encode() for row in X.tolist()],
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


@pytest.fixture(
    params=[
        *("pandas", "parquet", "jsonl", "csv"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in list(FRAMES)[1:]),
    ]
)
def source(request, tmp_path):
    """From columns to what `fit` is given, by way of a frame or a file."""

    def by_file(columns):
        path = tmp_path / f"table.{request.param}"
        if request.param == "parquet":
            pq.write_table(pa.table(columns), path)
        elif request.param == "csv":
            pd.DataFrame(columns).to_csv(path, index=False)
        else:
            rows = pa.table(columns).to_pylist()
            path.write_text("\n".join(json.dumps(row, default=as_base64) for row in rows))
        return in_memory(read(path))

    return FRAMES.get(request.param, by_file)


def as_base64(raw):
    return base64.b64encode(raw).decode()


def fit(data):
    return DensityPeaks(2, method="classic").fit(data)


def assert_clusters(data, points):
    np.testing.assert_allclose(fit(data).rho_, fit(points).rho_, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("form", list(VECTORS)[:-1])
def test_a_vector_column_is_the_only_feature(source, form):
    assert_clusters(source({"text": WORDS, "n_tokens": TOKENS, "ada": VECTORS[form]}), X)


def test_vectors_as_text_in_bytes(frame):
    assert_clusters(frame({"n_tokens": TOKENS, "ada": VECTORS["JSON in bytes"]}), X)


@pytest.mark.parametrize(("name", "repeats"), [("embedding", 1), ("ada", 8)])
def test_vectors_as_bytes_are_named(source, name, repeats):
    with pytest.raises(InputError, match=f"column '{name}' may hold vectors"):
        fit(source({"n_tokens": TOKENS, name: [row.tobytes() * repeats for row in X]}))


def test_vectors_within_records_are_named(frame):
    with pytest.raises(InputError, match="column 'response' may hold vectors"):
        fit(frame({"n_tokens": TOKENS, "response": [{"values": row} for row in X.tolist()]}))


@pytest.mark.parametrize(
    "cells",
    [
        [f"Embedding(embedding={row}, index=0)" for row in X.tolist()],
        [json.dumps(row * 9)[:100] for row in X.tolist()],
        ["error: rate limit"] * 25 + VECTORS["JSON"][25:],
        ["01" * 32] * 30,
    ],
    ids=["printed objects", "cut off", "mostly errors", "strings of bits"],
)
def test_vectors_among_other_text_are_named(source, cells):
    with pytest.raises(InputError, match="column 'ada' may hold vectors"):
        fit(source({"n_tokens": TOKENS, "ada": cells}))


@pytest.mark.slow
def test_a_dask_frame():
    frame = pd.DataFrame({"id": TOKENS, "a": X[:, 0], "b": X[:, 1]})
    assert_clusters(pytest.importorskip("dask.dataframe").from_pandas(frame, 2), X[:, :2])


def test_sparse_columns():
    dummies = pd.get_dummies(pd.Series(WORDS), sparse=True)
    assert_clusters(dummies, dummies.to_numpy(float))
    assert_clusters(dummies.assign(x=X[:, 0]), np.c_[dummies.to_numpy(float), X[:, 0]])


def test_hashes_and_notes_do_not_hide_the_features(source):
    hashes = [f"{row:064x}".replace("0", "f") for row in range(30)]
    others = {"sha256": hashes, "features": ["wifi_and_parking"] * 30, "source": ["[3]"] * 30}
    assert_clusters(source({**others, "a": X[:, 0], "b": X[:, 1]}), X[:, :2])


def test_a_damaged_vector_is_named(source):
    cells = [*VECTORS["JSON"][:29], "[1.5, 2.5]"]
    with pytest.raises(InputError, match=r"row 29\)?, column 'v': the vector has 2 values"):
        fit(source({"n_tokens": TOKENS, "v": cells}))


@pytest.mark.parametrize("text", [{}, {"text": WORDS, "share": ["12.5%"] * 30}])
def test_ids_counters_and_labels_are_not_features_but_flags_are(source, text):
    flags = X[:, 0] > 0
    columns = {"id": TOKENS, "a": X[:, 0], "No": np.arange(1001, 1031), "flag": flags, **text}
    assert_clusters(source({**columns, "label": TOKENS}), np.c_[X[:, 0], flags])


@pytest.mark.parametrize(
    "columns",
    [
        {"x": np.arange(30), "b": X[:, 0]},
        {"a": np.arange(30)},
        {"a": np.r_[:29, 40], "b": X[:, 0]},
        {"a": np.arange(9), "b": X[:9, 0]},
    ],
    ids=["an axis", "the only column", "a broken run", "few rows"],
)
@pytest.mark.slow
def test_not_every_run_is_a_counter(source, columns):
    assert_clusters(source(columns), np.column_stack(list(columns.values())))


def test_a_short_shard_follows_the_first(tmp_path):
    table = pd.DataFrame({"pk": np.arange(1001, 1031), "a": X[:, 0]})
    table[:27].to_parquet(tmp_path / "1.parquet")
    table[27:].to_parquet(tmp_path / "2.parquet")
    data = read(tmp_path)
    assert (data.features, data.carried["pk"].to_pylist()) == (["a"], table.pk.tolist())


@pytest.mark.parametrize("rows", [5, 30])
def test_the_index_that_pandas_saves(tmp_path, rows):
    pd.DataFrame(X[:rows]).to_csv(tmp_path / "x.csv")
    assert_clusters(pd.read_csv(tmp_path / "x.csv"), X[:rows])


def test_a_stray_word_does_not_drop_a_feature(source):
    with pytest.raises(InputError, match=r"(row 29.*column 'b'|column 'b'.*row 29).*'oops'"):
        fit(source({"a": X[:, 0], "b": [*map(str, X[:29, 1]), "oops"]}))


def test_predict_takes_the_same_frame(frame):
    data = frame({"text": WORDS, "year": list(range(30)), "embedding": X.tolist()})
    model = fit(data)
    np.testing.assert_array_equal(model.predict(data), model.labels_)


def test_predict_keeps_the_columns_of_the_fit():
    data = pd.DataFrame({"No": np.arange(1001, 1031), "a": X[:, 0], "b": np.r_[:29, 40]})
    model = fit(data)
    assert list(model.feature_names_in_) == ["a", "b"]
    for count in (3, 20):  # too few to show that No counts; so few that b counts too
        np.testing.assert_array_equal(model.predict(data[:count]), model.labels_[:count])


def test_a_frame_of_distances_keeps_every_column():
    distances = pd.DataFrame(abs(np.arange(12) - np.arange(12)[:, None])).add_prefix("id_")
    assert len(DensityPeaks(2, metric="precomputed").fit(distances).labels_) == 12


@pytest.mark.parametrize(
    "column",
    [
        lambda: pd.Series(list(X)).values,
        lambda: pd.Series(VECTORS["JSON"]).values,
        lambda: pd.Series(list(X[:, None]), name="e"),
        lambda: pd.Series(X.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float32()))),
        lambda: pl.Series(X),
        lambda: pa.array(X.tolist()),
        lambda: pa.chunked_array([X[:7].tolist(), X[7:].tolist()]),
        lambda: pa.record_batch({"e": X.tolist()}),
        lambda: datasets.Dataset.from_dict({"e": X})["e"],
        lambda: datasets.Dataset.from_dict({"e": X[::-1]}).select(range(29, -1, -1)),
        lambda: VECTORS["JSON"],
        lambda: anndata.AnnData(obsm={"X_pca": X, "X_umap": X[:, :2]}),
    ],
)
def test_one_column_of_vectors(column):
    assert_clusters(column(), X)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("container", [list, lambda rows: pd.DataFrame({"n": TOKENS, "e": rows})])
def test_tensors_one_by_one(container, dtype):
    torch = pytest.importorskip("torch")
    rows = [torch.tensor(row, dtype=getattr(torch, dtype), requires_grad=True) for row in X]
    assert_clusters(container(rows), X)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: anndata.AnnData(X, obsm={"X_scvi": X}), r'pp\.pca.*obsm\["X_scvi"\], adata\.X'),
        (lambda: datasets.DatasetDict(train=datasets.Dataset.from_dict({"e": X})), "one split"),
        (lambda: WORDS, "embed them first"),
        (lambda: pd.Series(WORDS), "embed them first"),
    ],
)
def test_what_cannot_be_clustered_says_what_to_pass(data, cause):
    with pytest.raises(InputError, match=cause):
        fit(data())
