"""t-SNE (van der Maaten and Hinton 2008) of neighbour lists.

The similarities are divided by a given constant and not by their sum, which sets how tight the
islands are (Damrich et al. 2023). Repulsion is computed on a grid by FFT (Linderman et al. 2019).
A step is a few array operations, so nothing is compiled. Positions are complex numbers.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse

from gpudpc.backends.arrays import Floats, Ints

type Positions = NDArray[np.complex64]

_MOMENTUM = 0.8
_RATE = 1.5  # above 1 + momentum, two linked points would oscillate
_MAX_MOVE = 5.0
_COHESION = 0.2  # the pull of a point's group, beside that of all its edges
_CELL = 0.6  # the grid's spacing, where the kernel's width is 1
_MAX_CELLS = 256


def tsne(neighbors: Ints, groups: Ints, start: Positions, attractions: Floats) -> Positions:
    """Take one step for each strength of attraction.

    A point's r-th neighbour has weight 1 / r, and a weak edge leads to the mean of its group.
    """
    count, k = neighbors.shape
    weights = np.tile(1 / np.arange(1, k + 1, dtype=np.float32), count)
    edges = sparse.csr_array((weights, neighbors.ravel(), k * np.arange(count + 1)), (count, count))
    edges = edges + edges.T
    columns, lengths = edges.indices.astype(np.intp), np.diff(edges.indptr)
    degree = edges.sum(axis=1)
    means = sparse.csr_array(
        (1 / np.bincount(groups)[groups], (groups, np.arange(count))), dtype="f4"
    )
    z, velocity = start.copy(), np.zeros_like(start)
    for attraction in attractions.tolist():
        pull = z.take(columns)
        pull -= z.repeat(lengths)
        pull *= edges.data / (1 + pull.real**2 + pull.imag**2)
        force = np.add.reduceat(pull, edges.indptr[:-1])
        inward = (means @ z)[groups] - z
        inward *= _COHESION / (1 + np.abs(inward) ** 2)
        force += (inward + repulsion(z) / attraction) * degree.mean()
        velocity = _MOMENTUM * velocity + force * (_RATE / degree)
        velocity *= _MAX_MOVE / np.maximum(np.abs(velocity), _MAX_MOVE)
        z += velocity
    return z


def repulsion(z: Positions) -> Positions:
    """For each point, about the sum of d / (1 + |d|²)² over its offsets d from the others."""
    x, y = z.real - z.real.min(), z.imag - z.imag.min()
    extent = float(max(x.max(), y.max()))
    # Few sizes of grid occur, so that a kernel's transform serves many steps.
    cell = _CELL / 4
    while extent > cell * (_MAX_CELLS if cell >= _CELL else _MAX_CELLS / 4):
        cell *= 2
    side = 16 * int(extent / cell / 16 + 1.2)
    (u, i), (v, j) = np.modf(x / cell), np.modf(y / cell)
    corners = (i * side + j).astype(np.intp) + np.array([[0], [1], [side], [side + 1]])
    shares = np.stack([(1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v])
    mass = np.bincount(corners.ravel(), shares.ravel(), side * side).astype(np.float32)
    spectrum = fft.fft2(mass.reshape(side, side), (2 * side, 2 * side)) * _kernel(side, cell)
    field = fft.ifft2(spectrum, overwrite_x=True)[:side, :side].ravel()
    return (field.take(corners) * shares).sum(axis=0)


@lru_cache(maxsize=2)
def _kernel(side: int, cell: float) -> Positions:
    steps = (fft.fftfreq(2 * side) * 2 * side * cell).astype(np.float32)
    offsets = steps[:, None] + 1j * steps
    return fft.fft2(offsets / (1 + np.abs(offsets) ** 2) ** 2)
