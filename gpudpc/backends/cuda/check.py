"""A trial of every fused program on a small input, against the generic code in float64."""

from collections.abc import Iterator

import numpy as np

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.cpu.library import NumpyLibrary
from gpudpc.backends.cuda.kernels import FUSED, LIST_ROOMS
from gpudpc.backends.cuda.startup import Track, untracked
from gpudpc.backends.generic import Kernels
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import rows_of, values_of
from gpudpc.backends.search.members import Lists, Members
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile, Weights

# Several blocks each way and more steps than the pipeline has stages, none of them whole.
_ROWS, _COLUMNS, _FEATURES = 150, 270, 300
_FRAME = Frame(1 / 8, False, False)
_RADIUS = 8.25  # a twentieth of the values are smaller
# Products that lost their low halves would be ten times as far off.
_TOLERANCE = 4e-6


def disagreement(kernels: Kernels, track: Track = untracked) -> str | None:
    """The first primitive whose result is not the generic one, or None."""
    # On the host, where the generic code needs no compiling.
    exact = list(results(Kernels(NumpyLibrary()), Precision("product", "float64")))
    tried = track(results(kernels, FUSED), len(exact), "compiling GPU kernels")
    for (name, found), (_, expected) in zip(tried, exact, strict=True):
        if not np.allclose(to_host(found), expected, rtol=_TOLERANCE, atol=0):
            return name
    return None


def results(kernels: Kernels, precision: Precision) -> Iterator[tuple[str, Array]]:
    # No value of these rows is within rounding of a threshold, or of a tie that matters.
    rng, on_device = np.random.RandomState(135), kernels.library.asarray
    points = on_device(rng.normal(size=(_COLUMNS, _FEATURES)).astype(np.float32))
    own, labels = on_device(np.arange(_ROWS)), on_device(rng.randint(3, size=_COLUMNS))

    def tile_of(raw: Array, frame: Frame, precision: Precision) -> Tile:
        centre = on_device(np.full(raw.shape[1], 0.01, precision.dtype))
        rows = kernels.operand(raw[:_ROWS], frame, precision, centre, False)
        return Tile(precision, rows, kernels.operand(raw, frame, precision, centre, True), own)

    def sides(name: str, *results: tuple[Array, ...]) -> list[tuple[str, Array]]:
        return [(name, part) for side in results for part in side]

    for raw in (points, points.astype(np.float64)):
        yield "values", kernels.values(tile_of(raw, Frame(1 / 8, True, True), precision))
    for direct in (Precision("absolute", "float32"), Precision("squares", "float64")):
        yield "differences", kernels.values(tile_of(points[:, :3], _FRAME, direct))
    tile = tile_of(points, _FRAME, precision)
    for kernel in (
        DensityKernel("gaussian", _RADIUS, True),
        DensityKernel("cutoff", _RADIUS, True),
    ):
        yield from sides("kernel_sums", *kernels.kernel_sums(tile, kernel, True))
    weights = Weights(1 + labels[:_ROWS], 1 + labels)
    yield from sides("weighted kernel_sums", *kernels.kernel_sums(tile, kernel, True, weights))
    yield from sides("masked_minimum", kernels.masked_minimum(tile, 2 + own * 7 // 4))
    yield from sides("first_foreign", kernels.first_foreign(tile, _RADIUS, labels[:_ROWS], labels))
    bounds = on_device(np.full(_COLUMNS, np.inf))
    for room in LIST_ROOMS:
        for lists, places in kernels.nearest(tile, room // 2 + 1, bounds[:_ROWS], bounds):
            yield from sides("nearest", (np.sort(to_host(lists)), np.sort(to_host(places))))
    for raw in (points, points.astype(np.float64)):
        yield from (("search_lists", part) for part in _searched(kernels, raw))


def _searched(kernels: Kernels, raw: Array) -> Iterator[Array]:
    """Two lists that share some rows, searched both ways and merged."""
    search, on_device = search_kernels(kernels), kernels.library.asarray

    def members(first: slice, second: slice) -> Members:
        rows = np.r_[first, second].astype(np.int32)
        edges = np.array([0, first.stop - first.start, len(rows)])
        ids = on_device(rows)
        return Members(raw, ids, ids, edges, on_device(np.full(len(rows), np.inf)))

    sides = members(slice(0, 70), slice(5, 9)), members(slice(60, 100), slice(0, 66))
    for room, cosine in zip(LIST_ROOMS, (False, True), strict=True):
        count = room // 2 + 1
        buffers = search.empty(100, count)
        lists = Lists(*sides, Frame(1 / 8, cosine, cosine), squared=cosine, skip_own=True)
        for side, keys in zip(sides, search.search(lists, count, _ROWS), strict=True):
            search.merge(buffers, side.ids, keys, count)
        keys = to_host(buffers)[:, :count]
        # The search promises fewer digits than a tile does.
        yield from (values_of(keys) ** 0.1, rows_of(keys[:, 0]))
