"""Pairs files and distance matrices."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from gpudpc.errors import InputError
from gpudpc.files import in_memory, read

CONDENSED = pdist(np.random.default_rng(0).normal(size=(12, 2)))
SQUARE = squareform(CONDENSED)
EVERY = np.array([(i + 1, j + 1, SQUARE[i, j]) for i in range(12) for j in range(12)])
UPPER = EVERY[EVERY[:, 0] < EVERY[:, 1]]
PAIRS = {
    "upper": UPPER,
    "lower": UPPER[:, [1, 0, 2]],
    "shuffled": np.random.default_rng(1).permutation(UPPER),
    "both orders and self pairs": EVERY,
}


@pytest.mark.parametrize("header", ["", "id1 target distance"])
@pytest.mark.parametrize("form", PAIRS)
def test_pairs(tmp_path, form, header):
    path = tmp_path / "pairs.dat"
    np.savetxt(path, PAIRS[form], fmt="%d %d %.17g", header=header, comments="")
    data = read(path, distances="pairs")
    np.testing.assert_array_equal(data.points, CONDENSED)
    assert data.ids.to_pylist() == list(range(1, 13))
    with pytest.raises(InputError, match="--distances pairs"):
        read(path)


@pytest.mark.parametrize("name", ["pairs.dat", "pairs.csv"])
@pytest.mark.parametrize("lines", [*PAIRS.values(), UPPER[[0, 1, 11]], EVERY[:, [1, 0, 2]]])
def test_pairs_without_the_last_line_are_no_points(tmp_path, name, lines):
    np.savetxt(tmp_path / name, lines[:-1], "%.6g", " " if name == "pairs.dat" else ",")
    with pytest.raises(InputError, match="--distances pairs"):
        read(tmp_path / name)


def test_pairs_can_be_read_as_points_on_request(tmp_path):
    np.savetxt(tmp_path / "pairs.dat", UPPER)
    assert read(tmp_path / "pairs.dat", columns=["0", "1", "2"]).points.shape == UPPER.shape


def test_whole_numbered_points_are_not_taken_for_pairs(tmp_path):
    heights = np.c_[EVERY[:, :2], EVERY[:, 2] + 1]
    for points in (heights, np.random.default_rng(0).integers(0, 50, (200, 3))):
        np.savetxt(tmp_path / "points.txt", points)
        np.testing.assert_array_equal(read(tmp_path / "points.txt").points, points)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 2 1\n1 3 1\n1 4 1\n2 3 1\n3 4 1\n", "the pair 2 4 is missing"),
        ("1 2 1\n1 3 1\n2 3 1\n3 1 1.5\n", "the pair 1 3 is given twice.* 1.0 and 1.5"),
        ("0 1 1\n0 2 1\n1 2 1\n", "the pair 0 1: ids .* count from 1"),
        ("1 2 1\n1 2.5 1\n", "the pair 1 2.5: ids must be whole"),
        ("1 2 -1\n", "the pair 1 2: -1.0 is not a distance"),
        ("1 2 1\n1 4000000000 1\n", "the id 4000000000 implies .* GB"),
        ("1 2\n1 3\n", "three numbers a line"),
    ],
)
def test_bad_pairs(tmp_path, content, cause):
    (tmp_path / "pairs.dat").write_text(content)
    with pytest.raises(InputError, match=rf"pairs\.dat: .*{cause}"):
        read(tmp_path / "pairs.dat", distances="pairs")


@pytest.mark.parametrize("matrix", [SQUARE, CONDENSED, squareform(pdist(np.c_[:12]))])
@pytest.mark.parametrize("name", ["d.npy", "d.txt"])
def test_matrix(tmp_path, name, matrix):
    path = tmp_path / name
    np.save(path, matrix) if name == "d.npy" else np.savetxt(path, matrix, fmt="%.17g")
    data = read(path, distances="matrix")
    assert (data.precomputed, data.n_rows) == (True, 12)
    np.testing.assert_array_equal(in_memory(data), matrix)


@pytest.mark.parametrize("names", [["a", "b", "c"], [10, 30, 20]])
def test_a_labelled_matrix_keeps_its_labels_as_ids(tmp_path, names):
    (tmp_path / "d.csv").write_text(
        ",{0},{1},{2}\n{0},0,1,2\n{1},1,0,3\n{2},2,3,0\n".format(*names)
    )
    data = read(tmp_path / "d.csv", distances="matrix")
    assert data.ids.to_pylist() == names
    np.testing.assert_array_equal(data.points, squareform([1, 2, 3]))


@pytest.mark.parametrize(("matrix", "cause"), [(SQUARE[:5], "5 × 12"), (CONDENSED[:5], "5 is no")])
def test_a_matrix_of_the_wrong_shape(tmp_path, matrix, cause):
    np.save(tmp_path / "d.npy", matrix)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "d.npy", distances="matrix")
