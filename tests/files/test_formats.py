"""Binary formats and shards: the right rows, read lazily, and a clear word on a bad file."""

import json
import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from safetensors.numpy import save_file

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


WRITERS = {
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
def test_shards_come_in_natural_order_however_they_are_named(tmp_path, name):
    for number, part in zip((1, 2, 10), np.split(X, [20, 35]), strict=True):
        WRITERS[name](tmp_path / f"{number}-{name}", part)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "notes.txt").write_text("made today")
    for source in (tmp_path, tmp_path / f"*{name}", sorted(tmp_path.glob(f"*{name}"))):
        data = read(source)
        np.testing.assert_array_equal(in_memory(data), X)
        files = [f"1-{name}"] * 20 + [f"2-{name}"] * 15 + [f"10-{name}"] * 15
        assert data.carried["file"].to_pylist() == files


@pytest.mark.parametrize(
    "name", ["plain.npy", "fortran.npy", "brain.safetensors", "plain.fvecs", "lists.parquet"]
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


def test_files_that_are_no_series_keep_the_order_given(tmp_path):
    np.save(tmp_path / "train.npy", X[:30])
    np.save(tmp_path / "test.npy", X[30:])
    data = read([tmp_path / "train.npy", tmp_path / "test.npy"])
    np.testing.assert_array_equal(in_memory(data), X)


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
    "sparse.npz": (lambda path: scipy.sparse.save_npz(path, scipy.sparse.eye(3)), "TruncatedSVD"),
    "mixed.fvecs": (np.array([1, 0, 3, 0, 0, 0], "<i4").tofile, "one length"),
    "huge.fvecs": (np.array([2**31 - 1, 0], "<i4").tofile, "does not fit"),
    "ragged.parquet": (write_lists([[1.0, 2], [3.0]]), "row 1, column 'v': the vector has 1"),
    "null.parquet": (write_lists([[1.0, 2], [3.0, None]]), "row 1, column 'v': a value is missing"),
    "book.xlsx": (lambda path: path.write_bytes(b"PK"), "save the sheet as CSV"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_by_name(tmp_path, name):
    write, cause = BAD[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause) as refusal:
        in_memory(read(tmp_path / name))
    assert str(refusal.value).startswith(f"{tmp_path / name}: ")


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("csv")])
def test_a_truncated_or_foreign_file_is_refused_by_name(tmp_path, name):
    WRITERS[name](path := tmp_path / name, X)
    for content in (path.read_bytes()[:-21], b"x,y\n1,2\n3,4\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=name):
            in_memory(read(path))


def test_shards_that_do_not_match_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.save(tmp_path / "b.npy", X[:, :2])
    with pytest.raises(InputError, match=r"b\.npy: has 2 features, but .*a\.npy has 6"):
        read(tmp_path)
    write_fvecs(tmp_path / "c.fvecs", X)
    with pytest.raises(InputError, match="choose one kind"):
        read(tmp_path)
