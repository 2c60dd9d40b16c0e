"""A few principal components of the rows, in which clusters have centroids."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import eigh, qr

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.metrics.points import Points, RowGeometry
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.graph.blocks import blocks_of, sample_of

COMPONENTS = 64
_SPARE = 16  # more directions in the subspace iteration, so that the last ones converge
_ITERATIONS = 3
_LANDMARKS = 256
_FITTED_ROWS = 4096


def length_power(space: Space) -> float:
    """The power that turns the metric's distances into lengths: 1/2 if they are squared."""
    geometry = space.geometry
    if isinstance(geometry, RowGeometry):
        return 0.5 if geometry.metric in ("cosine", "hamming") else 1.0
    assert isinstance(geometry, Matrix)
    rows = _landmarks(len(geometry), 64)
    direct = geometry.block(rows, rows)
    # Only squared lengths break the triangle inequality.
    detour = (direct[:, :, None] + direct[None, :, :]).min(axis=1)
    return 0.5 if np.mean(np.isfinite(direct) & (direct > 1.05 * detour)) > 0.01 else 1.0


def principal_components(space: Space, power: float, unit_length: bool) -> Array:
    """Rows × components on the device, about their median and at most 1 in size."""
    backend, geometry = space.backend, space.geometry
    xp = backend.xp
    project = _by_landmarks(geometry, power) if isinstance(geometry, Matrix) else _by_rows(space)
    blocks = space.row_blocks(len(space))
    scores = xp.concat([backend.asarray(part) for part in space.map(project, blocks)])
    sample = to_host(sample_of(scores)[::4, :]) if len(space) > 256 else to_host(scores)
    centre = np.median(sample, axis=0)
    size = np.quantile(np.abs(sample - centre).max(axis=1), 0.9) or 1.0
    scores -= backend.asarray(centre)
    scores /= float(8 * size)
    # In place and by blocks, as this is the largest array of the fit.
    for block in blocks_of(space, scores.shape):
        part = xp.clip(scores[block, :], -1.0, 1.0)
        if unit_length:
            part /= xp.sqrt(xp.sum(part * part, axis=1, keepdims=True)) + 1e-15
        scores[block, :] = part
    return scores


def _by_rows(space: Space) -> Callable[..., Array]:
    """Subspace iteration on a sample, which never forms a matrix of features × features."""
    backend, geometry = space.backend, space.geometry
    assert isinstance(geometry, RowGeometry)
    xp, width = backend.xp, geometry.rows.shape[1]
    rows = np.arange(0, len(space), 1 + len(space) // _FITTED_ROWS)
    if isinstance(geometry, Points):
        sample = geometry.coordinates(backend, rows, "float32")
        centre = to_host(xp.mean(sample, axis=0))
        sample = xp.astype(sample - backend.asarray(centre), xp.float32)
        forward, back = (partial(backend.library.matmul, side) for side in (sample, sample.T))
    else:
        centre = None
        forward, back = (
            partial(side, backend, rows) for side in (geometry.project, geometry.project_back)
        )

    def scores_on(basis: Floats) -> Array:
        scores = forward(backend.asarray(basis))
        return scores - xp.mean(scores, axis=0)

    basis = np.eye(width, dtype=np.float32) if width <= COMPONENTS else None
    if basis is None:
        basis = np.random.default_rng(0).standard_normal((width, COMPONENTS + _SPARE), np.float32)
        for _ in range(_ITERATIONS):
            basis = np.ascontiguousarray(qr(to_host(back(scores_on(basis))), mode="economic")[0])
        scores = scores_on(basis)
        axes = eigh(to_host(backend.library.matmul(scores.T, scores)))[1]
        basis = basis @ axes[:, -COMPONENTS:]
    return partial(_project, basis, centre)


def _project(
    basis: Floats, centre: Floats | None, geometry: RowGeometry, backend: Backend, block: slice
) -> Array:
    if not isinstance(geometry, Points):
        return geometry.project(backend, block, basis)
    # The centre goes first, as float32 may not hold the rows until then.
    points = geometry.coordinates(backend, block, "float32") - backend.asarray(centre)
    points = backend.xp.astype(points, backend.xp.float32, copy=False)
    return backend.library.matmul(points, backend.asarray(basis))


def _by_landmarks(matrix: Matrix, power: float) -> Callable[..., Array]:
    """Classical scaling of a few rows, among which the others are placed by their distances."""
    landmarks = _landmarks(len(matrix), _LANDMARKS)
    among = matrix.block(landmarks, landmarks).clip(min=0)
    unit = among.max() or 1.0
    squares = (among / unit) ** (2 * power)
    usual = squares.mean(axis=0)
    values, axes = eigh((usual + usual[:, None] - squares - usual.mean()) / 2)
    kept = np.flatnonzero(values >= 1e-9 * values[-1])[-COMPONENTS:]
    basis = axes[:, kept] / np.sqrt(values[kept] + 1e-300) / 2

    def place(matrix: Matrix, backend: Backend, block: slice) -> Array:
        squares = (matrix.block(block, landmarks).clip(min=0) / unit) ** (2 * power)
        return ((usual - squares) @ basis).astype(np.float32)

    return place


def _landmarks(size: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(size)[:most])
