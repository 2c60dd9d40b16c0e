"""Binary formats and shards: the right rows, read lazily, and a clear word on a bad file."""

import gzip
import json
import pickle
import sys
import tracemalloc
import warnings
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
import zarr
from pyarrow import feather
from safetensors.numpy import save_file

from gpudpc import DensityPeaks, load
from gpudpc.errors import InputError
from gpudpc.files import in_memory, lazy, read

# Small multiples of 1/8 are exact in every dtype here, bfloat16 included.
X = (np.random.default_rng(0).integers(-100, 100, (50, 6)) / 8).astype(np.float32)


def vectors(points, kind=None):
    return pa.table({"v": pa.array(points.tolist(), kind or pa.list_(pa.float32()))})


def write_arrow(path, points, writer=pa.ipc.new_file):
    table = vectors(points, pa.list_(pa.float32(), points.shape[1]))
    with writer(path, table.schema) as sink:
        sink.write_table(table, max_chunksize=16)


def write_bfloat16(path, points):
    halves = (points.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": points.shape, "data_offsets": [0, len(halves)]}
    header = json.dumps({"e": entry}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + halves)


def write_fvecs(path, points):
    np.insert(points.view(np.int32), 0, points.shape[1], axis=1).tofile(path)


def write_tensor(path, points):
    pq.write_table(pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(points)}), path)


def write_fbin(path, points, shape=None):
    path.write_bytes(np.array(shape or points.shape, "<u4").tobytes() + points.tobytes())


def write_hdf5(path, points, **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("train", data=points, **layout)
        file["test"], file["meta/title"] = points[:3], "vectors"


def write_matlab_73(path, points):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["y"] = points.T, np.ones((1, len(points)))
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_torch(make):
    def write(path, points):
        torch = pytest.importorskip("torch")
        torch.save(make(torch.tensor(points, dtype=torch.bfloat16, requires_grad=True)), path)

    return write


def write_arff(path, points):
    head = "% made today\n@RELATION r\n" + "".join(f"@attribute {c} integer\n" for c in "abcdef")
    head += "@attribute 'the kind' {1,2}\n@attribute day date yyyy\n@attribute t string\n@data\n"
    rows = "".join(f"{','.join(map(str, row))},1,2024,'é, %'\n" for row in points.tolist())
    path.write_text(head + rows, "utf-8")


@contextmanager
def object_strings():
    """Not every release of anndata writes the strings of pandas 3."""
    with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
        yield


def write_h5ad(path, points):
    with object_strings():
        anndata.AnnData(points * 2, obsm={"X_pca": points}).write_h5ad(path)


def write_npy_gz(path, points):
    with gzip.open(path, "wb") as stream:
        np.save(stream, points)


def write_texts(path, points):
    pq.write_table(pa.table({"n": range(len(points)), "v": list(map(str, points.tolist()))}), path)


WRITERS = {
    "plain.npy.gz": write_npy_gz,
    "plain.fbin": write_fbin,
    "contiguous.h5": write_hdf5,
    "chunked.hdf5": partial(write_hdf5, chunks=(1, 4), compression="gzip"),
    "array.zarr": lambda path, x: zarr.create_array(path, data=x, chunks=(16, 6)),
    "group.zarr": lambda path, x: zarr.save_group(path, emb=x, y=x[:, 0], zarr_format=2),
    "cells.h5ad": write_h5ad,
    "tensor.pt": write_torch(lambda x: x),
    "named.pth": write_torch(lambda x: {"ids": ["a"] * len(x), "emb": x, "epoch": 3}),
    "rows.pt": write_torch(lambda x: list(x[:, None])),
    "five.mat": lambda path, x: scipy.io.savemat(path, {"fea": x, "gnd": x[:, :1], "k": 3}),
    "hdf.mat": write_matlab_73,
    "weka.arff": write_arff,
    "book.xlsx": lambda path, x: pd.DataFrame(x, columns=list("abcdef")).to_excel(path),
    "rows.json": lambda path, x: pd.DataFrame({"v": x.tolist()}).to_json(path, orient="records"),
    "nested.jsonl": lambda path, x: path.write_text("".join(f"[{v}]\n" for v in x.tolist())),
    "texts.parquet": write_texts,
    "views.arrow": lambda path, x: feather.write_feather(
        vectors(x, pa.large_list_view(pa.float32())), path
    ),
    "plain.npy": np.save,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "big-endian.npy": lambda path, x: np.save(path, x.astype(">f8")),
    "records.npy": lambda path, x: np.save(path, np.rec.fromarrays(x.T, names=list("abcdef"))),
    "one.npz": np.savez_compressed,
    "half.safetensors": lambda path, x: save_file({"e": x.astype("f2"), "y": x[:, 0] * 2}, path),
    "brain.safetensors": write_bfloat16,
    "plain.fvecs": write_fvecs,
    "lists.parquet": lambda path, x: pq.write_table(vectors(x), path, row_group_size=7),
    "tensor.parquet": write_tensor,
    "columns.parquet": lambda path, x: pq.write_table(pa.table(list(x.T), list("abcdef")), path),
    "file.feather": write_arrow,
    "stream.arrow": lambda path, x: write_arrow(path, x, pa.ipc.new_stream),
    "rows.jsonl": lambda path, x: path.write_text("".join(f'{{"v": {v}}}\n' for v in x.tolist())),
    "rows.csv": lambda path, x: np.savetxt(path, x, delimiter=","),
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_file(tmp_path, name):
    WRITERS[name](tmp_path / name, X)
    np.testing.assert_array_equal(in_memory(read(tmp_path / name)), X)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.slow
def test_shards_come_in_natural_order_however_they_are_named(tmp_path, name):
    for number, part in zip((1, 2, 10), np.split(X, [20, 35]), strict=True):
        WRITERS[name](tmp_path / f"{number}-{name}", part)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ("notes.md" if name == "rows.json" else "notes.txt")).write_text("made today")
    for source in (tmp_path, tmp_path / f"*{name}", sorted(tmp_path.glob(f"*{name}"))):
        data = read(source)
        np.testing.assert_array_equal(in_memory(data), X)
        files = [f"1-{name}"] * 20 + [f"2-{name}"] * 15 + [f"10-{name}"] * 15
        assert data.carried["file"].to_pylist() == files


@pytest.mark.parametrize(
    "name",
    [
        "plain.npy",
        "fortran.npy",
        "brain.safetensors",
        "plain.fvecs",
        "lists.parquet",
        "chunked.hdf5",
        "array.zarr",
    ],
)
def test_lazy_rows_pickle_as_paths_and_give_any_rows(tmp_path, monkeypatch, name):
    monkeypatch.setattr(lazy, "PIECE_BYTES", 100)
    points = np.tile(X, (8, 1))
    for number, part in enumerate(np.split(points, [150, 151])):
        WRITERS[name](tmp_path / f"{number}-{name}", part)
    sent = pickle.dumps(read(tmp_path).points)
    assert len(sent) < points.nbytes / 4
    rows = pickle.loads(sent)
    assert (rows.in_memory, rows.shape, rows.dtype) == (False, points.shape, np.float32)
    scattered = np.random.default_rng(1).integers(len(points), size=90)
    for index in (scattered, slice(140, 163), slice(5, 5)):
        np.testing.assert_array_equal(rows.take(index), points[index])


@pytest.mark.parametrize("name", ["chunked.hdf5", "array.zarr", "plain.fbin", "texts.parquet"])
def test_a_model_finds_its_rows_in_their_file(tmp_path, name):
    WRITERS[name](tmp_path / name, X)
    model = DensityPeaks(3).fit(read(tmp_path / name).points)
    model.save(tmp_path / "model.npz", rows=False)
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X), model.labels_)


def test_files_that_are_no_series_keep_the_order_given(tmp_path):
    np.save(tmp_path / "train.npy", X[:30])
    np.save(tmp_path / "test.npy", X[30:])
    data = read([tmp_path / "train.npy", tmp_path / "test.npy"])
    np.testing.assert_array_equal(in_memory(data), X)


def test_a_checkpoint_beside_the_shards_is_no_shard(tmp_path):
    np.save(tmp_path / "x.npy", X)
    for name in ("model.h5", "model.pt", "config.json"):
        (tmp_path / name).write_text("{}")
    np.testing.assert_array_equal(in_memory(read(tmp_path)), X)


def test_one_npy_is_mapped(tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert isinstance(read(tmp_path / "x.npy").points, np.memmap)


def test_reading_parquet_makes_one_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "PIECE_BYTES", 1 << 16)
    points = np.zeros((5000, 256), np.float32)
    write_tensor(tmp_path / "x.parquet", points)
    data = read(tmp_path / "x.parquet")
    tracemalloc.start()
    in_memory(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * points.nbytes


def test_the_arrays_of_an_archive_are_columns(tmp_path):
    words, pickled = np.array(["a"] * 50), np.array([None] * 50)
    np.savez(tmp_path / "a.npz", X=X, map=X[:, :2], text=words, classes=[1, 2], pickled=pickled)
    data = read(tmp_path / "a.npz")
    assert (data.vector, list(data.carried)) == ("X", ["text"])
    assert data.left_out == ("map", "classes", "pickled")
    assert read(tmp_path / "a.npz", columns=["map"]).points.shape == (50, 2)


def write_huge_header(path):
    with path.open("wb") as stream:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**12, 384)}
        np.lib.format.write_array_header_1_0(stream, header)


def write_huge_member(path):
    write_huge_header(path.with_name("X.npy"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(path.with_name("X.npy"), "X.npy")


def write_unwritten(path, **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**10, 384), "f4", **layout)


def write_wild_indices(path):
    np.savez(path, format="csr", shape=[2, 2], data=[1, 1], indices=[0, 10**9], indptr=[0, 1, 2])


def write_lists(rows):
    return lambda path: pq.write_table(pa.table({"v": rows}), path)


BAD = {
    "absent.npy": (lambda path: None, "no such file"),
    "none*.npy": (lambda path: None, "no file matches"),
    "folder": (lambda path: path.mkdir(), "no data files"),
    "empty.npy": (lambda path: path.touch(), "empty"),
    "no-rows.npy": (lambda path: np.save(path, X[:0]), "no rows"),
    "cube.npy": (lambda path: np.save(path, np.zeros((2, 3, 4))), r"shape \(2, 3, 4\)"),
    "complex.npy": (lambda path: np.save(path, X * 1j), "complex"),
    "words.npy": (lambda path: np.save(path, ["a", "b"]), "holds text"),
    "objects.npy": (lambda path: np.save(path, np.array([None, 1])), "pickled"),
    "huge.npy": (write_huge_header, "damaged"),
    "huge.fbin": (lambda path: write_fbin(path, X, (2**32 - 1, 2**32 - 1)), "and 1,200 follow"),
    "huge.npz": (write_huge_member, "more than it holds"),
    "unwritten.h5": (write_unwritten, "only 0 of its 1 chunks"),
    "unfinished.h5": (partial(write_unwritten, chunks=(100, 384)), "only 0 of its 100,000,000"),
    "huge.zarr": (partial(zarr.create_array, shape=(10**12, 384), dtype="f4"), "only 0 of its"),
    "huge.pt": (lambda path: write_torch(lambda x: x[:1].expand(10**12, 6))(path, X), "claims"),
    "outside.npz": (write_wild_indices, "indices must be <"),
    "short.arff": (
        lambda path: path.write_text("@relation r\n@attribute a real\n"),
        "no rows|line",
    ),
    "line.jsonl": (
        lambda path: path.write_text('{"a": 1}\n\n{"a": }\n'),
        "line 3: .*not valid JSON",
    ),
    "mixed.fvecs": (np.array([1, 0, 3, 0, 0, 0], "<i4").tofile, "one length"),
    "huge.fvecs": (np.array([2**31 - 1, 0], "<i4").tofile, "does not fit"),
    "ragged.parquet": (write_lists([[1.0, 2], [3.0]]), "row 1, column 'v': the vector has 1"),
    "null.parquet": (write_lists([[1.0, 2], [3.0, None]]), "row 1, column 'v': a value is missing"),
    "book.xls": (lambda path: path.write_bytes(b"PK"), "save the sheet as .xlsx"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_by_name(tmp_path, name):
    write, cause = BAD[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause) as refusal:
        in_memory(read(tmp_path / name))
    assert str(refusal.value).startswith(f"{tmp_path / name}: ")


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "zarr"))])
def test_a_truncated_or_foreign_file_is_refused_by_name(tmp_path, name):
    WRITERS[name](path := tmp_path / name, X)
    for content in (path.read_bytes()[:-21], b"x,y\n1,2\n3,4\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=name):
            in_memory(read(path))


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda chunk: chunk.write_bytes(chunk.read_bytes()[:-9])]
)
def test_a_zarr_store_with_a_lost_or_cut_chunk(tmp_path, damage):
    WRITERS["array.zarr"](path := tmp_path / "array.zarr", X)
    damage(path / "c" / "1" / "0")
    with pytest.raises(InputError, match=r"array\.zarr: .*(damaged|3 of its 4 chunks)"):
        in_memory(read(path))


class Touches:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["x.pt", "x.zarr", "x.npz"])
def test_no_file_is_unpickled(tmp_path, name):
    path, sign = tmp_path / name, tmp_path / "ran"
    if name == "x.pt":
        pytest.importorskip("torch").save({"X": Touches(sign)}, path)
    elif name == "x.npz":
        np.savez(path, X=np.array([Touches(sign)]))
    else:
        zarr.create_array(path, data=X, zarr_format=2, compressors=None)
        layout = json.loads((path / ".zarray").read_text())
        (path / ".zarray").write_text(json.dumps({**layout, "compressor": {"id": "pickle"}}))
        (path / "0.0").write_bytes(pickle.dumps(Touches(sign)))
    with pytest.raises(InputError, match=r"pickle|never loaded"):
        in_memory(read(path))
    assert not sign.exists()


def test_hdf5_does_not_read_other_files(tmp_path):
    X.tofile(tmp_path / "private")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("X", X.shape, X.dtype, external=[(tmp_path / "private", 0, X.nbytes)])
    with pytest.raises(InputError, match="stored in other files"):
        read(tmp_path / "x.h5")


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("contiguous.h5", "h5py", "hdf5"),
        ("array.zarr", "zarr", "zarr"),
        ("cells.h5ad", "h5py", "hdf5"),
        ("tensor.pt", "torch", "torch"),
    ],
)
def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch, name, module, extra):
    WRITERS[name](tmp_path / name, X)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'gpudpc\[{extra}\]'"):
        read(tmp_path / name)


@pytest.mark.parametrize(("suffix", "dtype"), [("u8bin", "u1"), ("i8bin", "i1"), ("bvecs", "u1")])
def test_files_of_bytes(tmp_path, suffix, dtype):
    path, points = tmp_path / f"x.{suffix}", (X * 8).astype("i1").view(dtype)
    if suffix == "bvecs":
        np.c_[np.tile(np.uint8([6, 0, 0, 0]), (len(X), 1)), points].tofile(path)
    else:
        write_fbin(path, points)
    np.testing.assert_array_equal(in_memory(read(path)), points, strict=True)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_sparse_matrix_stays_sparse(tmp_path, form):
    matrix = scipy.sparse.coo_array(X * (X > 5)).asformat(form)
    for number in (1, 2):
        scipy.sparse.save_npz(tmp_path / f"{number}.npz", matrix)
    np.testing.assert_array_equal(read(tmp_path / "1.npz").points.toarray(), matrix.toarray())
    assert read(tmp_path).points.nnz == 2 * matrix.nnz


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_anndata(tmp_path, suffix):
    with object_strings():
        kinds, counts = pd.Categorical([None, "b"] * 25), pd.array([None, 7] * 25)
        cells = pd.DataFrame({"kind": kinds, "n_genes": counts}, [f"cell{i}" for i in range(50)])
        data = anndata.AnnData(scipy.sparse.csr_matrix(X), cells, obsm={"X_umap": X[:, :2]})
        getattr(data, f"write_{suffix}")(path := tmp_path / f"cells.{suffix}")
    with pytest.raises(InputError, match=r"no obsm.*X, X_umap with --columns"):
        read(path)
    counts = read(path, columns=["X"])
    np.testing.assert_array_equal(counts.points.toarray(), X)
    assert counts.ids.to_pylist() == list(cells.index)
    carried = {name: column[:2].to_pylist() for name, column in counts.carried.items()}
    assert carried == {"kind": [None, "b"], "n_genes": [None, 7]}


def test_the_class_of_an_arff_file_is_carried(tmp_path):
    write_arff(tmp_path / "x.arff", X)
    carried = read(tmp_path / "x.arff").carried
    assert {name: c[0].as_py() for name, c in carried.items()} == {
        "the kind": "1",
        "day": "2024",
        "t": "é, %",
    }


def test_the_fullest_sheet_is_read_unless_one_is_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"version": [1.5, 2.5]}).to_excel(book, sheet_name="notes", index=False)
        pd.DataFrame(X, columns=list("abcdef")).to_excel(
            book, sheet_name="data", startrow=2, startcol=1
        )
    np.testing.assert_array_equal(read(path).points, X)
    assert "sheet 'notes'" in read(path).summary()
    assert read(path, sheet="notes").features == ["version"]


def test_json_lines_that_are_long_or_change_type(tmp_path):
    notes = [1, "one", {"a": [1]}, None, "x" * 3_000_000]
    rows = [
        {"v": v, "note": notes[i] if i < 5 else i}
        for i, v in enumerate(np.tile(X, (30, 1)).tolist())
    ]
    rows[-1]["late"] = "2024-01-05"
    (tmp_path / "x.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = read(tmp_path / "x.jsonl")
    np.testing.assert_array_equal(data.points, np.tile(X, (30, 1)))
    assert data.carried["note"][:4].to_pylist() == ["1", "one", '{"a": [1]}', None]
    assert data.carried["late"][-2:].to_pylist() == [None, "2024-01-05"]


def test_shards_that_do_not_match_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.save(tmp_path / "b.npy", X[:, :2])
    with pytest.raises(InputError, match=r"b\.npy: has 2 features, but .*a\.npy has 6"):
        read(tmp_path)
    write_fvecs(tmp_path / "c.fvecs", X)
    with pytest.raises(InputError, match="choose one kind"):
        read(tmp_path)
