"""The weighted neighbour graph on the device, and its contraction to the host."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.graph import graph_kernels
from gpudpc.backends.graph.generic import gather
from gpudpc.pairs.sweep.space import Space, split
from gpudpc.peaks.graph.blocks import by_blocks
from gpudpc.peaks.graph.density import STEPS, Density

_UNIT = 4096  # the weight of an edge between two typical rows, to a first neighbour
_HUB_POWER = 0.5
_MIN_COSINE = 0.05
_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Contracted:
    """The edges between groups of rows, which are its nodes. A pair may come more than once.

    An edge's span is the log of its length or of its ends' radii, whichever is longest: the
    greater it is, the lower the density that the edge crosses.
    """

    sizes: Ints  # each node's rows
    pairs: NDArray[np.int32]  # 2 × pairs; a node is paired with itself too
    weight: Floats
    span: Floats  # the sum of weight × narrow span
    shortest: NDArray[np.int32]  # the log length of each pair's shortest edge, in `STEPS`
    saddles: NDArray[np.int32]  # and its least span at each scale

    def adjacency(self, sums: Floats | None = None) -> csr_array:
        """Given each node's sum of features, edges count by the cosine between their nodes."""
        (first, second), weight = self.pairs, self.weight
        if sums is not None:
            directions = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
            cosines = np.concatenate(
                [
                    np.einsum("ij,ij->i", directions[first[part]], directions[second[part]])
                    for part in split(0, len(first), _PAIRS_AT_ONCE)
                ]
            )
            cosines, crossing = np.maximum(cosines, _MIN_COSINE), weight * (first != second)
            # The weight between nodes keeps its total, and stays whole so that its sums are exact.
            cosines *= crossing.sum() / max(crossing @ cosines, 1)
            weight = np.where(first == second, weight, np.ceil(weight * cosines))
        one_way = csr_array((weight, (first, second)), shape=(len(self.sizes),) * 2)
        return one_way + one_way.T


@dataclass(frozen=True, eq=False)
class Graph:
    space: Space
    density: Density
    rank: Array  # each row's place in the density order
    indices: Array
    weights: Array  # int16, for each entry of `indices`
    features: Array | None = None  # principal components, where the rows agree with the graph

    def __len__(self) -> int:
        return self.indices.shape[0]

    def contract(self, labels: Array, count: int) -> Contracted:
        backend, density = self.space.backend, self.density
        xp, kernels = backend.xp, graph_kernels(backend)
        table = xp.concat([labels[:, None], density.radii, density.shift[:, None]], axis=1)
        # With a node's rows in one block, most edges are summed before they are kept.
        order = xp.argsort(labels, stable=False)

        def work(block: slice) -> tuple[Array, ...]:
            edges = self.indices, self.weights, density.lengths
            return kernels.contract(backend, *edges, order[block], table, count)

        pairs, sums, minima = map(to_host, by_blocks(self.space, self.indices.shape, work, axis=1))
        sizes = to_host(scatter.counts(labels, count))
        weight, span = sums[0].astype(np.float64), sums[1] / STEPS
        return Contracted(sizes, pairs, weight, span, minima[0], minima[1:])


def edge_weights(space: Space, indices: Array) -> Array:
    """1 / rank, over the root of each end's degree, so that hubs do not draw in the rest."""
    backend, width = space.backend, indices.shape[1]
    xp = backend.xp
    by_rank = backend.asarray(_UNIT // np.arange(1, width + 1))
    incoming = graph_kernels(backend).incoming(backend, indices, by_rank)
    degree = xp.astype(incoming, xp.float32) / xp.astype(xp.sum(by_rank), xp.float32)
    factor, by_rank = (2 / (1 + degree)) ** _HUB_POWER, xp.astype(by_rank, xp.float32)

    def work(block: slice) -> tuple[Array]:
        listed = indices[block, :]
        weights = xp.astype(
            by_rank * factor[block][:, None] * gather(factor, listed, backend), xp.int16
        )
        # A short list repeats its last neighbour.
        weights[:, 1:] *= xp.astype(listed[:, 1:] != listed[:, :-1], xp.int16)
        return (weights,)

    return by_blocks(space, indices.shape, work)[0]
