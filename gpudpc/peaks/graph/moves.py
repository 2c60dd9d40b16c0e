"""Local moves: rows take the label that gains the most, half of them at a time."""

import numpy as np
from array_api_compat import array_namespace

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Ints, to_host
from gpudpc.backends.graph import graph_kernels
from gpudpc.backends.graph.generic import Gains
from gpudpc.backends.indexing import put, take
from gpudpc.peaks.graph.blocks import by_blocks, sample_of
from gpudpc.peaks.graph.edges import Graph

_SHRINKAGE = 0.3  # of the shared covariance, towards a sphere


def move(
    graph: Graph,
    labels: Array,
    parents: Ints,
    resolution: float,
    rounds: int,
    evidence: float,
    held: Array | None = None,
) -> Array:
    """The labels after some rounds of moves. `parents` has an entry for each label.

    A row keeps its label's parent, and a held row keeps its label. `evidence` weighs a label's
    posterior against its share of the row's edges.
    """
    backend, size, count = graph.space.backend, len(graph), len(parents)
    xp, kernels = backend.xp, graph_kernels(backend)
    labels, on_device = xp.astype(labels, xp.int32), backend.asarray(parents.astype(np.int32))
    # Neighbours that moved at once could swap labels for ever.
    turns = graph.rank % 2 if held is None else xp.where(held, -1, graph.rank % 2)
    halves = [xp.nonzero(turns == turn)[0] for turn in (1, 0)]
    none = xp.zeros((0, 0), dtype=xp.float32, device=backend.device)
    centroids = none, none, xp.reshape(none, (0,)), 0.0
    # Evidence takes a centroid for each neighbour, so its blocks are shorter.
    width = graph.indices.shape[1] * (2 if evidence else 1)
    for _ in range(rounds):
        if evidence and graph.features is not None:
            centroids = graph.features, *_gaussians(graph, labels, count), evidence
        for rows in halves:
            sizes = xp.astype(scatter.counts(labels, count), xp.float32)
            gains = Gains(
                labels, on_device, sizes * (resolution / size), resolution / size, *centroids
            )

            def work(block: slice, rows: Array = rows, gains: Gains = gains) -> tuple[Array]:
                return (
                    kernels.best_labels(backend, graph.indices, graph.weights, rows[block], gains),
                )

            if rows.shape[0]:
                put(labels, rows, by_blocks(graph.space, (rows.shape[0], width), work)[0])
    return labels


def _gaussians(graph: Graph, labels: Array, count: int) -> tuple[Array, Array]:
    """The normals and offsets of the labels' log-likelihoods, under one shared covariance."""
    backend, features = graph.space.backend, graph.features
    xp, matmul = backend.xp, backend.library.matmul
    sizes = xp.astype(xp.maximum(scatter.counts(labels, count), 1), xp.float32)
    means = scatter.row_sums(labels, features, count) / sizes[:, None]
    residuals = sample_of(features) - take(means, sample_of(labels))
    covariance = to_host(matmul(residuals.T, residuals)).astype(np.float64) / residuals.shape[0]
    sphere = (np.trace(covariance) / len(covariance) + 1e-10) * np.eye(len(covariance))
    precision = np.linalg.inv((1 - _SHRINKAGE) * covariance + _SHRINKAGE * sphere)
    normals = matmul(means, backend.asarray(precision.astype(np.float32)))
    return normals, xp.sum(means * normals, axis=1) / -2


def renumbered(labels: Array, count: int) -> tuple[Array, int]:
    """Labels with no gaps, in the same order, and how many there are."""
    xp = array_namespace(labels)
    places = xp.cumulative_sum(
        xp.astype(scatter.counts(labels, count) > 0, xp.int32), dtype=xp.int32
    )
    return take(places, labels) - 1, int(places[-1])
