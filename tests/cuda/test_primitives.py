"""Each fused reduction against the generic one on the very same values, across several blocks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc.backends.arrays import to_host
from gpudpc.backends.cpu.library import NumpyLibrary
from gpudpc.backends.generic import Kernels
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile

GENERIC = Kernels(NumpyLibrary())
PRODUCT = Precision("product", "float32")
FRAME = Frame(1 / 8, False, False)


def tile_of(kernels, X, Y, own=None, precision=PRODUCT, frame=FRAME):
    put = kernels.library.asarray
    centre = put(np.zeros(X.shape[1], precision.dtype))
    rows, columns = (kernels.operand(put(Z), frame, precision, centre, Z is Y) for Z in (X, Y))
    return Tile(precision, rows, columns, None if own is None else put(own))


def tiles(backend, rows=131, columns=260, d=7, own=True):
    """A fused tile of whole numbers, so with many ties, and its values as a stored tile."""
    rng = np.random.default_rng(rows)
    X, Y = (rng.integers(-3, 4, (count, d)).astype(np.float32) for count in (rows, columns))
    own = rng.permutation(columns)[:rows] if own else None
    values = np.square((X[:, None] - Y) * FRAME.scale).sum(axis=2)
    return tile_of(backend.kernels, X, Y, own), Tile(
        Precision("stored", "float32"), values, None, own
    )


@pytest.mark.parametrize("shape", [(1, 1, 1), (128, 129, 64), (5, 1100, 3), (9, 20, 321)])
def test_values_of_whole_numbers_are_exact(fused, shape):
    tile, stored = tiles(fused, *shape)
    assert_array_equal(to_host(fused.kernels.values(tile)), GENERIC.values(stored))


def test_every_block_of_a_tall_grid_is_computed(fused):
    tile, stored = tiles(fused, 1160, 130, 2, own=False)
    assert_array_equal(to_host(fused.kernels.values(tile)), GENERIC.values(stored))


@pytest.mark.parametrize("unit_length", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int8", "int64"])
def test_operands_of_any_dtype(fused, dtype, unit_length):
    X = (np.random.default_rng(0).normal(size=(40, 140)) * 30).astype(dtype)[:, ::-1]
    X[3] = 0
    frame, wide = Frame(1 / 128, unit_length, True), Precision("product", "float64")
    tile = tile_of(fused.kernels, X[:9], X, frame=frame)
    exact = tile_of(GENERIC, X[:9], X, None, wide, frame)
    spread = GENERIC.spread(exact.columns)
    assert fused.kernels.spread(tile.columns) == pytest.approx(spread, rel=1e-6)
    assert_allclose(to_host(fused.kernels.values(tile)), GENERIC.values(exact), atol=2e-6 * spread)


def test_rows_of_very_different_lengths_each_keep_their_digits(fused):
    X = np.random.default_rng(0).normal(size=(30, 20)) * 10.0 ** -np.arange(30)[:, None]
    X, norms = X.astype(np.float32), np.square(X / 8).sum(axis=1)
    values = to_host(fused.kernels.values(tile_of(fused.kernels, X, X[::-1])))
    exact = np.square((X.astype(np.float64)[:, None] - X[::-1]) / 8).sum(axis=2)
    assert np.all(np.abs(values - exact) <= 1e-6 * (norms[:, None] + norms[::-1]) + 1e-36)


@pytest.mark.parametrize(
    "kernel",
    [
        DensityKernel("gaussian", 0.3, True),
        DensityKernel("gaussian", 0.5, False),
        DensityKernel("cutoff", 0.25, True),
        DensityKernel("cutoff", 0.0626, True, margin=0.001),
    ],
)
def test_kernel_sums(fused, kernel):
    tile, stored = tiles(fused)
    found = fused.kernels.kernel_sums(tile, kernel, True)
    for side, expected in zip(found, GENERIC.kernel_sums(stored, kernel, True), strict=True):
        assert_allclose(to_host(side[0]), expected[0], rtol=3e-6)
        assert_array_equal(to_host(side[1]), expected[1])
    assert np.isinf(to_host(found[0][0])).any() == bool(kernel.margin)


@pytest.mark.parametrize(
    ("count", "columns", "bounded"),
    [(1, 260, False), (32, 260, True), (33, 140, False), (64, 40, True), (65, 140, False)],
)
def test_nearest(fused, count, columns, bounded):
    rows = min(131, columns)
    tile, stored = tiles(fused, rows, columns)
    values, rng = GENERIC.values(stored), np.random.default_rng(0)
    bounds = [
        rng.choice([0.0, 0.25, 0.5, np.inf] if bounded else [np.inf], n) for n in values.shape
    ]
    sides = fused.kernels.nearest(tile, count, *map(fused.asarray, bounds))
    for side, table, bound in zip(sides, (values, values.T), bounds, strict=True):
        lists, places = map(to_host, side)
        expected = np.sort(np.where(table <= bound[:, None], table, np.inf))[:, :count]
        assert_array_equal(np.sort(lists), expected)
        for row, (kept, at) in enumerate(zip(lists, places, strict=True)):
            at, kept = at[np.isfinite(kept)], kept[np.isfinite(kept)]
            assert len(set(at)) == len(at)
            assert_array_equal(table[row, at], kept)


def test_columns_get_their_lists_from_the_few_blocks_that_matter(fused):
    X, Y = np.full((260, 2), 4, np.float32), np.zeros((300, 2), np.float32)
    X[259], Y[130] = (1, 1), (1, 2)
    tile = tile_of(fused.kernels, X, Y)
    bounds = fused.asarray(np.zeros(260)), fused.asarray(np.full(300, 1 / 64))
    lists, places = map(to_host, fused.kernels.nearest(tile, 2, *bounds)[1])
    assert_array_equal(np.argwhere(np.isfinite(lists)), [[130, 0]])
    assert (lists[130, 0], places[130, 0]) == (1 / 64, 259)


def test_masked_minimum(fused):
    tile, stored = tiles(fused)
    limits = np.r_[0, 1, 128, 129, 260, np.random.default_rng(0).integers(260, size=123), 3, 2, 9]
    found = fused.kernels.masked_minimum(tile, fused.asarray(limits))
    for part, expected in zip(found, GENERIC.masked_minimum(stored, limits), strict=True):
        assert_array_equal(to_host(part), expected)


def test_first_foreign(fused):
    tile, stored = tiles(fused)
    labels = [np.random.default_rng(0).integers(3, size=size) for size in stored.rows.shape]
    (found,) = fused.kernels.first_foreign(tile, 0.125, *map(fused.asarray, labels))
    (expected,) = GENERIC.first_foreign(stored, 0.125, *labels)
    assert_array_equal(to_host(found), expected)
    assert {0, 1, 2} <= set(expected // 128)


@pytest.mark.parametrize(
    "precision", [("absolute", "float32"), ("absolute", "float64"), ("squares", "float64")]
)
def test_differences_match_to_the_bit(fused, precision):
    X = np.random.default_rng(0).normal(size=(140, 5)).astype(precision[1])
    found, expected = (
        to_host(kernels.values(tile_of(kernels, X[:70], X, np.arange(70), Precision(*precision))))
        for kernels in (fused.kernels, GENERIC)
    )
    assert_array_equal(found, expected)
