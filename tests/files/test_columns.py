"""Which columns are clustered, carried or left out: the same rules for text and typed tables."""

from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

from gpudpc.files import in_memory, read, read_columns, write_table

TABLE = {
    "index": [0, 1, 2],
    "ID": [7, 5, 9],
    "name": ["007", "b", "c"],
    "x": [0.5, 1.5, 2.5],
    "refractive_index": [4, 6, 8],
    "userId": [1, 1, 2],
    "Label": [3, 3, 4],
    "target": [0, 1, 0],
}


@pytest.fixture(params=["csv", "parquet"])
def load(request, tmp_path):
    def load(columns, /, **options):
        path = tmp_path / f"table.{request.param}"
        write_table(columns, path)
        return read(path, **options)

    return load


def test_ids_labels_and_an_index_are_not_features(load):
    data = load(TABLE)
    assert data.features == ["x", "refractive_index"]
    np.testing.assert_array_equal(in_memory(data), [[0.5, 4], [1.5, 6], [2.5, 8]])
    assert data.ids.to_pylist() == [7, 5, 9]
    carried = {name: column.to_pylist() for name, column in data.carried.items()}
    assert carried == {name: TABLE[name] for name in ("name", "userId", "Label", "target")}
    assert data.summary() == (
        f"Read 3 rows of 2 features (x, refractive_index) from {data.name}; ids: ID; "
        "carried, not clustered: name, userId, Label, target; left out: index."
    )


def test_named_columns_come_in_the_order_given(load):
    data = load(TABLE, columns=["target", "X"], id_column="name")
    np.testing.assert_array_equal(in_memory(data), [[0, 0.5], [1, 1.5], [0, 2.5]])
    assert data.ids.to_pylist() == ["007", "b", "c"]
    assert "refractive_index" in data.left_out


def test_a_pattern_names_several_columns(load):
    assert load({"e1": [0.5], "age": [3], "e2": [1.5]}, columns=["e?"]).features == ["e1", "e2"]


def test_a_column_to_carry_is_never_a_feature(load):
    data = load(TABLE, carry=["x"])
    assert data.features == ["refractive_index"]
    assert "x" in data.carried


def test_a_label_may_have_gaps(load):
    assert load({"x": [0.5, 1.5, 2.5], "label": [1, None, 2]}).features == ["x"]


def test_an_id_column_with_repeats_is_only_carried(load):
    data = load({"id": [1, 1], "x": [0.5, 1.5]})
    assert data.ids is None
    assert list(data.carried) == ["id"]


def test_a_models_columns_are_matched_by_name(load):
    data = load({"b": [1.5], "extra": [9.5], "a": [2.5]}, expect=["a", "b"])
    np.testing.assert_array_equal(in_memory(data), [[2.5, 1.5]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": ["z"]}, "no column 'z'; the columns are index, ID"),
        ({"expect": ["x", "z"]}, "no column 'z'"),
        ({"columns": ["name"]}, "column 'name'"),
        ({"id_column": "Label"}, "'3' occurs more than once"),
        ({"columns": ["x"], "id_column": "x"}, "as well as an id"),
    ],
)
def test_impossible_choices(load, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(TABLE, **options)


def test_a_vector_column_is_the_only_feature(tmp_path):
    path = tmp_path / "t.parquet"
    write_table({"year": [1999], "tags": [["a"]], "tokens": [[1]], "embedding": [[0.5, 2]]}, path)
    data = read(path)
    np.testing.assert_array_equal(in_memory(data), [[0.5, 2]])
    assert (list(data.carried), data.left_out) == (["year"], ("tags", "tokens"))
    with pytest.raises(ValueError, match="must be the only feature"):
        read(path, columns=["embedding", "year"])


def test_two_vector_columns_need_a_choice(tmp_path):
    write_table({"a": [[0.5]], "b": [[1.5]]}, path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="each of a, b holds vectors"):
        read(path)
    assert in_memory(read(path, columns=["b"])) == 1.5


def test_uuids_serve_as_ids(tmp_path):
    ids = pa.array([UUID(int=n).bytes for n in (1, 2)], pa.uuid())
    write_table({"id": ids, "x": [0.5, 1.5]}, tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").ids.to_pylist() == [str(UUID(int=n)) for n in (1, 2)]


def test_a_pandas_index_is_carried(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [0.5, 1.5], "kind": pd.Categorical("ab"[i] for i in (0, 1))})
    frame.index = pd.Index([8, 3], name="sample")
    frame.to_parquet(tmp_path / "t.parquet")
    data = read(tmp_path / "t.parquet")
    assert data.features == ["x"]
    assert data.carried["sample"].to_pylist() == [8, 3]
    assert data.carried["kind"].type == pa.large_string()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0\n1\n1\n", {"0": [0, 1, 1]}),
        ("cat\ndog\n", {"0": ["cat", "dog"]}),
        ("id,label\na,cat\nb,dog\n", {"id": ["a", "b"], "label": ["cat", "dog"]}),
    ],
)
def test_files_of_labels(tmp_path, content, expected):
    (tmp_path / "y.txt").write_text(content)
    assert {k: v.to_pylist() for k, v in read_columns(tmp_path / "y.txt").items()} == expected
